// Package reach turns V8's heaps into a graph, by following references from their roots as a collection would. So it
// never meets garbage. The memory must stand still, and is not trusted.
package reach

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/jsprof/jsprof/internal/heap/graph"
	"github.com/jsprof/jsprof/internal/heap/scratch"
	"github.com/jsprof/jsprof/internal/outside/image"
	"github.com/jsprof/jsprof/internal/outside/target"
	"github.com/jsprof/jsprof/internal/outside/v8/heap"
	"github.com/jsprof/jsprof/internal/outside/v8/spaces"
)

var le = binary.LittleEndian

// Heaps is a process's heaps at one moment.
type Heaps struct {
	Layout *spaces.Layout
	// Memory has the pages in its segments.
	Memory *image.Image
	Pages  []spaces.Page
	// Roots are by isolate, and the main thread's come first.
	Roots []spaces.Roots
}

// page is a page with the place of its objects' node numbers.
type page struct {
	chunk, start uint64
	bytes        []byte
	firstCell    uint64
	large        bool
}

// No object outside read-only space is smaller than a cell.
const cellSize = 16

// tracer numbers objects as it meets them, and visits them in that order, which is how a graph lists edges.
type tracer struct {
	*spaces.Layout
	objects *heap.Heap
	g       *graph.Graph
	names   *names

	// pages is a hash table by chunk.
	pages []page
	// nodes is by cell, and 0 for an object that was not met.
	nodes []uint32
	// queue is by node: an object's address, or one of the marked forms below.
	queue []uint64

	shapes       map[heap.Value]*shape
	recentShapes [1 << 12]*shape
	scopes       map[heap.Value]*scope
	functions    map[functionKey]uint32
	stores       map[uint64]uint32
	// waiting has pairs of a WeakMap's key and value, of which the key has not been met.
	waiting []uint64
	byKey   map[heap.Value][]heap.Value
	rounds  int
	// weakCells has the nodes of what is registered with a FinalizationRegistry.
	weakCells []uint32
	// late has edges from nodes that may have been visited already: from, to and label.
	late    []uint32
	unsound int
}

// An entry of the queue with one of these marks is no plain object.
const (
	// externalMark comes with a size, and rootMark with a class.
	externalMark = 1 << 63
	rootMark     = 1 << 62
	// claimedMark is on a store whose references were listed as its owner's.
	claimedMark = 1 << 61
)

// Graph returns the graph of all that is reachable. With values, it refers to the memory. It must be called within [scratch.Run].
func (h *Heaps) Graph(space *scratch.Space, withValues bool) (*graph.Graph, error) {
	cache := &target.Cache{}
	cache.Reset(h.Memory)
	t := &tracer{
		Layout: h.Layout, objects: heap.New(h.Layout.Heap(), cache), g: graph.New(space),
		shapes: map[heap.Value]*shape{}, scopes: map[heap.Value]*scope{}, functions: map[functionKey]uint32{}, stores: map[uint64]uint32{},
	}
	t.names = newNames(t, withValues)
	if err := t.indexPages(h); err != nil {
		return nil, err
	}
	t.trace(h.Roots)
	for _, roots := range h.Roots {
		t.addNativeHalves(h.Memory, roots.Global)
	}
	t.dropFinalized()
	scratch.Free(space, t.waiting)
	const tolerated = 1000
	switch {
	case int64(len(t.g.To)+len(t.late)) >= math.MaxUint32:
		return nil, errors.New("the heap has more than four billion references, which is more than jsprof can count")
	case t.unsound > t.g.Len()/tolerated || t.g.Len() < tolerated:
		return nil, fmt.Errorf("the heap is corrupt: %d of its %d references to objects lead to none", t.unsound, t.g.Len())
	}
	scratch.Free(space, t.nodes)
	t.insertLateEdges()
	t.names.resolve()
	t.g.NameModules()
	if withValues {
		t.g.Text = func(node uint32) string { return t.names.text(heap.Value(t.queue[node]+1), graph.MaxText) }
	} else {
		scratch.Free(space, t.queue)
	}
	return t.g, nil
}

func (t *tracer) indexPages(h *Heaps) error {
	t.pages = make([]page, 4<<bits.Len(uint(len(h.Pages))))
	var cells uint64
	for _, p := range h.Pages {
		size, bytes := p.End-p.Start, h.Memory.From(p.Start)
		if uint64(len(bytes)) < size {
			return fmt.Errorf("the heap's page at %#x is missing", p.Start)
		}
		slot := t.slotOf(p.Start)
		*slot = page{chunk: p.Start / spaces.ChunkSize, start: p.Start, bytes: bytes[:size], firstCell: cells, large: p.Kind.IsLarge()}
		if cells++; !slot.large {
			cells += size / cellSize
		}
	}
	t.nodes = scratch.Make[uint32](t.g.Space, int(cells))
	// Most heaps have fewer objects than this.
	expected := int(cells * cellSize / 44)
	t.queue = scratch.Grow(t.g.Space, t.queue, expected)
	t.g.Reserve(expected, 3*expected)
	return nil
}

