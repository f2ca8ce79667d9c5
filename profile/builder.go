package profile

import (
	"encoding/binary"
	"hash/maphash"
	"slices"
	"time"
)

// Builder appends rows to a profile and returns the same id for equal rows.
// It is not safe for concurrent use.
type Builder struct {
	// Profile is the result so far.
	*Profile

	sources    map[sourceKey]SourceID
	lookalikes map[SourceID][]SourceID
	mappings   map[Mapping]MappingID
	functions  map[Function]FunctionID
	frames     map[Frame]FrameID
	stacks     stackIndex
	threads    map[Thread]ThreadID
	attrSets   map[string]AttrSetID
	notes      map[string]bool
	seed       maphash.Seed
}

// sourceKey holds a hash in place of the text, so a writer can let go of text that it has saved.
type sourceKey struct {
	source Source
	text   uint64
}

// NewBuilder starts an empty profile.
func NewBuilder(meta Meta) *Builder {
	return &Builder{
		Profile: &Profile{
			Meta:      meta,
			Sources:   make([]Source, 1),
			Mappings:  make([]Mapping, 1),
			Functions: make([]Function, 1),
			Frames:    make([]Frame, 1),
			Stacks:    make([]Stack, 1),
			Threads:   make([]Thread, 1),
			AttrSets:  make([][]Attr, 1),
			Samples:   Samples{Values: make([][]int64, len(meta.ValueTypes))},
		},
		sources:    map[sourceKey]SourceID{{}: 0},
		lookalikes: map[SourceID][]SourceID{},
		mappings:   map[Mapping]MappingID{{}: 0},
		functions:  map[Function]FunctionID{{}: 0},
		frames:     map[Frame]FrameID{{}: 0},
		threads:    map[Thread]ThreadID{{}: 0},
		attrSets:   map[string]AttrSetID{"": 0},
		notes:      map[string]bool{},
		seed:       maphash.MakeSeed(),
	}
}

func intern[K comparable, R any, ID ~uint32](index map[K]ID, table *[]R, key K, row R) ID {
	id, ok := index[key]
	if !ok {
		id = ID(len(*table))
		index[key] = id
		*table = append(*table, row)
	}
	return id
}

// Source returns the id of a script. Equal scripts, as when many processes load
// one file, share it.
func (b *Builder) Source(s Source) SourceID {
	key := sourceKey{source: s}
	if s.Text != "" {
		key.source.Text, key.text = "", maphash.String(b.seed, s.Text)
	}
	return intern(b.sources, &b.Sources, key, s)
}

// DistinctSource adds a script that is known to differ from all others, though
// its text is not at hand to show it.
func (b *Builder) DistinctSource(s Source) SourceID {
	b.Sources = append(b.Sources, s)
	return SourceID(len(b.Sources) - 1)
}

// Lookalike returns the nth, from 0, of the distinct scripts whose rows equal that
// of first. Callers that each keep such scripts apart can so share them.
func (b *Builder) Lookalike(first SourceID, n int) SourceID {
	if b.lookalikes[first] == nil && first != 0 {
		b.lookalikes[first] = []SourceID{first}
	}
	for len(b.lookalikes[first]) <= n {
		b.lookalikes[first] = append(b.lookalikes[first], b.DistinctSource(b.Sources[first]))
	}
	return b.lookalikes[first][n]
}

// Mapping returns the id of a binary.
func (b *Builder) Mapping(m Mapping) MappingID { return intern(b.mappings, &b.Mappings, m, m) }

// Function returns the id of a function.
func (b *Builder) Function(f Function) FunctionID { return intern(b.functions, &b.Functions, f, f) }

// Frame returns the id of a frame.
func (b *Builder) Frame(f Frame) FrameID { return intern(b.frames, &b.Frames, f, f) }

// Thread returns the id of a thread.
func (b *Builder) Thread(t Thread) ThreadID { return intern(b.threads, &b.Threads, t, t) }

// Stack returns the id of the stack in which parent calls frame.
func (b *Builder) Stack(parent StackID, frame FrameID) StackID {
	return b.stacks.intern(&b.Stacks, Stack{Frame: frame, Parent: parent})
}

// DistinctStack adds a stack without looking for an equal one, which is several
// times as fast, for a caller that reads a tree and so has few if any.
func (b *Builder) DistinctStack(parent StackID, frame FrameID) StackID {
	b.Stacks = append(b.Stacks, Stack{Frame: frame, Parent: parent})
	return StackID(len(b.Stacks) - 1)
}

// Grow makes room for n more stacks, for a caller that knows how many are coming.
func (b *Builder) Grow(n int) {
	b.Stacks = slices.Grow(b.Stacks, n)
	b.stacks.reserve(b.Stacks, n/2)
}

// AttrSet returns the id of a set of attributes, in the order given.
func (b *Builder) AttrSet(attrs ...Attr) AttrSetID {
	key := make([]byte, 0, 128)
	for _, a := range attrs {
		key = append(binary.AppendUvarint(key, uint64(len(a.Key))), a.Key...)
		key = append(binary.AppendUvarint(key, uint64(len(a.Value))), a.Value...)
	}
	if id, ok := b.attrSets[string(key)]; ok {
		return id
	}
	return intern(b.attrSets, &b.AttrSets, string(key), slices.Clone(attrs))
}

// Label returns a frame that has a name and no code, such as [NameTruncated].
func (b *Builder) Label(name string, category Category) FrameID {
	kind := KindLabel
	switch name {
	case NameUnknown:
		kind = KindUnknown
	case NameKernel:
		kind = KindKernel
	}
	return b.Frame(Frame{Function: b.Function(Function{Name: name, Kind: kind}), Category: category})
}

// Sample is one row of [Samples], without its values.
type Sample struct {
	Time   time.Duration
	Thread ThreadID
	Stack  StackID
	Attrs  AttrSetID
}

// AddSample appends a sample. It needs one value for each of Meta.ValueTypes.
func (b *Builder) AddSample(sample Sample, values ...int64) {
	s := &b.Samples
	s.Time = append(s.Time, sample.Time)
	s.Thread = append(s.Thread, sample.Thread)
	s.Stack = append(s.Stack, sample.Stack)
	s.Attrs = append(s.Attrs, sample.Attrs)
	for i := range s.Values {
		s.Values[i] = append(s.Values[i], values[i])
	}
	b.Meta.Duration = max(b.Meta.Duration, sample.Time)
}

// AddMarker appends a marker.
func (b *Builder) AddMarker(m Marker) {
	b.Markers = append(b.Markers, m)
	b.Meta.Duration = max(b.Meta.Duration, m.Time+m.Duration)
}

// Note adds a sentence for the reader, unless it is already there.
func (b *Builder) Note(text string) {
	if !b.notes[text] {
		b.notes[text] = true
		b.Notes = append(b.Notes, text)
	}
}

// ClearEvents drops the samples and markers and keeps the tables, so that a
// recorder that has saved them stays small.
func (b *Builder) ClearEvents() {
	s := &b.Samples
	s.Time, s.Thread, s.Stack, s.Attrs = s.Time[:0], s.Thread[:0], s.Stack[:0], s.Attrs[:0]
	for i := range s.Values {
		s.Values[i] = s.Values[i][:0]
	}
	b.Markers = b.Markers[:0]
}
