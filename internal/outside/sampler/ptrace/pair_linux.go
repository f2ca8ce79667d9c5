package ptrace

import (
	"time"

	"github.com/jsprof/jsprof/internal/outside/sampler"
)

// Pair adds to a sampler of running threads what only this package can see: waiting threads, and whole stacks.
type Pair struct {
	sampler.Sampler
	queue  *sampler.Queue
	period time.Duration
	// Stops allows threads to be stopped for their whole stacks.
	Stops bool
	// poller is nil until it has something to do.
	poller   *Sampler
	handover handover
	paused   bool
}

// NewPair returns a pair that adds its events to the queue which running drains.
func NewPair(running sampler.Sampler, queue *sampler.Queue, period time.Duration, waiting bool) (p *Pair, err error) {
	p = &Pair{Sampler: running, queue: queue, period: period, handover: handover{since: map[int]time.Duration{}}}
	if waiting {
		p.poller, err = start(queue, period, Mode{Waiting: true})
	}
	return p, err
}

// Attach implements [sampler.Sampler].
func (p *Pair) Attach(pid int) error {
	if err := p.Sampler.Attach(pid); err != nil {
		return err
	}
	return p.Poll(pid)
}

// Poll is Attach for a process that the other sampler has inherited.
func (p *Pair) Poll(pid int) error {
	if p.poller == nil || !p.poller.mode.Waiting {
		return nil
	}
	return p.poller.Attach(pid)
}

// WholeStacks implements [sampler.Controls].
func (p *Pair) WholeStacks(task sampler.Task, on bool) bool {
	if p.Stops && p.poller == nil && Allowed() == nil {
		p.poller, _ = start(p.queue, p.period, Mode{})
	}
	p.Stops = p.Stops && p.poller != nil
	return p.Stops && p.poller.takeSpares(task, on)
}

// SetPaused implements [sampler.Sampler].
func (p *Pair) SetPaused(paused bool) {
	p.paused = paused
	p.Sampler.SetPaused(paused)
	if p.poller != nil {
		p.poller.SetPaused(paused)
	}
}

// Close implements [sampler.Sampler].
func (p *Pair) Close() {
	if p.poller != nil {
		p.poller.Close()
	}
	p.Sampler.Close()
}
