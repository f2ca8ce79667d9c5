package pipeline

import (
	"time"

	"github.com/jsprof/jsprof/internal/outside/walk"
)

// pace decides how long the fast stage sleeps. Sleeping longer costs less, and lets
// more pointers in the copied stacks go stale.
type pace struct {
	busy, idle, current time.Duration
	// patient is how long it may come to sleep while nothing goes stale.
	patient time.Duration
}

func newPace(sampler string, period, patience time.Duration) *pace {
	periods := time.Duration(10)
	if sampler == "ptrace" {
		// It is awake for each sample anyway, so reading sooner costs little.
		periods = 4
	}
	busy := min(max(periods*period, 2*time.Millisecond), 40*time.Millisecond)
	return &pace{busy: busy, idle: max(min(4*busy, 100*time.Millisecond), patience), current: busy, patient: max(busy, patience)}
}

// next follows a round that had some events. age is how old the newest process is.
func (p *pace) next(events int, w *walk.Walker, age time.Duration) time.Duration {
	// A young process may be a short one, and what is unread when it exits stays unknown.
	const youth = 500 * time.Millisecond
	switch {
	case w.Urgent:
		p.current = p.busy / 10
	case age < youth, w.Deoptimized && p.patient == p.busy:
		p.current = p.busy / 4
	case events > 0 && (w.Stale || p.current < p.busy):
		p.current = min(2*p.current, p.busy)
	case events > 0:
		p.current = min(p.current+p.current/32, p.patient)
	default:
		p.current = min(p.current+p.current/4, p.idle)
	}
	return p.current
}
