package spaces

import "github.com/jsprof/jsprof/internal/outside/v8/heap"

// Layout is what a version of V8 does not tell of itself. Where an isolate keeps its heap differs
// between builds, and is searched for. docs/memory.md says how to find each value.
type Layout struct {
	// Node is the major version of Node.js that has this V8.
	Node  int
	Types Types
	Fields
	scopes scopeLayout
	sizes  map[heap.Type]sizeRule

	// In the Heap (src/heap/heap.h). V8 14 counts external strings apart, somewhere behind stringsAfter.
	isolate, spaces, gcState, external, stringsAfter uint64
	// kinds has the kind of each space by its number, and none for those that isolates share.
	kinds []Kind

	// In a space. youngTop is where allocation goes on when no area is open.
	used, largeUsed, firstYoungPage, currentYoungPage, youngTop uint64

	// In a page's header, which a chunk's second word points to unless inlineHeader is set.
	inlineHeader                                          bool
	pageHeap, pageStart, pageEnd, pageNext, pageAllocated uint64

	// In the isolate. youngArea is zero where a space points to its own allocation area.
	youngArea, entryStack uint64
}

// Fields are offsets in objects.
type Fields struct {
	FunctionShared, FunctionContext  uint64
	SharedName, SharedScript         uint64
	BufferLength, BufferStore        uint64
	DescriptorHeader                 uint64
	WeakCellTarget, WeakCellHoldings uint64
}

// Offsets that every version shares.
const (
	// ChunkSize is the size and the alignment of an ordinary page.
	ChunkSize = 256 << 10

	// src/heap/base-space.h and spaces.h
	spaceHeap      = 8
	spaceNumber    = 16
	spaceCommitted = 24
	spaceFirstPage = 0x28
	spaceArea      = 0x50

	// Heap::ms_count_ and gc_count_ lie this far behind gc_state_.
	countsAfterState = 0x18
)

var (
	kinds20 = []Kind{0, Young, Old, Code, 0, YoungLarge, Large, CodeLarge}
	kinds22 = []Kind{0, Young, Old, Code, 0, Trusted, YoungLarge, Large, CodeLarge, 0, TrustedLarge}
	kinds24 = []Kind{0, Young, Old, Code, 0, Trusted, 0, YoungLarge, Large, CodeLarge, 0, 0, TrustedLarge}
)

var layouts = []*Layout{
	{
		Node: 20, Types: types20, sizes: sizes20, kinds: kinds20,
		Fields:  Fields{FunctionShared: 24, FunctionContext: 32, SharedName: 16, SharedScript: 32, BufferLength: 32, BufferStore: 48, DescriptorHeader: 24, WeakCellTarget: 16, WeakCellHoldings: 32},
		scopes:  scopeLayout{module: 3, countsModuleLast: true},
		isolate: 0x50, spaces: 0x1c8, gcState: 0x228, external: 0x128,
		used: 0x98, largeUsed: 0x60, firstYoungPage: 0x190, currentYoungPage: 0x1f0,
		inlineHeader: true, pageHeap: 0x10, pageStart: 0x18, pageEnd: 0x20, pageNext: 0x108, pageAllocated: 0x28,
		entryStack: 0x1a0,
	},
	{
		Node: 22, Types: types22, sizes: sizes22, kinds: kinds22,
		Fields:  Fields{FunctionShared: 32, FunctionContext: 40, SharedName: 16, SharedScript: 32, BufferLength: 32, BufferStore: 48, DescriptorHeader: 24, WeakCellTarget: 16, WeakCellHoldings: 32},
		scopes:  scopeLayout{module: 3},
		isolate: 0x18, spaces: 0x138, gcState: 0x198, external: 0x90,
		used: 0x70, largeUsed: 0x60, firstYoungPage: 0xa0, currentYoungPage: 0x100, youngTop: 0x1b0,
		pageHeap: 0x18, pageStart: 0x20, pageEnd: 0x28, pageNext: 0x108, pageAllocated: 0x30,
		youngArea: 192, entryStack: 0x1a8,
	},
	{
		Node: 24, Types: types24, sizes: sizes24, kinds: kinds24,
		Fields:  Fields{FunctionShared: 32, FunctionContext: 40, SharedName: 24, SharedScript: 40, BufferLength: 40, BufferStore: 56, DescriptorHeader: 24, WeakCellTarget: 16, WeakCellHoldings: 32},
		scopes:  scopeLayout{module: 5, positionFirst: true},
		isolate: 0x18, spaces: 0x160, gcState: 0x220, external: 0x98,
		used: 0x78, largeUsed: 0x68, firstYoungPage: 0x88, currentYoungPage: 0xd0, youngTop: 0x160,
		pageHeap: 0x40, pageStart: 0x48, pageEnd: 0x38, pageNext: 0x108, pageAllocated: 0x18,
		youngArea: 200, entryStack: 0x1d8,
	},
	{
		Node: 26, Types: types26, sizes: sizes26, kinds: kinds24,
		Fields:  Fields{FunctionShared: 32, FunctionContext: 40, SharedName: 24, SharedScript: 40, BufferLength: 40, BufferStore: 56, DescriptorHeader: 32, WeakCellTarget: 24, WeakCellHoldings: 16},
		scopes:  scopeLayout{module: 5, positionFirst: true, parameterBits: true},
		isolate: 0x08, spaces: 0x118, gcState: 0x228, external: 0, stringsAfter: 0x900,
		used: 0x68, largeUsed: 0x58, firstYoungPage: 0x78, currentYoungPage: 0xb0, youngTop: 0x130,
		pageHeap: 0x40, pageStart: 0x48, pageEnd: 0x38, pageNext: 0x100, pageAllocated: 0x18,
		youngArea: 200, entryStack: 0x1e0,
	},
}

// Heap returns what package heap needs to read this version's objects.
func (l *Layout) Heap() heap.Layout {
	return heap.Layout{TaggedSize: 8, MapType: l.Types.Map, OddballType: l.Types.Oddball, DescriptorHeader: l.DescriptorHeader}
}
