package mozilla

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/jsprof/jsprof/format/internal/interchange"
	"github.com/jsprof/jsprof/internal/text/jsonscan"
	"github.com/jsprof/jsprof/profile"
)

// None stands for null, and for a cell that a table lacks.
const None = jsonscan.Null

// Column is a column of numbers that may be missing or short.
type Column []int64

// At returns a cell, or [None].
func (c Column) At(row int64) int64 {
	if row < 0 || row >= int64(len(c)) {
		return None
	}
	return c[row]
}

// Lookup returns a row of a table, and the zero value for a negative index.
func Lookup[T any](table []T, index int64, what string) (row T, err error) {
	if index >= int64(len(table)) {
		return row, fmt.Errorf("%s, %d, is out of range: there are %d", what, index, len(table))
	}
	if index >= 0 {
		row = table[index]
	}
	return row, nil
}

// Optional is [Lookup] for what a profile can do without: a row that is not there is the zero value.
func Optional[T any](table []T, index int64) (row T) {
	if index >= 0 && index < int64(len(table)) {
		row = table[index]
	}
	return row
}

// Importer builds a profile from the tables of either format.
type Importer struct {
	*profile.Builder
	Scripts *interchange.Scripts
	// starts finds the functions that deoptimizations name. Column 0 stands for any, if only one starts on the line.
	starts     map[start]profile.FunctionID
	weightType string
	unsorted   bool
	origin     time.Duration
}

type start struct {
	url          string
	line, column int32
}

// NewImporter starts a profile.
func NewImporter(format string) *Importer {
	b := profile.NewBuilder(profile.Meta{Sampler: format, ValueTypes: []profile.ValueType{profile.WallTime}})
	return &Importer{Builder: b, Scripts: interchange.NewScripts(b), starts: map[start]profile.FunctionID{}, origin: math.MaxInt64}
}

// Code is a frame as either format describes it.
type Code struct {
	Function                  profile.Function
	Frame                     profile.Frame
	JS, RelevantForJS, Native bool
	// OwnKind is set in jsprof's exports.
	OwnKind string
	// Implementation is the tier, where the category does not tell it.
	Implementation        string
	Category, Subcategory int64
}

// WindowID reads an innerWindowID. For a worker that has no window, Firefox writes the largest uint64.
func WindowID(s *jsonscan.Scanner) int64 {
	if s.Null() {
		return None
	}
	if id := s.Float(); id >= 0 && id < 1<<53 {
		return int64(id)
	}
	return 0
}

// Realms numbers the windows of a table of frames. The one with the most frames
// is the main realm, 0, as is code that runs in none.
func Realms(meta *Meta, windows Column) map[int64]uint32 {
	frames := map[int64]int{}
	for _, window := range windows {
		if window > 0 {
			frames[window]++
		}
	}
	realms := map[int64]uint32{}
	for i, window := range slices.SortedFunc(maps.Keys(frames), func(a, b int64) int { return cmp.Or(frames[b]-frames[a], cmp.Compare(a, b)) }) {
		if realms[window] = uint32(i); meta.Own != nil {
			realms[window] = uint32(window)
		}
	}
	return realms
}

// FrameOf returns the frame that code describes, and 0 for the root that all stacks share.
func (im *Importer) FrameOf(meta *Meta, c *Code) profile.FrameID {
	function, frame, said := c.Function, c.Frame, meta.meaning(c.Category, c.Subcategory)
	switch {
	case c.OwnKind != "":
		kind, internal := strings.CutPrefix(c.OwnKind, internalKind)
		function.Kind, function.Internal = interchange.Named[profile.Kind](kind), internal
	case function.Name == interchange.RootName && !c.JS:
		return 0
	default:
		function.Kind = im.kindOf(c, said)
	}
	if function.Name == "" || function.Name == "(root scope)" || strings.HasPrefix(function.Name, "(root scope) ") {
		function.Name = profile.NameAnonymous
		if c.Function.Name != "" || function.Line == 0 && function.Source != 0 || function.Line == 1 && function.Column == 1 {
			function.Name = profile.NameProgram
		}
	}
	frame.Function, frame.Category, frame.Tier = im.Function(function), said.category, cmp.Or(said.tier, tierNamed(c.Implementation))
	if c.OwnKind == "" {
		if !c.JS && function.Kind != profile.KindWasm {
			frame.Tier = profile.TierNone
		} else if frame.Category == profile.CategoryOther {
			frame.Category = function.Kind.Category()
		}
	}
	if c.JS {
		im.noteStart(frame.Function)
	}
	return im.Frame(frame)
}

