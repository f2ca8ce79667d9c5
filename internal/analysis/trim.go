package analysis

import (
	"slices"

	"github.com/jsprof/jsprof/profile"
)

// Trim returns a profile that covers just span and holds only the rows that its samples
// and markers use, so that an export discloses nothing that was filtered out.
func Trim(p *profile.Profile, span Span) *profile.Profile {
	meta := p.Meta
	meta.Duration = span.To - span.From
	if !meta.Start.IsZero() {
		meta.Start = meta.Start.Add(span.From)
	}
	out, rows := profile.NewExcerpt(p, meta)
	out.Notes = p.Notes
	// Stacks keep their order, which decides that of equal rows in a table.
	for s, used := range usedStacks(p) {
		if used {
			rows.Stack(profile.StackID(s))
		}
	}
	in := &p.Samples
	out.Samples = profile.Samples{
		Time: slices.Clone(in.Time), Values: make([][]int64, len(in.Values)),
		Thread: copied(in.Thread, rows.Thread), Stack: copied(in.Stack, rows.Stack), Attrs: copied(in.Attrs, rows.AttrSet),
	}
	for i, column := range in.Values {
		out.Samples.Values[i] = slices.Clone(column)
	}
	for i := range out.Samples.Time {
		out.Samples.Time[i] -= span.From
	}
	out.Markers = slices.Clone(p.Markers)
	for i := range out.Markers {
		m := &out.Markers[i]
		from, to := max(m.Time, span.From), min(m.Time+m.Duration, span.To)
		m.Time, m.Duration = from-span.From, max(to-from, 0)
		*m = rows.Marker(*m)
	}
	return out
}

func usedStacks(p *profile.Profile) []bool {
	used := make([]bool, len(p.Stacks))
	for _, s := range p.Samples.Stack {
		used[s] = true
	}
	for i := range p.Markers {
		used[p.Markers[i].Stack] = true
	}
	for s := len(used) - 1; s > 0; s-- {
		if used[s] {
			used[p.Stacks[s].Parent] = true
		}
	}
	return used
}

func copied[ID any](ids []ID, copyRow func(ID) ID) []ID {
	out := make([]ID, len(ids))
	for i, id := range ids {
		out[i] = copyRow(id)
	}
	return out
}