// slotOf returns the page of an address, or an empty one.
func (t *tracer) slotOf(address uint64) *page {
	chunk := address / spaces.ChunkSize
	for n := chunk * 0x9e3779b97f4a7c15 >> 40; ; n++ {
		if p := &t.pages[n&uint64(len(t.pages)-1)]; p.chunk == chunk || p.chunk == 0 {
			return p
		}
	}
}

// cellOf returns where the node of a strong reference is kept. It is nil for any other value, and for read-only space.
func (t *tracer) cellOf(v heap.Value) *uint32 {
	if v%8 != 1 {
		return nil
	}
	p := t.slotOf(uint64(v))
	offset := uint64(v) - 1 - p.start
	if offset >= uint64(len(p.bytes)) || p.large && offset != 0 {
		return nil
	}
	return &t.nodes[p.firstCell+offset/cellSize]
}

// bytesOf returns an object and the rest of its page.
func (t *tracer) bytesOf(v heap.Value) []byte {
	p := t.slotOf(uint64(v))
	if offset := uint64(v) - 1 - p.start; v%8 == 1 && offset < uint64(len(p.bytes)) {
		return p.bytes[offset:]
	}
	return nil
}

func (t *tracer) enqueue(entry uint64) uint32 {
	t.queue = scratch.Append(t.g.Space, t.queue, entry)
	return uint32(len(t.queue) - 1)
}

// meet returns the node of a value, or 0 if it needs none.
func (t *tracer) meet(v heap.Value) uint32 {
	cell := t.cellOf(v)
	if cell == nil {
		return 0
	}
	if *cell == 0 {
		*cell = t.enqueue(v.Address())
	}
	return *cell
}

// refer adds an edge from the object that is being visited.
func (t *tracer) refer(v heap.Value, label uint32) {
	if v%8 != 1 {
		return
	}
	if node := t.meet(v); node != 0 {
		t.g.AddEdge(node, label)
	}
}

func (t *tracer) referLate(from, to, label uint32) {
	t.late = append(scratch.Grow(t.g.Space, t.late, 3), from, to, label)
}

func (t *tracer) trace(isolates []spaces.Roots) {
	newRoot := func(name string) uint32 {
		node := t.enqueue(rootMark | uint64(t.g.AddClass(graph.Class{Kind: graph.Root, Name: name})))
		if node != 0 {
			t.referLate(0, node, graph.Unnamed)
		}
		return node
	}
	newRoot("")
	handles, tasks, stack, engine := newRoot("(native code)"), newRoot("(microtasks)"), newRoot("(a running function)"), newRoot(graph.NameEngineRoot)
	unlisted := newRoot("(native code)")
	// Retained sizes follow Node's own snapshots, in which the global object leads to the handles that they list until Node 24.
	if t.Node < 24 {
		t.referLate(0, handles, graph.ToOwner)
	}
	hold := func(root uint32, values []heap.Value, doubtful bool) {
		for _, v := range values {
			// A word that may be stale is believed only for an object that nothing else explains.
			cell := t.cellOf(v)
			if cell == nil || doubtful && *cell != 0 {
				continue
			}
			if s, _ := t.open(v); s != nil && s.Type != t.Types.FreeSpace && s.Type != t.Types.Filler {
				t.referLate(root, t.meet(v), graph.Item)
				if s.Type == t.Types.NativeContext && !doubtful {
					t.referLate(0, *cell, graph.ToOwner)
				}
			}
		}
		t.drain()
	}
	for n, roots := range isolates {
		t.names.worker = n
		hold(handles, slices.DeleteFunc(slices.Clone(roots.Handles), func(v heap.Value) bool { return !t.isListed(v) }), false)
		hold(unlisted, slices.DeleteFunc(slices.Clone(roots.Handles), t.isListed), false)
		hold(tasks, roots.Tasks, false)
		hold(stack, roots.Stack, true)
		hold(engine, roots.Engine, true)
	}
}

// drain visits all that has been met. A WeakMap's value is met once its table and its key are.
func (t *tracer) drain() {
	for t.g.Len() < len(t.queue) {
		for t.g.Len() < len(t.queue) {
			t.visit(t.queue[t.g.Len()])
		}
		t.releasePairs()
	}
}

// insertLateEdges moves each node's edges up, from the last on, to make room for its late ones.
func (t *tracer) insertLateEdges() {
	g, added := t.g, len(t.late)/3
	extra := scratch.Make[uint32](g.Space, g.Len())
	defer scratch.Free(g.Space, extra, t.late)
	for n := range added {
		extra[t.late[3*n]]++
	}
	g.Reserve(0, added)
	g.To, g.Label = g.To[:len(g.To)+added], g.Label[:len(g.Label)+added]
	for node, shift := g.Len()-1, uint32(added); shift > 0; node-- {
		start, end := g.First[node], g.First[node+1]
		g.First[node+1] += shift
		shift -= extra[node]
		copy(g.To[start+shift:], g.To[start:end])
		copy(g.Label[start+shift:], g.Label[start:end])
		extra[node] = end + shift
	}
	for n := range added {
		edge := &extra[t.late[3*n]]
		g.To[*edge], g.Label[*edge] = t.late[3*n+1], t.late[3*n+2]
		*edge++
	}
}
