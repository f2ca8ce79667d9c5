package host

import (
	"math"
	"testing"
	"time"
)

func TestSamplesDoNotLockOntoPeriodicWork(t *testing.T) {
	const samples, runs = 3000, 100
	// Independent samples would be off by 0.9 points.
	for work, limit := range map[time.Duration]float64{1000: 1, 500: 1, 100: 1.5, 2000: 1, 900: 3, 1100: 3} {
		work *= time.Microsecond
		squares := 0.0
		for range runs {
			intervals := pace{period: time.Millisecond}
			var at, inFirstHalf time.Duration
			for range samples {
				interval := intervals.next()
				if interval < 800*time.Microsecond || interval > 1200*time.Microsecond {
					t.Fatalf("an interval is %v", interval)
				}
				if at += interval; at%work < work/2 {
					inFirstHalf += interval
				}
			}
			squares += math.Pow(100*float64(inFirstHalf)/float64(at)-50, 2)
		}
		off := math.Sqrt(squares / runs)
		if t.Log(work, off); off > limit {
			t.Errorf("the halves of %v are off by %.1f points, want at most %v", work, off, limit)
		}
	}
}
