package profile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"
)

// Merge joins valid profiles into one, such as those of a process tree or of
// successive intervals. It changes none of them, and returns a lone one as it is.
//
// Times are aligned by Meta.Start or, if none has one, by Meta.Uptime; a profile
// that cannot be aligned starts with the earliest.
// Equal rows are shared. The result has the value types that all have and those that any measures apart,
// and weights that cannot be added up, such as bytes and time, are an error.
func Merge(profiles ...*Profile) (*Profile, error) {
	switch len(profiles) {
	case 0:
		return nil, errors.New("no profiles to merge")
	case 1:
		return profiles[0], nil
	}
	meta := mergedMeta(profiles)
	types, note, err := commonValueTypes(profiles)
	if err != nil {
		return nil, err
	}
	meta.ValueTypes = types
	m := merger{Builder: NewBuilder(meta), busyUntil: map[ThreadID]time.Duration{}}
	if note != "" {
		m.Note(note)
	}
	m.reserve(profiles)
	offsets := startOffsets(profiles, &meta)
	order := make([]int, len(profiles))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(offsets[a], offsets[b]) })
	for _, i := range order {
		m.add(profiles[i], offsets[i])
	}
	return m.Profile, nil
}

func mergedMeta(profiles []*Profile) Meta {
	meta := profiles[0].Meta
	meta.Duration = 0
	for _, p := range profiles[1:] {
		if start := p.Meta.Start; !start.IsZero() && (meta.Start.IsZero() || start.Before(meta.Start)) {
			meta.Start = start
		}
		if uptime := p.Meta.Uptime; uptime != 0 && (meta.Uptime == 0 || uptime < meta.Uptime) {
			meta.Uptime = uptime
		}
		if meta.Program == "" {
			meta.Program = p.Meta.Program
		}
		if meta.Sampler != p.Meta.Sampler {
			meta.Sampler = "merged"
		}
		if meta.Period != p.Meta.Period {
			meta.Period = 0
		}
		meta.Crash = cmp.Or(meta.Crash, p.Meta.Crash)
		meta.Untimed = meta.Untimed || p.Meta.Untimed
	}
	return meta
}

func startOffsets(profiles []*Profile, merged *Meta) []time.Duration {
	offsets := make([]time.Duration, len(profiles))
	for i, p := range profiles {
		if !p.Meta.Start.IsZero() {
			offsets[i] = p.Meta.Start.Sub(merged.Start)
		} else if merged.Start.IsZero() && p.Meta.Uptime != 0 {
			offsets[i] = p.Meta.Uptime - merged.Uptime
		}
	}
	return offsets
}

// commonValueTypes returns the merged columns, and a note if the weight changes its meaning.
func commonValueTypes(profiles []*Profile) (types []ValueType, note string, err error) {
	lacking := func(t ValueType) bool {
		return slices.ContainsFunc(profiles, func(p *Profile) bool { return !slices.Contains(p.Meta.ValueTypes, t) })
	}
	first := profiles[0].Meta.ValueTypes[0]
	weight, counted := first, false
	for _, p := range profiles {
		counted = counted || slices.Contains(p.Meta.ValueTypes, SampleCount)
		switch other := p.Meta.ValueTypes[0]; {
		case other == weight, !lacking(weight):
		case !lacking(other):
			weight = other
		case other.Unit == Nanoseconds && weight.Unit == Nanoseconds:
			weight, note = WallTime, "The merged profiles measure different kinds of time, which were added up."
		case other == SampleCount && weight.Unit == Nanoseconds, weight == SampleCount && other.Unit == Nanoseconds:
			weight, note = SampleCount, "Some of the merged profiles have no times, so all are weighed by their number of samples."
		default:
			return nil, "", fmt.Errorf("cannot merge a profile of %s (%s) with one of %s (%s)", weight.Name, weight.Unit, other.Name, other.Unit)
		}
	}
	types = []ValueType{weight}
	for _, t := range profiles[0].Meta.ValueTypes {
		if !lacking(t) && !slices.Contains(types, t) {
			types = append(types, t)
		}
	}
	// Without their column, such samples would pass for those of the weight.
	for _, p := range profiles {
		for _, t := range p.Meta.ValueTypes[1:] {
			if t.Apart() && !slices.Contains(types, t) {
				types = append(types, t)
			}
		}
	}
	if counted && !slices.Contains(types, SampleCount) {
		types = append(types, SampleCount)
	}
	return types, note, nil
}

