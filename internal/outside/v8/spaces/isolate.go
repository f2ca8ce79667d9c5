// Package spaces finds V8's heaps in a process's memory, and reads their spaces, pages, objects and roots.
// It needs neither symbols nor registers. A heap is accepted only if its parts point back to one
// another just as a known version's do.
//
// The memory may change while it is read. Nothing then fails but the answer, which may miss or repeat
// objects: ask [Isolate.Collections] before and after, or stop the process.
package spaces

import (
	"cmp"
	"encoding/binary"
	"errors"
	"slices"
	"unsafe"

	"github.com/jsprof/jsprof/internal/outside/target"
	"github.com/jsprof/jsprof/internal/outside/v8/heap"
)

var le = binary.LittleEndian

// ErrUnknown means that there is no heap, or none whose layout is known.
var ErrUnknown = errors.New("no heap of Node.js 20, 22, 24 or 26 was found")

// Isolate is the heap of one thread: the main one's or a worker's. It is not safe for concurrent use.
type Isolate struct {
	*Layout
	Address uint64

	memory target.Memory
	heap   uint64
	spaces [kindCount]uint64
}

// Range is the addresses from Start up to End.
type Range struct{ Start, End uint64 }

// isolateSize is more than any isolate takes.
const isolateSize = 96 << 10

// Open returns the isolate at an address.
func Open(memory target.Memory, address uint64) (*Isolate, error) {
	words := readWords(memory, address, isolateSize/8)
	// The Heap has an array of its spaces, in which the read-only one is left out.
	for n := 1; n+2 < len(words); n++ {
		if words[n-1] != 0 || !isNative(words[n]) || !isNative(words[n+1]) || !isNative(words[n+2]) {
			continue
		}
		array, owner := address+8*uint64(n-1), word(memory, words[n]+spaceHeap)
		for _, layout := range layouts {
			if owner+layout.spaces != array || owner < address || word(memory, owner+layout.isolate) != address {
				continue
			}
			i := &Isolate{Layout: layout, Address: address, memory: memory, heap: owner}
			if i.adopt(words[n-1:]) && i.hasOwnTypes(words[:(owner-address)/8]) {
				return i, nil
			}
		}
	}
	return nil, ErrUnknown
}

// adopt takes the spaces from their array, and reports whether each knows its heap and its number.
func (i *Isolate) adopt(array []uint64) bool {
	for number, kind := range i.kinds {
		if kind == 0 {
			continue
		}
		if number >= len(array) || i.word(array[number]+spaceHeap) != i.heap || uint32(i.word(array[number]+spaceNumber)) != uint32(number) {
			return false
		}
		i.spaces[kind] = array[number]
	}
	first := i.word(i.spaces[Young] + i.firstYoungPage)
	const lastState = 5
	return (first == 0 && i.Node >= 26 || i.word(first+i.pageHeap) == i.heap) && uint32(i.word(i.heap+i.gcState)) <= lastState
}

// hasOwnTypes looks among the roots for maps of this version's types.
func (i *Isolate) hasOwnTypes(roots []uint64) bool {
	objects := i.Objects()
	missing := []heap.Type{i.Types.FreeSpace, i.Types.ScopeInfo, i.Types.Shared, i.Types.WeakCell}
	// The table of roots follows a few hundred bytes of other fields.
	for _, root := range roots[:min(len(roots), 2048)] {
		t := objects.TypeOfMap(heap.Value(root))
		missing = slices.DeleteFunc(missing, func(wanted heap.Type) bool { return wanted == t })
		if len(missing) == 0 {
			return true
		}
	}
	return false
}

