package session

import (
	"slices"

	"github.com/jsprof/jsprof/profile"
)

// excerpt is a profile that holds only the rows which some samples of another use,
// with like samples added up. Its size does not depend on the other's.
type excerpt struct {
	*profile.Profile
	// By id in the other profile; 0 until it is copied.
	sources   []profile.SourceID
	functions []profile.FunctionID
	frames    []profile.FrameID
	stacks    []profile.StackID
	// Most stacks have one row. Only the others are in the map, which a large trace would spend its time in.
	firstRows []int32 // by own stack, from 1
	samples   map[profile.Sample]int
	counts    int // the column of profile.SampleCount
	chain     []profile.StackID
}

func newExcerpt(meta profile.Meta) *excerpt {
	if !slices.Contains(meta.ValueTypes, profile.SampleCount) {
		meta.ValueTypes = append(slices.Clip(meta.ValueTypes), profile.SampleCount)
	}
	meta.Untimed = true
	return &excerpt{
		Profile: profile.NewBuilder(meta).Profile,
		samples: map[profile.Sample]int{},
		counts:  slices.Index(meta.ValueTypes, profile.SampleCount),
	}
}

func cover[ID, R any](ids *[]ID, table []R) {
	*ids = append(*ids, make([]ID, len(table)-len(*ids))...)
}

// add takes p's samples and returns their number. Each call must bring the same tables, or longer ones.
func (e *excerpt) add(p *profile.Profile) (count int64) {
	cover(&e.sources, p.Sources)
	cover(&e.functions, p.Functions)
	cover(&e.frames, p.Frames)
	cover(&e.stacks, p.Stacks)
	e.Mappings, e.Threads, e.AttrSets = p.Mappings, p.Threads, p.AttrSets
	from, to := &p.Samples, &e.Samples
	to.Grow(from.Len())
	e.Stacks = slices.Grow(e.Stacks, from.Len())
	for i := range from.Len() {
		row := e.row(profile.Sample{Thread: from.Thread[i], Stack: e.stack(p, from.Stack[i]), Attrs: from.Attrs[i]})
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
			if e.Markers == nil {
				e.Markers = []profile.Marker{{Kind: profile.MarkerLost}}
			}
			e.Markers[0].Count += m.Count
		}
	}
	return count
}

func (e *excerpt) row(sample profile.Sample) int {
	s := &e.Samples
	cover(&e.firstRows, e.Stacks)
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

func (e *excerpt) stack(p *profile.Profile, id profile.StackID) profile.StackID {
	e.chain = e.chain[:0]
	for s := id; s != 0 && e.stacks[s] == 0; s = p.Stacks[s].Parent {
		e.chain = append(e.chain, s)
	}
	for _, s := range slices.Backward(e.chain) {
		e.stacks[s] = profile.StackID(len(e.Stacks))
		e.Stacks = append(e.Stacks, profile.Stack{Frame: e.frame(p, p.Stacks[s].Frame), Parent: e.stacks[p.Stacks[s].Parent]})
	}
	return e.stacks[id]
}

func (e *excerpt) frame(p *profile.Profile, id profile.FrameID) profile.FrameID {
	return copyRow(id, e.frames, p.Frames, &e.Frames, func(frame *profile.Frame) {
		frame.Function = copyRow(frame.Function, e.functions, p.Functions, &e.Functions, func(function *profile.Function) {
			function.Source = copyRow(function.Source, e.sources, p.Sources, &e.Sources, func(*profile.Source) {})
		})
	})
}

// copyRow copies a row the first time that it is asked for, and lets relink copy those that it names.
func copyRow[ID ~uint32, R any](id ID, copied []ID, from []R, to *[]R, relink func(*R)) ID {
	if id != 0 && copied[id] == 0 {
		copied[id] = ID(len(*to))
		*to = append(*to, from[id])
		relink(&(*to)[copied[id]])
	}
	return copied[id]
}
