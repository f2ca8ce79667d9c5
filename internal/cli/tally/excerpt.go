// Package tally adds up a recording while it runs: into one table for the end of
// record and trace, or into a window of the latest seconds for top.
package tally

import (
	"slices"

	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/profile"
)

// Cutter gathers the flushes of a recording, and cuts them off as small profiles of their own.
type Cutter struct {
	// Frames says which frames a cut has, and Own what more counts as the user's own code.
	Frames analysis.Frames
	Own    analysis.Own
	// Column is that of the value which a cut has.
	Column int

	pending   *excerpt
	hasScript bool
}

// Add takes the samples of one flush, and returns their number. Between two
// cuts, each call must bring the same tables or longer ones.
func (c *Cutter) Add(p *profile.Profile) int64 {
	p = p.WeighedBy(c.Column)
	if c.pending == nil {
		c.pending = newExcerpt(p)
	}
	return c.pending.add(p)
}

// Cut returns what was added since the last cut, with frames folded; nil if nothing was.
func (c *Cutter) Cut() *profile.Profile {
	if c.pending == nil {
		return nil
	}
	p := c.pending.Profile
	c.pending = nil
	c.hasScript = c.hasScript || slices.ContainsFunc(p.Functions, func(f profile.Function) bool { return f.Kind == profile.KindJS })
	switch {
	case c.Frames == analysis.AllFrames, !c.hasScript:
		return p
	case c.Frames == analysis.OwnFrames:
		return c.Own.Fold(analysis.FoldPart(p))
	default:
		return analysis.FoldPart(p)
	}
}

// excerpt is a profile that holds only the rows which some samples of another use,
// with like samples added up. Its size does not depend on the other's.
type excerpt struct {
	*profile.Profile
	copier *profile.Copier
	// Most stacks have one row. Only the others are in the map, which a large trace would spend its time in.
	firstRows []int32 // by own stack, from 1
	samples   map[profile.Sample]int
	counts    int // the column of profile.SampleCount
}

func newExcerpt(of *profile.Profile) *excerpt {
	meta := of.Meta
	if !slices.Contains(meta.ValueTypes, profile.SampleCount) {
		meta.ValueTypes = append(slices.Clip(meta.ValueTypes), profile.SampleCount)
	}
	meta.Untimed = true
	e := &excerpt{samples: map[profile.Sample]int{}, counts: slices.Index(meta.ValueTypes, profile.SampleCount)}
	e.Profile, e.copier = profile.NewExcerpt(of, meta)
	addSource := e.copier.AddSource
	e.copier.AddSource = func(s profile.Source) profile.SourceID {
		// No text is shown, and merging would hash it.
		s.Text, s.MapURL = "", ""
		return addSource(s)
	}
	return e
}

func (e *excerpt) add(p *profile.Profile) (count int64) {
	c := e.copier
	c.From = p
	e.Meta.Crash, e.Notes = p.Meta.Crash, slices.Clone(p.Notes)
	from, to := &p.Samples, &e.Samples
	to.Grow(from.Len())
	e.Stacks = slices.Grow(e.Stacks, from.Len())
	for i := range from.Len() {
		row := e.row(profile.Sample{Thread: c.Thread(from.Thread[i]), Stack: c.Stack(from.Stack[i]), Attrs: c.AttrSet(from.Attrs[i])})
		count -= to.Values[e.counts][row]
		for c, column := range from.Values {
			to.Values[c][row] += column[i]
		}
		if e.counts == len(from.Values) {
			to.Values[e.counts][row]++
		}
		count += to.Values[e.counts][row]
	}
	for _, m := range p.Markers {
		if m.Kind == profile.MarkerLost {
			e.addLost(c.Thread(m.Thread), m.Count)
		}
	}
	return count
}

func (e *excerpt) addLost(thread profile.ThreadID, count int64) {
	at := slices.IndexFunc(e.Markers, func(m profile.Marker) bool { return m.Thread == thread })
	if at < 0 {
		at, e.Markers = len(e.Markers), append(e.Markers, profile.Marker{Kind: profile.MarkerLost, Thread: thread})
	}
	e.Markers[at].Count += count
}

func (e *excerpt) row(sample profile.Sample) int {
	s := &e.Samples
	e.firstRows = append(e.firstRows, make([]int32, len(e.Stacks)-len(e.firstRows))...)
	switch first := int(e.firstRows[sample.Stack]) - 1; {
	case first < 0:
		e.firstRows[sample.Stack] = int32(s.Len() + 1)
	case s.Thread[first] == sample.Thread && s.Attrs[first] == sample.Attrs:
		return first
	default:
		if row, ok := e.samples[sample]; ok {
			return row
		}
		e.samples[sample] = s.Len()
	}
	s.Time, s.Thread = append(s.Time, 0), append(s.Thread, sample.Thread)
	s.Stack, s.Attrs = append(s.Stack, sample.Stack), append(s.Attrs, sample.Attrs)
	for c := range s.Values {
		s.Values[c] = append(s.Values[c], 0)
	}
	return s.Len() - 1
}
