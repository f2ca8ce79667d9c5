package pace

import "time"

const (
	// slowestTimer is two ticks of Windows' default timer, and some leeway. No sleep is rounded up by more.
	slowestTimer = 35 * time.Millisecond
	// lateInARow is how many late samples show that the timer is slow, and not that the thread lost its processor.
	lateInARow = 8
)

// Timed weighs the samples of a sampler that goes by the system's timer, which may be far slower than was asked, and may change.
type Timed struct {
	// Coarse is set where no sleep can be trusted. Windows rounds it to a timer of 1 to 16 ms, which any program can set.
	Coarse bool
	// Strayed is set once a sample has been weighed by its own gap.
	Strayed bool

	Meter
	// late counts the busy samples in a row that came evenly late, the last of them after lateGap.
	late    int
	lateGap time.Duration
	// latest is the last gap that was taken for the timer's.
	latest  time.Duration
	started bool
}

// NewTimed returns a meter for a sampler that was asked for period. Before any sample is on time, two late ones are enough.
func NewTimed(period time.Duration) Timed {
	return Timed{Meter: New(period), late: lateInARow - 2, latest: period}
}

// Weigh returns the time that a sample stands for. Unless the thread was busy, a long gap may only have been its sleep.
func (t *Timed) Weigh(at time.Duration, busy bool) time.Duration {
	gap, first := at-t.last, !t.started
	t.started = true
	usual := t.Meter.Weigh(at)
	switch {
	case first:
		return usual
	case gap < t.longestOnTime():
		t.late = 0
	case !busy:
	case t.late < lateInARow && t.lateGap != 0 && (gap-t.lateGap).Abs() > t.lateGap/8:
		// A timer is even, and the turns of a full machine are not.
		t.late, t.lateGap = 1, gap
	default:
		t.late, t.lateGap = t.late+1, gap
	}
	if !t.Coarse && t.late < lateInARow {
		return usual
	}
	if gap > 0 && gap <= t.period+slowestTimer {
		t.latest = gap
	}
	t.Strayed = true
	return t.latest
}
