package tally

import (
	"slices"
	"time"

	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/profile"
)

// Readings keeps the counters and stalls of a recording, with no stacks.
type Readings struct {
	builder *profile.Builder
	span    analysis.Span
}

// Add takes those of one flush.
func (r *Readings) Add(p *profile.Profile) {
	if r.builder == nil {
		r.builder = profile.NewBuilder(p.Meta)
	}
	r.span.To = p.Meta.Duration
	for _, m := range p.Markers {
		if m.Kind == profile.MarkerCounter || m.Kind == profile.MarkerStall {
			m.Thread, m.Stack = r.builder.Thread(p.Threads[m.Thread]), 0
			r.builder.AddMarker(m)
		}
	}
	// That is some hours of a busy server.
	const most = 128 << 10
	if len(r.builder.Markers) > most {
		r.KeepLast((r.span.To - r.span.From) / 2)
	}
}

// KeepLast forgets what is older than length.
func (r *Readings) KeepLast(length time.Duration) {
	b := r.builder
	r.span.From = max(r.span.From, r.span.To-length)
	held := analysis.HeldAt(b.Profile, r.span.From)
	b.Markers = slices.Concat(held, slices.DeleteFunc(b.Markers, func(m profile.Marker) bool { return m.Time+m.Duration < r.span.From }))
}

// Health is nil if no event loop was watched.
func (r *Readings) Health() *analysis.Health {
	if r.builder == nil {
		return nil
	}
	return analysis.HealthOf(r.builder.Profile, r.span)
}

// Memory is nil if no heap was read.
func (r *Readings) Memory() *analysis.Memory {
	if r.builder == nil {
		return nil
	}
	return analysis.MemoryOf(r.builder.Profile, r.span)
}
