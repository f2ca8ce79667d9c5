package locations

import (
	"slices"
	"strings"

	"github.com/jsprof/jsprof/format/internal/wire"
	"github.com/jsprof/jsprof/profile"
)

// Exporter fills Tables with just the rows that the stacks given to it need.
type Exporter struct {
	Tables
	profile    *profile.Profile
	withDetail bool

	strings   map[string]uint64
	mappings  map[Mapping]uint64
	functions map[Function]uint64
	// A chain is a frame and those that it is inlined into. It becomes a
	// location only if a stack ends at it or calls from it.
	chains   []chain
	chainIDs map[chainKey]profile.FrameID
	keys     []chainKey        // by frame, without outer
	alone    []profile.FrameID // by frame, its chain when it is inlined into nothing
	// paths interns stacks of chains.
	paths   *profile.Builder
	pathOf  []profile.StackID
	pending []profile.StackID
	// lists holds every packed list so far, and listOf the range of each path in it. A caller's list ends its callee's.
	lists  wire.Message
	listOf []extent
}

type extent struct{ from, to int }

type chainKey struct {
	outer            profile.FrameID
	line             Line
	mapping, address uint64
	detail           Detail
}

type chain struct {
	chainKey
	location uint64
	length   int
}

// maxInlined keeps the tables linear in size, whatever the profile claims.
const maxInlined = 64

// NewExporter starts empty tables. Without detail, frames that differ only in tier or category are one.
func NewExporter(p *profile.Profile, withDetail bool) *Exporter {
	return &Exporter{
		Tables:  Tables{make([]string, 1), make([]Mapping, 1), make([]Function, 1), make([]Location, 1)},
		profile: p, withDetail: withDetail,
		strings:   map[string]uint64{"": 0},
		mappings:  map[Mapping]uint64{},
		functions: map[Function]uint64{},
		chains:    make([]chain, 1),
		chainIDs:  map[chainKey]profile.FrameID{},
		keys:      make([]chainKey, len(p.Frames)),
		alone:     make([]profile.FrameID, len(p.Frames)),
		paths:     profile.NewBuilder(profile.Meta{}),
		pathOf:    make([]profile.StackID, len(p.Stacks)),
	}
}

// Intern returns the index of row in table, adding it if it is new.
func Intern[R comparable](index map[R]uint64, table *[]R, row R) uint64 {
	id, ok := index[row]
	if !ok {
		id = uint64(len(*table))
		index[row], *table = id, append(*table, row)
	}
	return id
}

// String returns the index of a string. Protobuf allows only valid UTF-8.
func (e *Exporter) String(s string) uint64 {
	return Intern(e.strings, &e.Strings, strings.ToValidUTF8(s, "\uFFFD"))
}

// Context is where a sample was taken, apart from its stack.
type Context struct {
	Thread profile.ThreadID
	Attrs  profile.AttrSetID
}

// Record is what samples must share to be written as one.
type Record struct {
	// Path is equal for stacks with the same locations.
	Path profile.StackID
	Context
}

// Records groups the profile's samples, and returns the index of each sample's record.
func (e *Exporter) Records() (records []Record, recordOf []uint32) {
	s := &e.profile.Samples
	recordOf = make([]uint32, s.Len())
	// Most paths occur in one context, so only their later ones need the map.
	firstOf, others := make([]uint32, len(e.profile.Stacks)), map[Record]uint64{}
	// lastOf holds one more than the record of each stack's latest sample.
	lastOf := make([]uint32, len(e.profile.Stacks))
	records = make([]Record, 0, min(len(e.profile.Stacks), s.Len()))
	e.paths.Grow(len(e.profile.Stacks))
	for i, stack := range s.Stack {
		context := Context{Thread: s.Thread[i], Attrs: s.Attrs[i]}
		if last := lastOf[stack]; last != 0 && records[last-1].Context == context {
			recordOf[i] = last - 1
			continue
		}
		r := Record{Path: e.path(stack), Context: context}
		first := &firstOf[r.Path]
		if *first == 0 {
			records = append(records, r)
			*first = uint32(len(records))
		}
		if recordOf[i] = *first - 1; records[*first-1] != r {
			recordOf[i] = uint32(Intern(others, &records, r))
		}
		lastOf[stack] = recordOf[i] + 1
	}
	return records, recordOf
}

