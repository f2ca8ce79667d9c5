package calltree

import (
	"math"
	"time"
)

// timing is what the clock showed while a node was current.
type timing struct {
	elapsed time.Duration
	// intervals counts the stretches between two probes that make up elapsed.
	intervals int64
	// skipped counts the probes within them that read no clock.
	skipped int64
}

// total adds up the nodes of one function.
type total struct{ own, doubt, excess float64 }

// probeDoubt is how far the probes' real cost may lie from the measured one, as a
// share of it: it moves with the compiler tier, the caches and the load. What is
// left of a function's time below this could be all probe.
const probeDoubt = 0.5

// SetProbeCost says how many nanoseconds pass between two probes with no work
// between them. That much is taken out of each [Tree.Elapse].
func (t *Tree) SetProbeCost(nanoseconds float64) { t.probeCost = nanoseconds }

// SkipClock stands in for [Tree.Elapse] at a probe of a function that is too small to time. What
// such a probe costs depends on how it was compiled, so it is not taken out, but adds to the doubt.
func (t *Tree) SkipClock() {
	t.times[t.current].skipped++
	t.tooSmall = true
}

// settleTimes takes the probes out of the times. It judges whole functions, because
// clamping each node's noise at zero would add time that nobody spent.
func (t *Tree) settleTimes() {
	t.totals = extend(t.totals, len(t.functions))
	for n := range t.timed.all() {
		elapsed, probes := t.measured(n)
		sum := &t.totals[t.nodes[n].fn]
		sum.own += elapsed - probes
		sum.doubt += probeDoubt * (probes + float64(t.times[n].skipped)*t.probeCost)
		sum.excess += max(0, elapsed-probes)
	}
	for n := range t.timed.all() {
		elapsed, probes := t.measured(n)
		t.times[n] = timing{}
		sum := &t.totals[t.nodes[n].fn]
		if sum.own <= sum.doubt {
			t.tooSmall = true
		} else if elapsed > probes {
			t.addRow(n, int64(math.Round((elapsed-probes)*sum.own/sum.excess)))
		}
	}
	for n := range t.timed.all() {
		t.totals[t.nodes[n].fn] = total{}
	}
	clear(t.timed)
}

func (t *Tree) measured(n Node) (elapsed, probes float64) {
	return float64(t.times[n].elapsed), float64(t.times[n].intervals) * t.probeCost
}
