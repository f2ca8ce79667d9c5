package pace

import (
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestWeightIsTheRealIntervalWithoutIdleTime(t *testing.T) {
	const interval = 1150 * time.Microsecond
	meter := New(time.Millisecond)
	var at, weight time.Duration
	for i := range 2000 {
		if at += interval; i%100 == 99 {
			at += time.Second
		}
		weight = meter.Weigh(at)
	}
	if (weight - interval).Abs() > 5*time.Microsecond {
		t.Errorf("a sample weighs %v, want %v", weight, interval)
	}
}

func TestWeightsAddUpWhateverTheTimerDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		meter := NewTimed(time.Millisecond)
		meter.Coarse = rapid.Bool().Draw(t, "onWindows")
		var at, total time.Duration
		// Another program sets the timer, and later sets it back.
		for range 3 {
			interval := time.Duration(rapid.IntRange(1800, 16000).Draw(t, "microseconds")) * time.Microsecond
			for end := at + time.Second; at < end; at += interval {
				total += meter.Weigh(at, true)
			}
		}
		if (at - total).Abs() > at/50 {
			t.Fatalf("the samples of %v weigh %v", at, total)
		}
	})
}

func TestSleepIsNotTakenForASlowTimer(t *testing.T) {
	meter := NewTimed(time.Millisecond)
	// Node.js holds a tick back while its event loop waits, so a timer's callback gets one as it wakes, and then one of its own.
	for at := time.Duration(0); at < time.Second; at += 16 * time.Millisecond {
		if woken, working := meter.Weigh(at, false), meter.Weigh(at+300*time.Microsecond, true); max(woken, working) != time.Millisecond {
			t.Fatalf("at %v the samples weigh %v and %v", at, woken, working)
		}
	}
}

func TestAFullMachineIsNotTakenForASlowTimer(t *testing.T) {
	meter := NewTimed(time.Millisecond)
	var at time.Duration
	for i := range 1000 {
		if at += time.Duration(4+i*7%24) * time.Millisecond; meter.Weigh(at, true) != time.Millisecond {
			t.Fatalf("the wait for a processor before %v counts as work", at)
		}
	}
}