func (e *Exporter) path(stack profile.StackID) profile.StackID {
	e.pending = e.pending[:0]
	for ; stack != 0 && e.pathOf[stack] == 0; stack = e.profile.Stacks[stack].Parent {
		e.pending = append(e.pending, stack)
	}
	path := e.pathOf[stack]
	for _, stack := range slices.Backward(e.pending) {
		path = e.extend(path, e.profile.Stacks[stack].Frame)
		e.pathOf[stack] = path
	}
	return path
}

func (e *Exporter) extend(path profile.StackID, frame profile.FrameID) profile.StackID {
	inlined := e.profile.Frames[frame].Flags&profile.Inlined != 0
	if !inlined && e.alone[frame] != 0 {
		return e.paths.Stack(path, e.alone[frame])
	}
	known := &e.keys[frame]
	if known.line.Function == 0 {
		*known = e.describe(&e.profile.Frames[frame])
	}
	key := *known
	if top := e.paths.Stacks[path]; inlined {
		if outer := &e.chains[top.Frame]; outer.mapping == key.mapping && outer.length < maxInlined {
			key.outer, path = top.Frame, top.Parent
		}
	}
	id, ok := e.chainIDs[key]
	if !ok {
		id = profile.FrameID(len(e.chains))
		e.chainIDs[key], e.chains = id, append(e.chains, chain{chainKey: key, length: e.chains[key.outer].length + 1})
	}
	if !inlined {
		e.alone[frame] = id
	}
	return e.paths.Stack(path, id)
}

func (e *Exporter) describe(frame *profile.Frame) chainKey {
	p := e.profile
	f := &p.Functions[frame.Function]
	file, binary := p.File(f), profile.Mapping{Path: standIn(f.Kind)}
	if f.Kind == profile.KindNative && f.Mapping != 0 {
		file, binary = p.Sources[f.Source].URL, p.Mappings[f.Mapping]
	} else if f.Internal {
		binary.Path = engineMapping
	}
	name := f.Name
	if name == "" {
		name = profile.NameUnknown
	}
	function := Intern(e.functions, &e.Functions, Function{e.String(name), e.String(file), uint64(max(f.Line, 0))})
	key := chainKey{
		line:    Line{function, uint64(max(frame.Line, 0)), uint64(max(frame.Column, 0))},
		mapping: Intern(e.mappings, &e.Mappings, Mapping{File: e.String(binary.Path), BuildID: e.String(binary.BuildID)}),
		address: frame.Address,
	}
	if e.withDetail {
		key.detail = Detail{f.Kind, frame.Tier, frame.Category}
	}
	return key
}

// Path returns the indexes of a path's locations, innermost first, as a packed list.
// It copies the frames that an earlier list has, instead of walking them.
func (e *Exporter) Path(path profile.StackID) []byte {
	if e.listOf == nil {
		const usualList = 64
		e.listOf, e.lists = make([]extent, len(e.paths.Stacks)), make(wire.Message, 0, usualList*len(e.paths.Stacks))
	}
	e.pending = e.pending[:0]
	from := len(e.lists)
	for ; path != 0 && e.listOf[path].to == 0; path = e.paths.Stacks[path].Parent {
		e.pending, e.listOf[path].from = append(e.pending, path), len(e.lists)
		c := &e.chains[e.paths.Stacks[path].Frame]
		if c.location == 0 {
			lines := append(make([]Line, 0, c.length), c.line)
			for outer := c.outer; outer != 0; outer = e.chains[outer].outer {
				lines = append(lines, e.chains[outer].line)
			}
			c.location = uint64(len(e.Locations))
			e.Locations = append(e.Locations, Location{c.mapping, c.address, lines, c.detail})
		}
		e.lists.Varint(c.location)
	}
	known := e.lists[e.listOf[path].from:e.listOf[path].to]
	if len(e.pending) == 0 {
		return known
	}
	e.lists = append(e.lists, known...)
	for _, path := range e.pending {
		e.listOf[path].to = len(e.lists)
	}
	return e.lists[from:]
}
