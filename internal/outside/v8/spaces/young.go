package spaces

import (
	"slices"

	"github.com/jsprof/jsprof/internal/outside/v8/heap"
)

// YoungSpace reads the young pages of a thread that is filling them.
type YoungSpace struct {
	*Isolate
	// pages has each under its set of active system pages, which is all that the allocator is seen to name it by.
	pages   map[uint64]Range
	misses  int
	buffer  []byte
	objects *heap.Heap
}

// header reads the header of a page from where it lies, and returns the part of the page that holds objects.
func (y *YoungSpace) header(at uint64) (words []uint64, area Range, ok bool) {
	const afterNext = 6
	count := int(y.pageNext/8) + afterNext
	if words = readWords(y.memory, at, count); len(words) < count || words[y.pageHeap/8] != y.heap {
		return nil, Range{}, false
	}
	area = Range{Start: words[y.pageStart/8], End: words[y.pageEnd/8]}
	return words, area, isNative(area.Start) && area.End > area.Start && area.End-area.Start < ChunkSize
}

// NextYoungPage returns the part that holds objects of the page that is filled after the one with an address, or zeros.
func (y *YoungSpace) NextYoungPage(address uint64) (start, end uint64) {
	at := (address - 1) &^ (ChunkSize - 1)
	if !y.inlineHeader {
		at = y.word(at + 8)
	}
	if _, area, ok := y.header(y.word(at + y.pageNext)); ok {
		return area.Start, area.End
	}
	return 0, 0
}

// find returns a page by its set of active system pages. Only the half of the space that is being filled has a list.
func (y *YoungSpace) find(set uint64) (Range, bool) {
	const often, mostPages = 8, 1 << 14
	if page, known := y.pages[set]; known {
		return page, true
	}
	if y.misses++; y.misses%often != 1 {
		return Range{}, false
	}
	if y.pages == nil || len(y.pages) > mostPages {
		y.pages = map[uint64]Range{}
	}
	// The set is the last field of the header.
	field := y.pageNext/8 + 4
	if y.inlineHeader {
		field++
	}
	// A list in which each page points back to the one before has no loop.
	for at, previous := y.word(y.spaces[Young]+y.firstYoungPage), uint64(0); len(y.pages) <= mostPages; {
		words, area, ok := y.header(at)
		if !ok || words[y.pageNext/8+1] != previous {
			break
		}
		y.pages[words[field]], at, previous = area, words[y.pageNext/8], at
	}
	page, known := y.pages[set]
	return page, known
}

// Filled returns how far into a page objects reached when it was last left. V8 puts fillers into the rest.
func (y *YoungSpace) Filled(set uint64) (offset uint64, known bool) {
	page, known := y.find(set)
	if top := y.YoungTop(); !known || top >= page.Start && top <= page.End {
		return 0, false
	}
	if y.buffer == nil {
		y.buffer = make([]byte, ChunkSize)
	}
	b := y.buffer[:page.End-page.Start]
	if y.memory.ReadAt(b, page.Start) < len(b) {
		delete(y.pages, set)
		return 0, false
	}
	if y.objects == nil {
		y.objects = y.Objects()
	}
	// One filler may lead to another, and hold stale ones. One at the very start says only that the page is not in use now.
	const mostFillers = 64
	rule, starts := y.sizes[y.Types.FreeSpace], []uint64{uint64(len(b))}
	for at := len(b) - 16; at > 0 && len(starts) < mostFillers; at -= 8 {
		size := uint64(le.Uint32(b[at+int(rule.at):])) * uint64(rule.unit)
		if end := uint64(at) + size; end >= starts[len(starts)-1] && slices.Contains(starts, end) &&
			y.objects.TypeOfMap(heap.Value(le.Uint64(b[at:]))) == y.Types.FreeSpace {
			starts = append(starts, uint64(at))
		}
	}
	return page.Start%ChunkSize + starts[len(starts)-1], true
}
