package ptrace

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/jsprof/jsprof/internal/outside/sampler"
	"github.com/jsprof/jsprof/internal/system/priority"
	"github.com/jsprof/jsprof/internal/system/proc"
)

// Inspect implements [sampler.Stopper].
func (s *Sampler) Inspect(task sampler.Task, inspect func(*sampler.Event)) error {
	s.guardSuspension()
	s.ask(func() {
		// On a full machine, a stopped thread would else wait for jsprof's turn.
		s.prompt.Do(func() { priority.Raise() })
		t, err := s.watch(task)
		if err != nil {
			return
		}
		if !s.stops(t) {
			t.credit, t.delay = 0, 0
		}
		// One that is blocked is looked at again, as if it had run.
		t.inspect, t.focused, t.running, t.queued = inspect, true, true, false
	})
	return nil
}

// noteCost says once what the stops cost. Their median leaves out the first ones, which have much to learn.
func (s *Sampler) noteCost(stop time.Duration) {
	const enough = 40
	if len(s.stopTimes) == enough {
		return
	}
	s.stopTimes = append(s.stopTimes, stop)
	if len(s.stopTimes) < enough {
		return
	}
	slices.Sort(s.stopTimes)
	median := s.stopTimes[enough/2]
	s.Put(&sampler.Event{Kind: sampler.Note, Time: sampler.Now(), Text: fmt.Sprintf(
		"--async and --requests stop a thread for each sample. Beside a context switch, that took about %d µs, or %.1f%% of a busy thread's time at this --rate.",
		median.Microseconds(), 100*min(float64(median)/float64(s.period), 1))})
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
	// With a debugger in the way, the other sampler's samples are better than none.
	if held, ok := errors.AsType[*HeldError](HeldBy(task.TID)); ok && proc.PID(held.Tracer).Status("Tgid") != strconv.Itoa(os.Getpid()) {
		return held
	}
	if p.poller == nil {
		p.poller, err = start(p.queue, p.period, Mode{})
	}
	if err == nil {
		p.poller.SetPaused(p.paused)
		err = p.poller.Inspect(task, inspect)
	}
	if err == nil {
		p.handover.since[task.TID] = sampler.Now()
	}
	return err
}

// Steady implements [sampler.Stopper].
func (p *Pair) Steady(task sampler.Task, read func()) bool {
	return p.poller != nil && p.poller.Steady(task, read)
}

// Repeat implements [sampler.Stopper].
func (p *Pair) Repeat(task sampler.Task, take sampler.Survey) error {
	return p.poller.Repeat(task, take)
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
