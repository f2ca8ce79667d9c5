package analysis

import (
	"slices"

	"github.com/jsprof/jsprof/profile"
)

// Trim returns a profile that covers just span and holds only the rows that its samples
// and markers use, so that an export discloses nothing that was filtered out.
func Trim(p *profile.Profile, span Span) *profile.Profile {
	out := *p
	out.Meta.Duration = span.To - span.From
	if !p.Meta.Start.IsZero() {
		out.Meta.Start = p.Meta.Start.Add(span.From)
	}
	sources := newCopier[profile.SourceID](p.Sources, &out.Sources, nil)
	mappings := newCopier[profile.MappingID](p.Mappings, &out.Mappings, nil)
	threads := newCopier[profile.ThreadID](p.Threads, &out.Threads, nil)
	attrSets := newCopier[profile.AttrSetID](p.AttrSets, &out.AttrSets, nil)
	functions := newCopier[profile.FunctionID](p.Functions, &out.Functions, func(f *profile.Function) {
		f.Source, f.Mapping = sources.copy(f.Source), mappings.copy(f.Mapping)
	})
	frames := newCopier[profile.FrameID](p.Frames, &out.Frames, func(f *profile.Frame) { f.Function = functions.copy(f.Function) })
	stacks := newCopier[profile.StackID](p.Stacks, &out.Stacks, nil)
	stacks.renumber = func(s *profile.Stack) { s.Frame, s.Parent = frames.copy(s.Frame), stacks.ids[s.Parent] }
	for s, used := range usedStacks(p) {
		if used {
			stacks.copy(profile.StackID(s))
		}
	}
	in := &p.Samples
	out.Samples = profile.Samples{
		Time: slices.Clone(in.Time), Values: make([][]int64, len(in.Values)),
		Thread: threads.copyAll(in.Thread), Stack: stacks.copyAll(in.Stack), Attrs: attrSets.copyAll(in.Attrs),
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
		m.Thread, m.Stack = threads.copy(m.Thread), stacks.copy(m.Stack)
	}
	return &out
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

// copier copies rows from one table to another when they are first needed.
type copier[ID ~uint32, R any] struct {
	from []R
	to   *[]R
	ids  []ID
	// renumber changes the ids inside a copied row. It may be nil.
	renumber func(*R)
}

func newCopier[ID ~uint32, R any](from []R, to *[]R, renumber func(*R)) *copier[ID, R] {
	*to = []R{from[0]}
	return &copier[ID, R]{from, to, make([]ID, len(from)), renumber}
}

func (c *copier[ID, R]) copy(id ID) ID {
	if id != 0 && c.ids[id] == 0 {
		c.ids[id] = ID(len(*c.to))
		*c.to = append(*c.to, c.from[id])
		if c.renumber != nil {
			c.renumber(&(*c.to)[c.ids[id]])
		}
	}
	return c.ids[id]
}

func (c *copier[ID, R]) copyAll(ids []ID) []ID {
	out := make([]ID, len(ids))
	for i, id := range ids {
		out[i] = c.copy(id)
	}
	return out
}
