package perf

import (
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestRingsFitEveryHost(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cpus, period := rapid.IntRange(1, 256).Draw(t, "cpus"), time.Second/time.Duration(rapid.IntRange(1, 20_000).Draw(t, "rate"))
		lockable := rapid.SampledFrom([]int{cpus*freeRing + 8<<20, math.MaxInt32}).Draw(t, "lockable")
		p := newPlan(cpus, period, lockable)
		locked := cpus*p.shared + p.owners*p.own
		if p.stackCopy != largestCopy || locked > lockable || locked > max(cpus*freeRing, sharedBudget)+ownBudget || p.shared&(p.shared-1) != 0 || p.own&(p.own-1) != 0 {
			t.Fatalf("%+v locks %d MB", p, locked>>20)
		}
		if cpus > mostSharing && p.owners < 8 {
			t.Fatalf("%+v has room for too few threads in focus", p)
		}
	})
}

// A CPU that is always busy fills its ring at a steady rate. The copier is woken at a third, and must come before the end.
func TestRingsOutlastALateCopier(t *testing.T) {
	const lateness = 15 * time.Millisecond
	for _, cpus := range []int{1, 2, 4, 8, 64, 256} {
		p := newPlan(cpus, time.Millisecond, math.MaxInt32)
		lasts := func(size int, factor float64) time.Duration {
			return time.Duration(factor * float64(size*2/3>>16) * float64(time.Millisecond))
		}
		shared, own := lasts(p.shared, 1), time.Hour
		if p.own != 0 {
			shared, own = lasts(p.shared, slowFactor), lasts(p.own, fastFactor)
		}
		if min(shared, own) < lateness {
			t.Errorf("with %d CPUs, theirs last %v and a thread's %v: %+v", cpus, shared, own, p)
		}
	}
}
