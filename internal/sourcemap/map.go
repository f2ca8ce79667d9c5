// Package sourcemap gives frames the files, lines and names that their code had
// before it was compiled or bundled, and finds the package that each file belongs to.
package sourcemap

import (
	"sort"
	"unsafe"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/klauspost/compress/s2"

	"github.com/jsprof/jsprof/internal/text/jstext"
)

// Position is a line and a column in UTF-16 units, both from 0.
type Position = jstext.Position

// File is one of a map's sources.
type File struct {
	// URL includes the sourceRoot, and is relative to the map. It is empty if the map gives none.
	URL     string
	Ignored bool
	// packed is a compressed JSON string. Most of a large map is text that no sample ever needs.
	packed []byte
}

// Content returns the text that the map holds for the file, if any.
func (f *File) Content() string {
	quoted, _ := s2.Decode(nil, f.packed)
	// The string was checked when it was read; invalid UTF-8 is replaced.
	text, _ := jsontext.AppendUnquote(make([]byte, 0, len(quoted)), quoted)
	return unsafe.String(unsafe.SliceData(text), len(text)) // nothing else holds the bytes
}

// Mapping ties a position in generated code to one in a file.
type Mapping struct {
	Generated, Original Position
	// File is nil for generated code that has no original.
	File *File
	Name string
}

// Map is a source map as ECMA-426 defines it, with the range mappings that are proposed for it.
type Map struct {
	Files   []*File
	DebugID string

	// functionOffsets are the addresses at which the functions of Hermes bytecode start, in order.
	functionOffsets []int32

	names    []string
	mappings mappings
	// sections is set in place of the fields above for an index map.
	sections []section
	// size is about how much memory the map takes.
	size int
}

type section struct {
	offset Position
	*Map
}

// shift turns a position in the section into one in the whole.
func (s section) shift(p Position) Position {
	if p.Line == 0 {
		p.Column += s.offset.Column
	}
	p.Line += s.offset.Line
	return p
}

func (s section) isEmpty() bool { return s.sections == nil && len(s.mappings.checkpoints) == 0 }

func (m *Map) sectionAt(at Position) (section, bool) {
	i := sort.Search(len(m.sections), func(i int) bool { return m.sections[i].offset.Compare(at) > 0 })
	if i == 0 {
		return section{}, false
	}
	return m.sections[i-1], true
}

// Find returns the mapping that covers a generated position.
func (m *Map) Find(at Position) (found Mapping, ok bool) {
	if m.sections != nil {
		s, inSection := m.sectionAt(at)
		if !inSection {
			return Mapping{}, false
		}
		if at.Line -= s.offset.Line; at.Line == 0 {
			at.Column -= s.offset.Column
		}
		found, ok = s.Find(at)
		found.Generated = s.shift(found.Generated)
		return found, ok
	}
	s, ok := m.mappings.find(at)
	if !ok {
		return Mapping{}, false
	}
	found = Mapping{Generated: s.generated, Original: s.original}
	if s.fields > 1 {
		found.File = m.Files[s.file]
	}
	if s.fields == 5 {
		found.Name = m.names[s.name]
	}
	return found, found.File != nil
}

// runs returns the generated positions of up to count stretches of mappings, spread evenly up to the last.
func (m *Map) runs(count int) (runs [][]Position) {
	if m.sections == nil {
		return m.mappings.runs(count)
	}
	for _, i := range spread(len(m.sections), count) {
		for _, run := range m.sections[i].runs(max(count/len(m.sections), 1)) {
			for j := range run {
				run[j] = m.sections[i].shift(run[j])
			}
			runs = append(runs, run)
		}
	}
	return runs
}

// spread picks up to count of the numbers below n, among them the last.
func spread(n, count int) (picks []int) {
	count = min(count, n)
	for i := 1; i <= count; i++ {
		picks = append(picks, i*n/count-1)
	}
	return picks
}
