package agent

import "time"

// budget picks the sampling rate that keeps the agent's CPU time within a share of
// one core. The share accrues as credit, which lets attaching cost more for a moment;
// the rate falls while half of the credit is left, and returns once all of it is back.
type budget struct {
	share         float64
	ceiling, rate int
	spent         time.Duration // of the credit
}

const (
	// creditSpan is the time over which credit accrues.
	creditSpan = 30 * time.Second
	// aim is the part of the share that a new rate should use.
	aim = 0.7
)

// next takes the CPU time used over the time elapsed, and returns the rate to go on with.
func (b *budget) next(used, elapsed time.Duration) int {
	allowed := time.Duration(b.share * float64(elapsed))
	credit := time.Duration(b.share * float64(creditSpan))
	// Debt is capped, or one large start-up would keep the rate down for long after.
	b.spent = min(max(b.spent+used-allowed, 0), credit)
	affordable := float64(b.rate) * aim * float64(allowed) / float64(max(used, 1))
	switch {
	case used > allowed && b.spent+used-allowed > credit/2:
		b.rate = max(int(affordable), 1)
	case b.spent == 0 && affordable >= min(1.5*float64(b.rate), float64(b.ceiling)):
		// A quiet moment says little about the cost at a much higher rate.
		b.rate = min(int(min(affordable, 4*float64(b.rate))), b.ceiling)
	}
	return b.rate
}
