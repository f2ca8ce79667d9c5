package host

import (
	"runtime"
	"runtime/metrics"
	"slices"
	"time"
)

// starved is the delay that shows all of Go's processors to be busy. A goroutine that
// a timer wakes then goes to the front of the queue, and any other to the back.
const starved = 3 * time.Millisecond

// sample is the sampler's goroutine. It ends when no profile needs it.
func (p *Profiler) sample() {
	period := p.period()
	intervals, previous := pace{period: period}, now()
	for due := previous; ; {
		// Intervals count from when the last sample was due, so that the time it takes
		// to wake up does not lower the rate. Samples that were missed are not made up.
		late := previous - due
		if late > period/2 {
			due = previous
		}
		due += intervals.next()
		if late > starved {
			time.Sleep(due - now())
		} else {
			sleepPrecisely(max(0, due-now()))
		}

		p.mu.Lock()
		if p.sampling = slices.ContainsFunc(p.sessions, (*Session).samples); !p.sampling {
			p.mu.Unlock()
			return
		}
		at := now()
		p.tick(previous, at, period)
		p.mu.Unlock()
		previous = at
	}
}

// tick samples every runtime. A sample weighs the time since the previous one, so
// shares hold when the rate does not.
func (p *Profiler) tick(previous, at, period time.Duration) {
	for _, s := range p.sessions {
		if s.samples() {
			s.ticks++
			s.sampled += at - max(previous, s.resumed)
		}
	}
	seen := previous
	if at-previous > 3*period && waitedForBlock() {
		seen = at - period
	}
	for r := range p.runtimes {
		if !slices.ContainsFunc(r.watchers, (*Session).samples) {
			continue
		}
		stack := r.readStack()
		if r.options.Skip != nil && r.options.Skip() || len(stack) == 0 {
			continue
		}
		for _, s := range r.watchers {
			if from := max(previous, s.resumed, r.attached); s.mode == Sample {
				if from < seen {
					s.log.addSample(r, unknownStack, seen, seen-from)
				}
				s.log.addSample(r, stack, at, at-max(from, seen))
			}
		}
	}
}

// waitedForBlock reports whether the sampler got Go's only processor because the
// script blocked, and not by preempting it. The stack of that moment says nothing
// about the wait: it would give a script's work to the sleep that follows it.
func waitedForBlock() bool {
	if runtime.GOMAXPROCS(0) > 1 {
		return false
	}
	runnable := []metrics.Sample{{Name: "/sched/goroutines/runnable:goroutines"}}
	metrics.Read(runnable)
	return runnable[0].Value.Kind() == metrics.KindUint64 && runnable[0].Value.Uint64() == 0
}