type merger struct {
	*Builder
	// busyUntil is the time of each thread's last sample.
	busyUntil map[ThreadID]time.Duration
}

// reserve sizes the large tables once, since growing them takes as long as filling them.
func (m *merger) reserve(profiles []*Profile) {
	var stacks, samples int
	for _, p := range profiles {
		stacks, samples = stacks+len(p.Stacks), samples+p.Samples.Len()
	}
	m.Grow(stacks)
	m.Samples.Grow(samples)
}

func (m *merger) add(p *Profile, offset time.Duration) {
	rows := m.addTables(p)
	threads := m.addThreads(p, offset)
	from, to := &p.Samples, &m.Samples
	for i := range from.Len() {
		to.Time = append(to.Time, from.Time[i]+offset)
		to.Thread = append(to.Thread, threads[from.Thread[i]])
		to.Stack = append(to.Stack, rows.Stack(from.Stack[i]))
		to.Attrs = append(to.Attrs, rows.AttrSet(from.Attrs[i]))
	}
	for i, t := range m.Meta.ValueTypes {
		switch {
		case slices.Contains(p.Meta.ValueTypes, t):
			to.Values[i] = append(to.Values[i], p.Column(t)...)
		case t == SampleCount:
			to.Values[i] = append(to.Values[i], slices.Repeat([]int64{1}, from.Len())...)
		case i > 0:
			to.Values[i] = append(to.Values[i], make([]int64, from.Len())...)
		default:
			to.Values[i] = append(to.Values[i], from.Values[0]...)
		}
	}
	for _, marker := range p.Markers {
		marker.Time, marker.Thread, marker.Stack = marker.Time+offset, threads[marker.Thread], rows.Stack(marker.Stack)
		m.AddMarker(marker)
	}
	for _, note := range p.Notes {
		m.Note(note)
	}
	m.Meta.Duration = max(m.Meta.Duration, p.Meta.Duration+offset)
}

// addTables copies all rows but threads, used or not, in their order.
func (m *merger) addTables(p *Profile) *Copier {
	rows := m.CopierFrom(p)
	// Scripts that one profile keeps apart stay apart, though their rows look alike.
	taken := map[SourceID]int{}
	rows.AddSource = func(s Source) SourceID {
		first := m.Source(s)
		taken[first]++
		return m.Lookalike(first, taken[first]-1)
	}
	copyAll(len(p.Sources), rows.Source)
	copyAll(len(p.Mappings), rows.Mapping)
	copyAll(len(p.Functions), rows.Function)
	copyAll(len(p.Frames), rows.Frame)
	copyAll(len(p.Stacks), rows.Stack)
	copyAll(len(p.AttrSets), rows.AttrSet)
	return rows
}

func copyAll[ID ~uint32](rows int, copyRow func(ID) ID) {
	for id := range rows {
		copyRow(ID(id))
	}
}

// addThreads continues a known thread, unless both were sampled at the same
// time: then they only look alike, and one row would be out of time order.
func (m *merger) addThreads(p *Profile, offset time.Duration) []ThreadID {
	first, last := make([]time.Duration, len(p.Threads)), make([]time.Duration, len(p.Threads))
	sampled := make([]bool, len(p.Threads))
	for i, t := range p.Samples.Thread {
		if last[t] = p.Samples.Time[i] + offset; !sampled[t] {
			first[t], sampled[t] = last[t], true
		}
	}
	ids := make([]ThreadID, len(p.Threads))
	for i, thread := range p.Threads {
		ids[i] = m.Thread(thread)
		if !sampled[i] {
			continue
		}
		if until, ok := m.busyUntil[ids[i]]; ok && first[i] < until {
			ids[i] = ThreadID(len(m.Threads))
			m.Threads = append(m.Threads, thread)
		}
		m.busyUntil[ids[i]] = last[i]
	}
	return ids
}
