package agent

import (
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestBudgetHoldsUnderAnyLoadAndRecovers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const share, step = 0.05, 2 * time.Second
		b := budget{share: share, ceiling: 100, rate: 100}
		// The cost at the full rate, up to ten times the budget.
		load := rapid.Float64Range(0, 10*share).Draw(t, "load")
		var used, elapsed time.Duration
		for range 200 {
			cost := time.Duration((0.001 + load*float64(b.rate)/100) * float64(step))
			used, elapsed = used+cost, elapsed+step
			if b.next(cost, step); used.Seconds() > share*(elapsed+creditSpan).Seconds() {
				t.Fatalf("used %v in %v", used, elapsed)
			}
		}
		if use := load * float64(b.rate) / 100; b.rate < 100 && (load < 0.9*share || use < 0.3*share) {
			t.Fatalf("settled at %d Hz, using only %.3f of a core", b.rate, use)
		}
		for range 30 {
			b.next(time.Millisecond, step)
		}
		if b.rate != 100 {
			t.Fatalf("%d Hz a minute after the load ended", b.rate)
		}
	})
}
