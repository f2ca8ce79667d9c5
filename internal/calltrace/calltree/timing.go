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
}

// probeDoubt is how far the probes' real cost may lie from the measured one, as a
// share of it: it moves with the compiler tier, the caches and the load. What is
// left of a function's time below this could be all probe.
const probeDoubt = 0.5

// SetProbeCost says how many nanoseconds pass between two probes with no work
// between them. That much is taken out of each [Tree.Elapse].
func (t *Tree) SetProbeCost(nanoseconds float64) { t.probeCost = nanoseconds }

// settleTimes takes the probes out of the times. It judges whole functions, because
// clamping each node's noise at zero would add time that nobody spent.
func (t *Tree) settleTimes() {
	type total struct{ elapsed, probes, excess float64 }
	totals := map[Func]total{}
	for _, n := range t.timed {
		elapsed, probes := t.measured(n)
		sum := totals[t.nodes[n].fn]
		totals[t.nodes[n].fn] = total{sum.elapsed + elapsed, sum.probes + probes, sum.excess + max(0, elapsed-probes)}
	}
	for _, n := range t.timed {
		elapsed, probes := t.measured(n)
		t.times[n] = timing{}
		sum := totals[t.nodes[n].fn]
		own := sum.elapsed - sum.probes
		if own <= probeDoubt*sum.probes {
			t.tooSmall = true
		} else if elapsed > probes {
			t.addRow(n, int64(math.Round((elapsed-probes)*own/sum.excess)))
		}
	}
	t.timed = t.timed[:0]
}

func (t *Tree) measured(n Node) (elapsed, probes float64) {
	return float64(t.times[n].elapsed), float64(t.times[n].intervals) * t.probeCost
}