// Find returns every isolate that has a page in the ranges, which should be a process's writable
// memory that no file backs. The main thread's comes first.
func Find(memory target.Memory, ranges []Range) ([]*Isolate, error) {
	var found []*Isolate
	tried := map[uint64]bool{}
	try := func(owner uint64) {
		if !isNative(owner) || tried[owner] {
			return
		}
		tried[owner] = true
		// A Heap points to the isolate that it is a part of.
		for _, layout := range layouts {
			address := word(memory, owner+layout.isolate)
			if address >= owner || owner-address >= isolateSize || !isNative(address) {
				continue
			}
			if i, err := Open(memory, address); err == nil && i.heap == owner {
				found = append(found, i)
				return
			}
		}
	}
	for _, r := range ranges {
		for chunk := (r.Start + ChunkSize - 1) &^ (ChunkSize - 1); chunk >= r.Start && chunk < r.End; chunk += ChunkSize {
			try(ownerOf(memory, chunk))
		}
	}
	if len(found) == 0 {
		return nil, ErrUnknown
	}
	// The main thread's stack lies above all others.
	const stackLimit = 16
	slices.SortFunc(found, func(a, b *Isolate) int {
		return cmp.Compare(b.word(b.Address+stackLimit), a.word(a.Address+stackLimit))
	})
	return found, nil
}

// ownerOf returns the Heap that a chunk would belong to, if it looks like a page of any version.
func ownerOf(memory target.Memory, chunk uint64) uint64 {
	const headerWords = 10
	inline := readWords(memory, chunk, headerWords)
	if len(inline) < headerWords {
		return 0
	}
	var apart []uint64
	if isNative(inline[1]) {
		apart = readWords(memory, inline[1], headerWords)
	}
	for _, l := range layouts {
		header := apart
		if l.inlineHeader {
			header = inline
		}
		if len(header) == headerWords && header[l.pageStart/8]&^(ChunkSize-1) == chunk && header[l.pageEnd/8] > header[l.pageStart/8] {
			return header[l.pageHeap/8]
		}
	}
	return 0
}

// Objects returns a new reader of this isolate's objects.
func (i *Isolate) Objects() *heap.Heap {
	cache := &target.Cache{}
	cache.Reset(i.memory)
	return heap.New(i.Heap(), cache)
}

// Alive reports whether the isolate is still there. A worker's goes when the worker ends.
func (i *Isolate) Alive() bool {
	const oldSpace = 2
	return i.word(i.heap+i.Layout.spaces+8*oldSpace) == i.spaces[Old] && i.word(i.spaces[Old]+spaceHeap) == i.heap
}

// Collections is where a heap stands among its collections.
type Collections struct {
	// Major counts the collections of the whole heap, and All those of the young objects too.
	Major, All uint32
	// Running is set while objects may be moving, or the heap is being torn down.
	Running bool
}

// Collections reads the heap's state at this moment, with one read.
func (i *Isolate) Collections() Collections {
	var state [countsAfterState + 8]byte
	i.memory.ReadAt(state[:], i.heap+i.gcState)
	return Collections{Running: le.Uint32(state[:]) != 0, Major: le.Uint32(state[countsAfterState:]), All: le.Uint32(state[countsAfterState+4:])}
}

// IsCompacting reports whether a heap is in a major collection, given the address of its count of those.
func IsCompacting(memory *target.Cache, count uint64) bool {
	const markCompact = 2 // Heap::HeapState
	return memory.Uint32(count-countsAfterState) == markCompact
}

// isNative reports whether a word could point to a C++ object.
func isNative(w uint64) bool { return w%8 == 0 && w >= 1<<16 && w < 1<<56 }

func (i *Isolate) word(at uint64) uint64 { return word(i.memory, at) }

// word returns zero for what cannot be read.
func word(memory target.Memory, at uint64) uint64 {
	var b [8]byte
	if memory.ReadAt(b[:], at) < len(b) {
		return 0
	}
	return le.Uint64(b[:])
}

// readWords returns as many of count words as can be read.
func readWords(memory target.Memory, at uint64, count int) []uint64 {
	words := make([]uint64, count)
	words = words[:memory.ReadAt(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(words))), 8*count), at)/8]
	return words
}