func (im *Importer) kindOf(c *Code, said meaning) profile.Kind {
	switch {
	case said.kind == profile.KindWasm && !c.JS:
		return profile.KindNative // a stub between JavaScript and Wasm
	case said.kind != profile.KindUnknown:
		return said.kind
	case c.JS && im.Sources[c.Function.Source].URL == "self-hosted":
		return profile.KindBuiltin
	case c.JS:
		return profile.KindJS
	case said.category == profile.CategoryKernel:
		return profile.KindKernel
	case c.RelevantForJS && said.category == profile.CategoryNative:
		return profile.KindHost
	case c.Native && !c.RelevantForJS, c.Function.Name == "js::RunScript":
		return profile.KindNative
	}
	return profile.KindLabel
}

// AddThread adds a thread's samples and markers. Their stacks and strings are
// indexes into the given tables, and offset is added to their times.
func (im *Importer) AddThread(meta *Meta, t *Thread, stacks []profile.StackID, texts []string, offset int64) error {
	id := interchange.NewThread(im.Builder, t.Thread)
	if err := im.addSamples(meta, &t.Samples, id, stacks, offset); err != nil {
		return fmt.Errorf("thread %q: %w", t.Name, err)
	}
	if err := im.addMarkers(meta, t, id, stacks, texts, offset); err != nil {
		return fmt.Errorf("thread %q: %w", t.Name, err)
	}
	return nil
}

// Finish returns the profile, whose root has the given meta.
func (im *Importer) Finish(meta *Meta) (*profile.Profile, error) {
	if im.weightType == weightInBytes {
		im.Meta.ValueTypes[0] = profile.ValueType{Name: "space", Unit: profile.Bytes}
	}
	for _, t := range im.Meta.ValueTypes[1:] {
		if t == profile.SampleCount {
			im.column(t, 1)
		} else {
			im.column(t, 0)
		}
	}
	if im.unsorted {
		im.Samples.SortByTime()
	}
	if meta.Own != nil || im.origin == math.MaxInt64 {
		im.origin = 0
	}
	// A thread's buffer of markers reaches further back than its samples.
	im.Markers = slices.DeleteFunc(im.Markers, func(m profile.Marker) bool { return m.Time+m.Duration < im.origin })
	interchange.Rebase(im.Profile, im.origin)
	interchange.SetStart(&im.Meta, meta.Start+int64(im.origin))
	im.Meta.Program = meta.Product
	meta.Own.Restore(im.Builder)
	return im.Profile, im.Validate()
}

// AddStacks adds a table of n stacks, each of which has a prefix and one of frames.
func (im *Importer) AddStacks(n int, prefixes, indexes Column, frames []profile.FrameID) ([]profile.StackID, error) {
	for i := range int64(n) {
		if frame := indexes.At(i); frame < 0 || frame >= int64(len(frames)) {
			return nil, fmt.Errorf("the frame of stack %d is out of range: there are %d", i, len(frames))
		}
	}
	return interchange.Stacks(im.Builder, n,
		func(i int) int {
			if prefix := prefixes.At(int64(i)); prefix != None {
				return int(prefix)
			}
			return interchange.Root
		},
		func(i int) profile.FrameID { return frames[indexes[i]] })
}
