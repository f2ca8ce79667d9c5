package ptrace

import (
	"time"

	"github.com/jsprof/jsprof/internal/outside/sampler"
)

// Inspect implements [sampler.Stopper].
func (s *Sampler) Inspect(task sampler.Task, inspect func(*sampler.Event)) error {
	// A sampler of running threads may be the tracer itself just now, and reports any other.
	if err := HeldBy(task.TID); err != nil && !s.mode.Running {
		return err
	}
	s.guardSuspension()
	s.ask(func() {
		// On a full machine, a stopped thread would else wait for jsprof's turn.
		s.prompt.Do(sampler.RunPromptly)
		t, err := s.watch(task)
		if err != nil {
			return
		}
		if !s.stops(t) {
			t.credit, t.delay = 0, 0
		}
		t.inspect, t.focused = inspect, true
	})
	return nil
}

// stops reports whether a thread's running time is this sampler's to measure.
func (s *Sampler) stops(t *thread) bool { return s.mode.Running || t.inspect != nil }

// handover follows the threads whose samples a pair takes by stops, in place of the other sampler's.
type handover struct {
	since map[int]time.Duration
	// surplus is how much more the stops weighed than the samples that they replaced: time in the kernel, if only the stops see that.
	surplus time.Duration
}

// Inspect implements [sampler.Stopper].
func (p *Pair) Inspect(task sampler.Task, inspect func(*sampler.Event)) (err error) {
	if p.poller == nil {
		p.poller, err = start(p.queue, p.period, Mode{})
	}
	if err == nil {
		err = p.poller.Inspect(task, inspect)
	}
	if err == nil {
		p.handover.since[task.TID] = sampler.Now()
	}
	return err
}

// Drain implements [sampler.Sampler].
func (p *Pair) Drain(handle func(*sampler.Event), last bool) int {
	if p.poller == nil {
		return p.Sampler.Drain(handle, last)
	}
	return p.Sampler.Drain(func(e *sampler.Event) {
		if p.handover.keeps(e) {
			handle(e)
		}
	}, last)
}

// SetPeriod implements [sampler.Sampler].
func (p *Pair) SetPeriod(period time.Duration) {
	p.period = period
	p.Sampler.SetPeriod(period)
	if p.poller != nil {
		p.poller.SetPeriod(period)
	}
}

// keeps reports whether an event is still to be passed on, so that no time is counted twice.
func (h *handover) keeps(e *sampler.Event) bool {
	since, stopped := h.since[e.TID]
	switch {
	case e.Kind == sampler.Unsampled && e.InKernel:
		seen := min(max(h.surplus, 0), e.Weight)
		h.surplus, e.Weight = h.surplus-seen, e.Weight-seen
		return e.Weight > 0
	case !stopped || e.Time < since:
	case e.Kind == sampler.Exited, e.Kind == sampler.Execed:
		delete(h.since, e.TID)
	case e.Kind != sampler.Sample || e.Waiting || len(e.Values) > 0:
	case e.Source != 0:
		h.surplus -= e.Weight
		return false
	default:
		h.surplus += e.Weight
	}
	return true
}
