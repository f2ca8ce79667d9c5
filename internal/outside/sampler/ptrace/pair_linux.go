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
	poller *Sampler
	// delays are the times that threads have queued for a CPU since their last samples.
	delays map[int]time.Duration
}

// NewPair returns a pair that adds its events to the queue which running drains.
func NewPair(running sampler.Sampler, queue *sampler.Queue, period time.Duration, waiting bool) (p *Pair, err error) {
	p = &Pair{Sampler: running, queue: queue, period: period, delays: map[int]time.Duration{}}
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

// Drain implements [sampler.Sampler]. Time in the run queue goes to the thread's next running sample.
func (p *Pair) Drain(handle func(*sampler.Event), last bool) int {
	if p.poller == nil || !p.poller.mode.Waiting {
		return p.Sampler.Drain(handle, last)
	}
	return p.Sampler.Drain(func(e *sampler.Event) {
		switch {
		case e.Kind == sampler.Queued:
			p.delays[e.TID] += e.Weight
		case e.Kind == sampler.Sample && !e.Waiting:
			e.Weight += p.delays[e.TID]
			delete(p.delays, e.TID)
		case e.Kind == sampler.Exited:
			delete(p.delays, e.TID)
		}
		handle(e)
	}, last)
}
