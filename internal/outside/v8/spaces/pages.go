package spaces

import (
	"errors"
	"slices"
)

// Kind is a kind of space.
type Kind uint8

// The spaces of an isolate. Node.js 20 has no trusted ones, which hold bytecode and the like.
const (
	Young Kind = 1 + iota
	Old
	Code
	Trusted
	YoungLarge
	Large
	CodeLarge
	TrustedLarge
	kindCount
)

// String returns the name that Node's v8.getHeapSpaceStatistics gives the space.
func (k Kind) String() string {
	return [kindCount]string{
		Young: "new_space", Old: "old_space", Code: "code_space", Trusted: "trusted_space", YoungLarge: "new_large_object_space",
		Large: "large_object_space", CodeLarge: "code_large_object_space", TrustedLarge: "trusted_large_object_space",
	}[k]
}

// IsLarge reports whether each of the space's pages is one object.
func (k Kind) IsLarge() bool { return k >= YoungLarge }

// Space is the size of a space in bytes. Used includes garbage that has not been collected.
type Space struct {
	Kind            Kind
	Used, Committed uint64
}

// Spaces returns the sizes of the isolate's spaces. That takes one read for each, and one for each young page in use.
func (i *Isolate) Spaces() []Space {
	var spaces []Space
	for kind := Young; kind < kindCount; kind++ {
		fields := readWords(i.memory, i.spaces[kind], int(i.used/8)+1)
		if len(fields) <= int(i.used/8) {
			continue
		}
		space := Space{Kind: kind, Used: fields[i.used/8], Committed: fields[spaceCommitted/8]}
		switch {
		case kind.IsLarge():
			space.Used = fields[i.largeUsed/8]
		case kind == Young:
			// A list that changes under the reader gives a size that is too small, for this once.
			pages, _ := i.Pages(Young)
			space.Used = 0
			for _, page := range pages {
				space.Used += page.End - page.Start
			}
		}
		spaces = append(spaces, space)
	}
	return spaces
}

// OldSize returns the bytes in the old space, and a count of collections that is odd during one.
func (i *Isolate) OldSize() (bytes uint64, collections uint32) {
	bytes, state := i.word(i.spaces[Old]+i.used), i.Collections()
	if state.Running {
		return bytes, 2*state.All + 1
	}
	return bytes, 2 * state.All
}

// External returns the bytes of ArrayBuffers and external strings, as process.memoryUsage does.
func (i *Isolate) External() uint64 {
	bytes := i.word(i.heap + i.external)
	if i.stringsAfter != 0 {
		// The table of external strings has its heap and then its bytes. Its place differs between builds.
		fields := readWords(i.memory, i.heap+i.stringsAfter, 96)
		if n := slices.Index(fields, i.heap); n >= 0 && n+1 < len(fields) {
			bytes += fields[n+1]
		}
	}
	return bytes
}

// Page is the part of a page that holds objects.
type Page struct {
	Range
	Kind Kind
	// Allocated changes when objects are put in an old page, or swept from it.
	Allocated uint64
}

// ErrChanged means that a list of pages is unsound, as it can be for a moment in a running process.
var ErrChanged = errors.New("a list of the heap's pages is broken")

// Pages returns the pages that hold objects in the given spaces, or in all. The last young one ends where
// the next object will be put. With an error come the pages that were found before it.
func (i *Isolate) Pages(kinds ...Kind) (pages []Page, err error) {
	for kind := Young; kind < kindCount && err == nil; kind++ {
		switch {
		case i.spaces[kind] == 0, len(kinds) > 0 && !slices.Contains(kinds, kind):
		case kind == Young && i.fillsInOrder():
			pages, err = i.appendPages(pages, kind, i.YoungTop())
		default:
			pages, err = i.appendPages(pages, kind, 0)
		}
	}
	return pages, err
}

// fillsInOrder reports whether the young space is a semispace. Under --minor-ms it has objects on all its pages, and no current one.
func (i *Isolate) fillsInOrder() bool {
	return i.word(i.word(i.spaces[Young]+i.currentYoungPage)+i.pageHeap) == i.heap
}

// appendPages follows a space's list, as far as the address top if that is in it.
func (i *Isolate) appendPages(pages []Page, kind Kind, top uint64) ([]Page, error) {
	first := uint64(spaceFirstPage)
	if kind == Young {
		first = i.firstYoungPage
	}
	const largestObject = 1 << 36
	header := make([]byte, i.pageNext+16)
	for at, previous := i.word(i.spaces[kind]+first), uint64(0); at != 0; at, previous = le.Uint64(header[i.pageNext:]), at {
		// A list in which each page points back to the one before has no loop.
		if i.memory.ReadAt(header, at) < len(header) || le.Uint64(header[i.pageHeap:]) != i.heap || le.Uint64(header[i.pageNext+8:]) != previous {
			return pages, ErrChanged
		}
		page := Page{Kind: kind, Range: Range{Start: le.Uint64(header[i.pageStart:]), End: le.Uint64(header[i.pageEnd:])}}
		page.Allocated = le.Uint64(header[i.pageAllocated:])
		limit := uint64(ChunkSize)
		if kind.IsLarge() {
			limit = largestObject
		}
		if !isNative(page.Start) || page.End < page.Start || page.End-page.Start&^(ChunkSize-1) > limit {
			return pages, ErrChanged
		}
		if top >= page.Start && top <= page.End {
			page.End = top
			return append(pages, page), nil
		}
		pages = append(pages, page)
	}
	return pages, nil
}

// openArea returns the part of the young or the old space that the thread is filling. It has no objects yet.
func (i *Isolate) openArea(kind Kind) Range {
	// A LinearAllocationArea has a start, a top and a limit. The old space's follows the young one's.
	at := i.Address + i.youngArea + 24*uint64(kind-Young)
	if i.youngArea == 0 {
		at = i.word(i.spaces[kind] + spaceArea)
	}
	if area := readWords(i.memory, at, 3); len(area) == 3 {
		return Range{Start: area[1], End: area[2]}
	}
	return Range{}
}

// YoungTop returns where the next young object will be put.
func (i *Isolate) YoungTop() uint64 {
	if top := i.openArea(Young).Start; top != 0 || i.youngTop == 0 {
		return top
	}
	return i.word(i.spaces[Young] + i.youngTop)
}
