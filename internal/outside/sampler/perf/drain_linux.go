package perf

import (
	"time"

	"github.com/jsprof/jsprof/internal/outside/sampler"
	"github.com/jsprof/jsprof/internal/system/proc"
)

// Drain implements [sampler.Sampler].
func (s *Sampler) Drain(handle func(*sampler.Event), last bool) int {
	until := s.copier.catchUp(last || s.attached)
	s.attached = false
	count := s.Queue.Drain(until, s.admit, handle, last)
	s.followStrain(until)
	s.checkTotals(handle, until, last)
	if !last {
		s.sweep(until)
	}
	return count
}

// admit follows the threads, and gives each sample its weight. Events of other samplers pass as they are.
func (s *Sampler) admit(e *sampler.Event) bool {
	switch {
	case s.group != nil && !s.group.admit(e):
		return false
	case e.Kind == sampler.Sample && e.Source != 0:
		return !s.paused && s.weigh(e)
	case e.Kind == sampler.Breakpoint && !e.IsTrap():
		return !s.paused
	case e.Kind == sampler.Lost:
		s.totals.lost += time.Duration(e.Count) * s.period
		return !s.paused
	case e.Kind == sampler.Execed:
		// The breakpoint's address was in the old program.
		if t := s.threads[e.TID]; t != nil {
			s.disarm(t)
			t.watched = 0
		}
	case e.Kind == sampler.Exited:
		s.forget(e.TID)
		if r := s.roots[e.TID]; r != nil {
			r.exited = true
		}
	}
	return true
}

// weigh corrects a sample's weight, which is as if both clocks ran, and reports whether the sample counts.
func (s *Sampler) weigh(e *sampler.Event) bool {
	if !s.slow[e.Source] {
		s.totals.sampled += e.Weight
		return true
	}
	t, alone := s.thread(e.Task), time.Duration(slowFactor*float64(e.Weight))
	t.sampledAt = e.Time
	clock, seen := t.clocks[e.CPU]
	if seen && clock != e.Source && s.slow[clock] {
		s.totals.sampled += alone
		return false
	}
	t.clocks[e.CPU] = e.Source
	if !t.hadFastClock(e.Time) {
		e.Weight = alone
	}
	if !seen {
		// Each CPU's clock ends, on average, half way to its next sample.
		e.Weight += e.Weight / 2
	}
	s.totals.sampled += e.Weight
	return true
}

// sweep does what need not be done at each drain.
func (s *Sampler) sweep(now time.Duration) {
	const interval = 250 * time.Millisecond
	if now-s.sweptAt < interval {
		return
	}
	s.sweptAt = now
	for tid, t := range s.threads {
		// An exit may be among what was lost.
		if s.totals.lost > 0 && !proc.PID(tid).Exists() {
			s.forget(tid)
		} else {
			s.reviewBreakpoint(t, now)
		}
	}
	for tid, r := range s.roots {
		if r.exited && haveHungUp(r.clocks) {
			s.closeRoot(tid)
		}
	}
}
