package top

import (
	"slices"
	"time"

	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/profile"
)

// part is the samples of one flush, with frames folded, in a profile of their own.
type part struct {
	profile *profile.Profile
	length  time.Duration
}

// maxStacks bounds a recording's tables, and so the memory and the work of each flush.
const maxStacks = 128 << 10

// store cuts a recording into parts.
type store struct {
	parts chan<- part
	last  time.Time
}

func (s *store) Save(p *profile.Profile) (restart bool, err error) {
	samples := *p
	samples.Markers = slices.DeleteFunc(slices.Clone(p.Markers), func(m profile.Marker) bool { return m.Kind != profile.MarkerLost })
	own := analysis.Trim(analysis.Fold(&samples), analysis.Span{To: p.Meta.Duration})
	own.Notes = slices.Clone(p.Notes)
	for i := range own.Sources {
		// No text is shown, and merging would hash it every second.
		own.Sources[i].Text, own.Sources[i].MapURL = "", ""
	}
	now := time.Now()
	s.parts <- part{own, now.Sub(s.last)}
	s.last = now
	return len(p.Stacks) > maxStacks, nil
}

// window holds the latest parts, oldest first.
type window []part

// last returns the fewest parts that cover about length.
func (w window) last(length time.Duration) window {
	for i := len(w) - 1; i > 0; i-- {
		if length -= w[i].length; length < w[i].length/2 {
			return w[i:]
		}
	}
	return w
}

func (w window) length() (sum time.Duration) {
	for _, p := range w {
		sum += p.length
	}
	return sum
}

// weigh adds up the parts, or those of their samples that ran on one thread.
func (w window) weigh(thread *profile.Thread) *analysis.Weights {
	profiles := make([]*profile.Profile, len(w))
	for i, p := range w {
		profiles[i] = p.profile
	}
	merged, err := profile.Merge(profiles...)
	if err != nil { // parts of one recording always merge
		merged = profiles[len(profiles)-1]
	}
	if thread != nil {
		merged = analysis.OnThread(merged, thread)
	}
	return analysis.Weigh(merged)
}
