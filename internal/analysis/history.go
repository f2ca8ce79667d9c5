package analysis

import (
	"time"

	"github.com/jsprof/jsprof/profile"
)

// History is the tiers that a function ran in over time.
type History struct {
	// Since holds the time of each tier's first sample, or -1.
	Since [profile.TierOptimized + 1]time.Duration
	// Steps holds the sums of equal parts of a span.
	Steps []Sums
}

// Histories returns the history of each row of a table by function, cutting span into
// steps. It returns nil if the profile has no times.
func Histories(p *profile.Profile, rows []Row, span Span, steps int) []History {
	if p.Meta.Untimed || span.To <= span.From {
		return nil
	}
	histories := make([]History, len(rows))
	index := make(map[inRealm]*History, len(rows))
	for i := range rows {
		if h := &histories[i]; rows[i].MainTier() != profile.TierNone {
			index[inRealm{rows[i].Function, rows[i].Realm}], h.Steps = h, make([]Sums, steps)
		}
		for tier := range histories[i].Since {
			histories[i].Since[tier] = -1
		}
	}
	if len(index) == 0 {
		return nil
	}
	byFrame := make([]*History, len(p.Frames))
	for id := range p.Frames {
		byFrame[id] = index[functionKey(&p.Frames[id])]
	}
	for i, stack := range p.Samples.Stack {
		id, t := p.Stacks[stack].Frame, p.Samples.Time[i]
		h, tier := byFrame[id], p.Frames[id].Tier
		if h == nil {
			continue
		}
		if h.Since[tier] < 0 || t < h.Since[tier] {
			h.Since[tier] = max(t, 0)
		}
		if steps > 0 {
			step := int(float64(t-span.From) / float64(span.To-span.From) * float64(steps))
			h.Steps[min(max(step, 0), steps-1)].Tiers[tier] += p.Samples.Values[0][i]
		}
	}
	return histories
}
