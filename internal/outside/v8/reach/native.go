package reach

import (
	"slices"

	"github.com/jsprof/jsprof/internal/heap/graph"
	"github.com/jsprof/jsprof/internal/outside/target"
	"github.com/jsprof/jsprof/internal/outside/v8/heap"
	"github.com/jsprof/jsprof/internal/outside/v8/spaces"
)

// isListed reports whether Node's own snapshots have the C++ half of an object. They lack those of HTTP parsers.
func (t *tracer) isListed(v heap.Value) bool {
	s, _ := t.open(v)
	return s == nil || !s.isParser
}

// addNativeHalves gives each object that wraps one of Node's C++ objects the bytes of that, such as a socket's.
func (t *tracer) addNativeHalves(memory target.Memory, handles []spaces.Handle) {
	const mostFields = 4
	for _, h := range handles {
		cell := t.cellOf(h.Value)
		if cell == nil || *cell == 0 {
			continue
		}
		s, b := t.open(h.Value)
		if s == nil || s.body != objectBody || s.Type == spaces.PlainObject || s.isParser {
			continue
		}
		for at := uint64(objectFields); at < objectFields+8*mostFields; at += 8 {
			if size := sizeOfHolder(memory, uint64(field(b, at)), h.Address); size > 0 {
				t.referLate(*cell, t.enqueue(externalMark|size), graph.Unnamed)
				break
			}
		}
	}
	t.drain()
}

// sizeOfHolder returns the size of a C++ object that begins with a handle, as node::BaseObject does, or zero.
// The size is in the word before it, if it came from glibc's malloc (malloc/malloc.c).
func sizeOfHolder(memory target.Memory, address, handle uint64) uint64 {
	const alignment, flags, previousInUse, smallest, largest = 16, 7, 1, 32, 64 << 10
	var head [8 * 6]byte
	if address%alignment != 0 || uint32(address) == 0 || memory.ReadAt(head[:], address-8) < len(head) {
		return 0
	}
	size, holds := le.Uint64(head[:])&^flags, false
	for word := range slices.Chunk(head[8:], 8) {
		holds = holds || le.Uint64(word) == handle
	}
	if !holds || size%alignment != 0 || size < smallest || size > largest || memory.ReadAt(head[:8], address-8+size) < 8 || head[0]&previousInUse == 0 {
		return 0
	}
	return size - 8
}
