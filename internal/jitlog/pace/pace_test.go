package pace

import (
	"testing"
	"time"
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
