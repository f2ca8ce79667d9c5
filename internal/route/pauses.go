package route

import (
	"sort"
	"time"

	"github.com/jsprof/jsprof/profile"
)

// pauses are the times at which recording was paused and resumed, in turn. An
// engine's own sampler cannot be paused, so its samples are dropped when they arrive.
type pauses []time.Duration

func (p *pauses) set(b *profile.Builder, paused bool) {
	if wasPaused := len(*p)%2 == 1; paused == wasPaused {
		return
	}
	now := time.Since(b.Meta.Start)
	if !paused {
		from := (*p)[len(*p)-1]
		b.AddMarker(profile.Marker{Kind: profile.MarkerPause, Name: "paused", Time: from, Duration: now - from})
	}
	*p = append(*p, now)
}

// drop removes the samples, from index first on, that were taken in a pause.
func (p pauses) drop(b *profile.Builder, first int) {
	if len(p) == 0 {
		return
	}
	s, kept := &b.Samples, first
	for i := first; i < s.Len(); i++ {
		if sort.Search(len(p), func(n int) bool { return p[n] > s.Time[i] })%2 == 1 {
			continue
		}
		s.Time[kept], s.Thread[kept], s.Stack[kept], s.Attrs[kept] = s.Time[i], s.Thread[i], s.Stack[i], s.Attrs[i]
		for _, column := range s.Values {
			column[kept] = column[i]
		}
		kept++
	}
	s.Time, s.Thread, s.Stack, s.Attrs = s.Time[:kept], s.Thread[:kept], s.Stack[:kept], s.Attrs[:kept]
	for i := range s.Values {
		s.Values[i] = s.Values[i][:kept]
	}
}
