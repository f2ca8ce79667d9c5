package profile

import "slices"

// Copier copies rows from one profile to another, each when it is first asked for
// and together with the rows that it names. Its methods take an id in the first
// profile and return the id in the second.
type Copier struct {
	// From may be replaced by a profile that has the same tables, or longer ones.
	From *Profile
	// AddSource adds a script to the other profile. It may be replaced.
	AddSource func(Source) SourceID

	to *Builder
	// distinct is set if rows are added without looking for equal ones.
	distinct bool

	// By id in From; 0 until the row is copied.
	sources   []SourceID
	mappings  []MappingID
	functions []FunctionID
	frames    []FrameID
	stacks    []StackID
	threads   []ThreadID
	attrSets  []AttrSetID

	missing []StackID
}

// CopierFrom returns a copier into b, which shares the rows that b already has.
func (b *Builder) CopierFrom(from *Profile) *Copier {
	return &Copier{From: from, AddSource: b.Source, to: b}
}

// NewExcerpt returns an empty profile and a copier that fills it with some of the rows of
// another. It is faster than [Builder.CopierFrom], and keeps apart all that is apart there.
func NewExcerpt(from *Profile, meta Meta) (*Profile, *Copier) {
	b := NewBuilder(meta)
	return b.Profile, &Copier{From: from, AddSource: b.DistinctSource, to: b, distinct: true}
}

// Source copies a script.
func (c *Copier) Source(id SourceID) SourceID {
	return copyOnce(id, &c.sources, c.From.Sources, c.AddSource)
}

// Mapping copies a binary.
func (c *Copier) Mapping(id MappingID) MappingID {
	return copyOnce(id, &c.mappings, c.From.Mappings, c.to.Mapping)
}

// Function copies a function.
func (c *Copier) Function(id FunctionID) FunctionID {
	return copyOnce(id, &c.functions, c.From.Functions, func(f Function) FunctionID {
		f.Source, f.Mapping = c.Source(f.Source), c.Mapping(f.Mapping)
		if c.distinct {
			return appendRow[FunctionID](&c.to.Functions, f)
		}
		return c.to.Function(f)
	})
}

// Frame copies a frame.
func (c *Copier) Frame(id FrameID) FrameID {
	return copyOnce(id, &c.frames, c.From.Frames, func(f Frame) FrameID {
		f.Function = c.Function(f.Function)
		if c.distinct {
			return appendRow[FrameID](&c.to.Frames, f)
		}
		return c.to.Frame(f)
	})
}

// Thread copies a thread.
func (c *Copier) Thread(id ThreadID) ThreadID {
	return copyOnce(id, &c.threads, c.From.Threads, func(t Thread) ThreadID {
		if c.distinct {
			return appendRow[ThreadID](&c.to.Threads, t)
		}
		return c.to.Thread(t)
	})
}

// AttrSet copies a set of attributes.
func (c *Copier) AttrSet(id AttrSetID) AttrSetID {
	return copyOnce(id, &c.attrSets, c.From.AttrSets, func(set []Attr) AttrSetID { return c.to.AttrSet(set...) })
}

// Stack copies a stack and its callers.
func (c *Copier) Stack(id StackID) StackID {
	from := c.From.Stacks
	cover(&c.stacks, len(from))
	c.missing = c.missing[:0]
	for s := id; s != 0 && c.stacks[s] == 0; s = from[s].Parent {
		c.missing = append(c.missing, s)
	}
	for _, s := range slices.Backward(c.missing) {
		parent, frame := c.stacks[from[s].Parent], c.Frame(from[s].Frame)
		if c.distinct {
			c.stacks[s] = c.to.DistinctStack(parent, frame)
		} else {
			c.stacks[s] = c.to.Stack(parent, frame)
		}
	}
	return c.stacks[id]
}

// Marker returns m with its thread and stack copied. It does not add m.
func (c *Copier) Marker(m Marker) Marker {
	m.Thread, m.Stack = c.Thread(m.Thread), c.Stack(m.Stack)
	return m
}

func copyOnce[ID ~uint32, R any](id ID, copied *[]ID, from []R, add func(R) ID) ID {
	cover(copied, len(from))
	if id != 0 && (*copied)[id] == 0 {
		(*copied)[id] = add(from[id])
	}
	return (*copied)[id]
}

func cover[ID any](ids *[]ID, rows int) {
	if rows > len(*ids) {
		*ids = append(*ids, make([]ID, rows-len(*ids))...)
	}
}

func appendRow[ID ~uint32, R any](table *[]R, row R) ID {
	*table = append(*table, row)
	return ID(len(*table) - 1)
}
