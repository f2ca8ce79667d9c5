package tally

import (
	"time"

	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/profile"
)

// Part is a cut of a recording, and the time that it covers.
type Part struct {
	Profile *profile.Profile
	Length  time.Duration
	// Health is that of the last few seconds. It may be nil.
	Health *analysis.Health
	// Memory may be nil too.
	Memory *analysis.Memory
	// Apart has the cuts of the values that have samples of their own, by their columns from 1.
	Apart []*profile.Profile
}

// Window holds the latest parts, oldest first.
type Window []Part

// Of returns the window of the value in a column.
func (w Window) Of(column int) Window {
	if column == 0 {
		return w
	}
	other := make(Window, len(w))
	for i, p := range w {
		other[i] = Part{Profile: p.Apart[column-1], Length: p.Length}
	}
	return other
}

// Last returns the fewest parts that cover about length.
func (w Window) Last(length time.Duration) Window {
	for i := len(w) - 1; i > 0; i-- {
		if length -= w[i].Length; length < w[i].Length/2 {
			return w[i:]
		}
	}
	return w
}

// Length is the time that the parts cover.
func (w Window) Length() (sum time.Duration) {
	for _, p := range w {
		sum += p.Length
	}
	return sum
}

// Weigh adds up the parts, or those of their samples that ran on one thread or for one route.
func (w Window) Weigh(thread *profile.Thread, route string) *analysis.Weights {
	profiles := make([]*profile.Profile, len(w))
	for i, p := range w {
		profiles[i] = p.Profile
	}
	merged, err := profile.Merge(profiles...)
	if err != nil { // parts of one recording always merge
		merged = profiles[len(profiles)-1]
	}
	if thread != nil {
		merged = analysis.OnThread(merged, thread)
	}
	if route != "" {
		merged = analysis.OnRoute(merged, route)
	}
	return analysis.Weigh(merged)
}
