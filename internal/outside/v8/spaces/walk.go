package spaces

import (
	"github.com/jsprof/jsprof/internal/outside/v8/heap"
)

// Object is one object of a page.
type Object struct {
	Address uint64
	Map     heap.Value
	Type    heap.Type
	Size    uint64
	// Bytes is its content, or the start of it for a large object. It is valid until the next object.
	Bytes []byte
}

// Value returns a reference to the object.
func (o *Object) Value() heap.Value { return heap.Value(o.Address + 1) }

// Walk calls visit for each object in the pages, garbage included, until that returns false. It holds one page at a time.
//
// It returns how many bytes it had to step over in search of the next object. Those are
// areas that other threads are filling, and in a running process what changed under it.
func (i *Isolate) Walk(pages []Page, visit func(*Object) bool) (skipped uint64) {
	return i.NewWalker().Walk(pages, visit)
}

// Walker keeps what it learns of maps from one walk to the next, so it must not outlive a major collection.
type Walker struct {
	isolate *Isolate
	objects *heap.Heap
	shapes  []known
	buffer  []byte
}

type known struct {
	m heap.Value
	Shape
}

// NewWalker returns a walker that knows nothing yet.
func (i *Isolate) NewWalker() *Walker {
	return &Walker{isolate: i, objects: i.Objects(), shapes: make([]known, 1<<12), buffer: make([]byte, ChunkSize)}
}

// Walk is as [Isolate.Walk].
func (w *Walker) Walk(pages []Page, visit func(*Object) bool) (skipped uint64) {
	i, objects, shapes, buffer := w.isolate, w.objects, w.shapes, w.buffer
	objects.Memory.Forget()
	open := i.openArea(Old)
	var o Object
	for _, page := range pages {
		size := page.End - page.Start
		b := buffer[:i.memory.ReadAt(buffer[:min(size, ChunkSize)], page.Start)]
		for at := uint64(0); at+8 <= uint64(len(b)); {
			if page.Start+at == open.Start && open.End > open.Start {
				at += min(open.End-open.Start, size)
				continue
			}
			m := heap.Value(le.Uint64(b[at:]))
			shape := &shapes[m/8%heap.Value(len(shapes))]
			if shape.m != m && m%8 == 1 {
				*shape = known{m: m, Shape: i.Shape(objects, m)}
			}
			o.Size = 0
			if shape.m == m && m != 0 && shape.Type != heap.NoType {
				o.Size = i.Size(objects, &shape.Shape, b[at:])
			}
			if o.Size == 0 || o.Size > size-at {
				at, skipped = at+8, skipped+8
				continue
			}
			o.Address, o.Map, o.Type, o.Bytes = page.Start+at, m, shape.Type, b[at:min(at+o.Size, uint64(len(b)))]
			if o.Type != i.Types.Filler && o.Type != i.Types.FreeSpace && !visit(&o) {
				return skipped
			}
			if page.Kind.IsLarge() {
				break
			}
			at += o.Size
		}
	}
	return skipped
}
