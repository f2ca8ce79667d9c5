package perf

import (
	"time"

	"github.com/jsprof/jsprof/internal/outside/sampler"
)

// totals holds the samples' weights against what the slow clocks counted. The clocks also run where
// no sample is taken: in the kernel, unless that may be sampled, and in threads that end before their first.
type totals struct {
	// sampled is the time that is accounted for. lost is that of lost samples, of which reportedLost is.
	sampled, lost, reportedLost time.Duration
	// closed is what clocks had counted when they were closed.
	closed    time.Duration
	checkedAt time.Duration
	pausedAt  time.Duration
}

// counted returns the CPU time of all sampled threads, as the kernel has it.
func (s *Sampler) counted() time.Duration {
	total := s.totals.closed
	for _, r := range s.roots {
		for _, e := range r.clocks {
			total += e.elapsed()
		}
	}
	return total
}

func (t *totals) pause(counted time.Duration, paused bool) {
	if paused {
		t.pausedAt = counted
	} else {
		t.sampled += counted - t.pausedAt
		t.reportedLost = t.lost
	}
}

// checkTotals reports the time that no sample stands for, so that a recording adds up to the kernel's figure.
func (s *Sampler) checkTotals(handle func(*sampler.Event), until time.Duration, last bool) {
	// Reading a clock interrupts the CPU that it runs on.
	t, interval := &s.totals, 500*time.Millisecond+time.Duration(len(s.slow))*5*time.Millisecond
	if s.seesKernel {
		interval *= 8
	}
	if s.paused || !last && until-t.checkedAt < interval {
		return
	}
	t.checkedAt = until
	report := func(weight time.Duration, inKernel bool) {
		if weight >= s.period {
			t.sampled += weight
			handle(&sampler.Event{Kind: sampler.Unsampled, Time: until, Weight: weight, InKernel: inKernel})
		}
	}
	report(t.lost-t.reportedLost, false)
	t.reportedLost = t.lost
	counted := s.counted()
	missing := counted - t.sampled
	if !last {
		// The clocks have run on while the samples were read, and each is on its way to a sample.
		missing -= (sampler.Now() - until + s.period) * time.Duration(len(s.shared))
	}
	// Where all is sampled, a small gap is chance.
	const chance = 0.03
	if !s.seesKernel || float64(missing) > chance*float64(counted)+4*slowFactor*float64(s.period) {
		report(missing, !s.seesKernel)
	}
}
