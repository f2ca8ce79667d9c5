// Package image is a process's memory at one moment: a copy of a part of it, or a core file.
package image

import (
	"cmp"
	"slices"
	"sort"

	"github.com/jsprof/jsprof/internal/outside/target"
)

// Segment is the content of a range of addresses.
type Segment struct {
	Start uint64
	Bytes []byte
}

// Image implements [target.Memory].
type Image struct {
	// Rest, if set, is asked for what no segment has.
	Rest     target.Memory
	segments []Segment
}

// Add adds segments, which must overlap no other.
func (m *Image) Add(segments ...Segment) {
	m.segments = append(m.segments, segments...)
	slices.SortFunc(m.segments, func(a, b Segment) int { return cmp.Compare(a.Start, b.Start) })
}

// From returns the bytes from an address to the end of its segment, without copying them.
func (m *Image) From(at uint64) []byte {
	n := sort.Search(len(m.segments), func(n int) bool { return m.segments[n].Start > at }) - 1
	if n < 0 || at-m.segments[n].Start >= uint64(len(m.segments[n].Bytes)) {
		return nil
	}
	return m.segments[n].Bytes[at-m.segments[n].Start:]
}

// ReadAt implements [target.Memory].
func (m *Image) ReadAt(p []byte, at uint64) (done int) {
	for done < len(p) {
		n := copy(p[done:], m.From(at+uint64(done)))
		if n == 0 && m.Rest != nil {
			return done + m.Rest.ReadAt(p[done:], at+uint64(done))
		}
		if n == 0 {
			break
		}
		done += n
	}
	return done
}
