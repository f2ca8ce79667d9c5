package v8cpu

import (
	"math"
	"slices"
	"time"

	"github.com/jsprof/jsprof/format/internal/interchange"
	"github.com/jsprof/jsprof/profile"
)

// longestInterval returns the most time that a sample may stand for. A longer wait is a gap,
// of which the sample that ends it says nothing. first are the profile's first samples.
func (l *timeline) longestInterval(first []point, usual int64) int64 {
	// It takes this many samples to know the interval.
	const few = 8
	regular := 0
	for i := 1; i < len(first); i++ {
		if step := first[i].time - first[i-1].time; step >= usual/2 && step <= 2*usual {
			regular++
		}
	}
	switch {
	case len(first) >= few && l.rests:
		return interchange.GapFactor * usual
	case len(first) < few || 2*regular < len(first):
		return math.MaxInt64
	}
	// V8's goes on, so a short wait means only that it had no processor.
	return max(50*usual, int64(100*time.Millisecond))
}

// samplerRests recognises the profiles of workerd and Bun, which take no samples while no JavaScript runs.
// Bun's count from 1970, and lack V8's nodes for such time.
func samplerRests(p *Part, t *tree) bool {
	return p.workerd || interchange.IsDate(p.Start) && !slices.ContainsFunc(t.stacks, func(stack profile.StackID) bool {
		f := t.b.FunctionOf(stack)
		return f.Kind == profile.KindLabel && (f.Name == profile.NameProgram || f.Name == profile.NameIdle)
	})
}

// afterGap returns the weight of a sample that comes wait after the one before it.
func (l *timeline) afterGap(stack profile.StackID, wait int64) int64 {
	if l.frames[l.stacks[stack].Frame].Category == profile.CategoryIdle {
		return wait
	}
	l.unsampled += wait - l.usual
	return l.usual
}
