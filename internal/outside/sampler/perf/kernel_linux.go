package perf

import (
	"time"

	"github.com/jsprof/jsprof/internal/outside/sampler"
)

// kernelTime accounts for the kernel where it may not be sampled. The clocks run
// there all the same, so its time is what they counted beyond the samples.
type kernelTime struct {
	// sampled is the time that is accounted for otherwise.
	sampled time.Duration
	// closed is what clocks had counted when they were closed.
	closed     time.Duration
	reportedAt time.Duration
	pausedAt   time.Duration
	// cpus has a bit for each CPU that a thread was seen on, modulo its width.
	cpus map[int]uint64
}

func (k *kernelTime) count(s *Sampler, tid, cpu int) {
	if s.seesKernel {
		return
	}
	k.sampled += s.period
	if bit := uint64(1) << (cpu % 64); k.cpus[tid]&bit == 0 {
		if k.cpus == nil {
			k.cpus = map[int]uint64{}
		}
		// Each clock ends, on average, half way to its next sample. That is not the kernel's doing.
		k.cpus[tid] |= bit
		k.sampled += s.period
	}
}

func (k *kernelTime) forget(tid int) { delete(k.cpus, tid) }

func (k *kernelTime) total(s *Sampler) time.Duration {
	total := k.closed
	for _, t := range s.roots {
		for _, e := range t.clocks[0] {
			total += e.elapsed()
		}
	}
	return total
}

func (k *kernelTime) pause(s *Sampler, paused bool) {
	if paused {
		k.pausedAt = k.total(s)
	} else {
		k.sampled += k.total(s) - k.pausedAt
	}
}

func (k *kernelTime) report(s *Sampler, h sampler.Handler, now time.Duration, last bool) {
	const interval = 500 * time.Millisecond
	if s.seesKernel || s.paused || !last && now-k.reportedAt < interval {
		return
	}
	k.reportedAt = now
	// The clocks have run on while the samples were read.
	late := sampler.Now() - now
	if last {
		late = 0
	}
	if missing := k.total(s) - k.sampled - late*time.Duration(len(s.rings)); missing >= s.period {
		k.sampled += missing
		h.Unsampled(now, missing)
	}
}
