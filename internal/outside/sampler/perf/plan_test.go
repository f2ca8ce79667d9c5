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
		p := newPlan(cpus, period, time.Duration(rapid.IntRange(0, 250).Draw(t, "patience"))*time.Millisecond, lockable)
		locked := cpus*p.shared + p.owners*p.own
		if p.stackCopy != largestCopy || locked > lockable || locked > max(cpus*freeRing, sharedBudget)+ownBudget || p.shared&(p.shared-1) != 0 || p.own&(p.own-1) != 0 {
			t.Fatalf("%+v locks %d MB", p, locked>>20)
		}
		if cpus > mostSharing && p.owners < 8 {
			t.Fatalf("%+v has room for too few threads in focus", p)
		}
	})
}

// The copier wakes when half of that time is up, and may be late by the other half.
func TestRingsOutlastALateCopier(t *testing.T) {
	for _, cpus := range []int{1, 2, 4, 8, 64, 256} {
		for _, lockable := range []int{cpus*freeRing + 8<<20, math.MaxInt32} {
			if p := newPlan(cpus, time.Millisecond, 0, lockable); p.lasts(time.Millisecond) < 20*time.Millisecond {
				t.Errorf("with %d CPUs, a ring lasts %v: %+v", cpus, p.lasts(time.Millisecond), p)
			}
		}
	}
}
