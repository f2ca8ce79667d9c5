// Package request finds out which HTTP request some values of V8's heap belong to, and gives its method and route
// template, and OpenTelemetry's span. It never gives a value of the URL. docs/services.md has the rules in words.
package request

import (
	"iter"

	"github.com/jsprof/jsprof/internal/outside/v8/heap"
)

// Layout is what the reader needs of a version of V8.
type Layout struct {
	Object, Array, Map, Symbol, Regexp, ContextCell, Hole heap.Type
	// RegexpSource is the offset of a JSRegExp's pattern.
	RegexpSource uint64
	// ChunkFlags is the offset of the flags in the header of a page.
	ChunkFlags uint64
}

// Program is what is learnt of one isolate for good.
type Program struct {
	Paths Paths
	// routed are the servers that have a router which is known, by their async id.
	routed map[heap.Value]bool
	// These count the searches that met such a router, and those that met none in the program's own code.
	routedSamples, plainSamples int
	// resourcesIndex is where the context of the module async_hooks has that stack; zero until it is found.
	resourcesIndex uint64
}

// Reader reads a heap that does not change meanwhile. It remembers maps and names by their
// addresses, so it must not outlive a major collection.
type Reader struct {
	heap    *heap.Heap
	layout  Layout
	scopes  Scopes
	program *Program
	holders []holder

	shapes map[heap.Value]*shape
	// old says of pages whether only a major collection moves their objects. The next three hold such objects alone.
	old     map[uint64]bool
	names   map[heap.Value]string // strings, symbols and oddballs
	things  map[heap.Value]thing
	lasting map[heap.Value]*captures // by context
	// passing is lasting for the rest, during one search.
	passing map[heap.Value]*captures
	// searchedHooks is the context in which the stack of async resources was last looked for.
	searchedHooks heap.Value
	search        Search
}

// NewReader returns a reader that adds to what is known of a program.
func NewReader(h *heap.Heap, layout Layout, scopes Scopes, program *Program) *Reader {
	if program.routed == nil {
		program.routed = map[heap.Value]bool{}
	}
	return &Reader{
		heap: h, layout: layout, scopes: scopes, program: program, holders: holders,
		shapes: map[heap.Value]*shape{}, old: map[uint64]bool{}, names: map[heap.Value]string{}, things: map[heap.Value]thing{},
		lasting: map[heap.Value]*captures{}, passing: map[heap.Value]*captures{},
	}
}

// remember adds to a cache, and keeps that bounded.
func remember[K comparable, V any](cache map[K]V, key K, value V) {
	// Express gives every request maps of its own.
	const most = 1 << 12
	if len(cache) >= most {
		clear(cache)
	}
	cache[key] = value
}

// isOld reports whether an object is outside the young generation (src/heap/memory-chunk.h).
func (r *Reader) isOld(o heap.Value) bool {
	const pageSize, fromPage, toPage = 256 << 10, 1 << 3, 1 << 4
	page := uint64(o) &^ (pageSize - 1)
	old, known := r.old[page]
	if !known && o.IsPointer() {
		failures := r.heap.Memory.Failures
		old = r.heap.Memory.Word(page+r.layout.ChunkFlags)&(fromPage|toPage) == 0 && r.heap.Memory.Failures == failures
		remember(r.old, page, old)
	}
	return old && o.IsPointer()
}

// follow returns where a value is now, should the thread be in a scavenge. It reads no old object.
func (r *Reader) follow(v heap.Value) heap.Value {
	if r.isOld(v) {
		return v
	}
	return r.heap.Follow(v)
}

// shape is what a map, or a dictionary, says of an object.
type shape struct {
	properties []property
	// holders are the rows whose keys it has, in their order.
	holders []*holder
	// subscriber is set for one of RxJS.
	subscriber bool
}

// property has a place in an object with fast properties, and else a slot.
type property struct {
	name  string
	place heap.Place
	slot  heap.Slot
}

func (s *shape) find(name string) *property {
	for i := range s.properties {
		if s.properties[i].name == name {
			return &s.properties[i]
		}
	}
	return nil
}

// noShape is that of all values but plain objects.
var noShape = &shape{}

// shapeOf takes a value that has been followed.
func (r *Reader) shapeOf(o heap.Value) *shape {
	if r.heap.TypeOf(o) != r.layout.Object {
		return noShape
	}
	return r.anyShapeOf(o)
}

// anyShapeOf also reads the properties of objects that are not plain.
func (r *Reader) anyShapeOf(o heap.Value) *shape {
	const mostProperties = 256
	h := r.heap
	m, failures := h.Map(o), h.Memory.Failures
	if s := r.shapes[m]; s != nil {
		return s
	}
	if h.TypeOfMap(m) == heap.NoType {
		return noShape
	}
	s := &shape{}
	if h.IsDictionaryMap(m) {
		for key, slot := range h.Properties(o) {
			// Such an object is a table, and its keys are data.
			if len(s.properties) == mostProperties {
				return noShape
			}
			s.properties = append(s.properties, property{name: r.name(key), slot: slot})
		}
		r.recognise(s)
		return s
	}
	for key, place := range h.Places(m) {
		s.properties = append(s.properties, property{name: r.name(key), place: place})
	}
	r.recognise(s)
	if h.Memory.Failures == failures {
		remember(r.shapes, m, s)
	}
	return s
}

// name returns a string as it is. A symbol is "@" and its description, an oddball "=" and its text, and any other value "".
func (r *Reader) name(v heap.Value) string {
	// These offsets are from src/objects/name.tq and oddball.tq.
	const symbolDescription, oddballText = 16, 16
	if name, known := r.names[v]; known {
		return name
	}
	prefix, text, failures := "", v, r.heap.Memory.Failures
	switch r.heap.TypeOf(v) {
	case r.layout.Symbol:
		prefix, text = "@", r.heap.Field(v, symbolDescription)
	case r.heap.OddballType:
		prefix, text = "=", r.heap.Field(v, oddballText)
	}
	name, _ := r.heap.Name(text)
	name = prefix + name
	if r.heap.Memory.Failures == failures && r.isOld(v) {
		remember(r.names, v, name)
	}
	return name
}

// text returns a string, and "" for any other value. No text that matters here begins as their names do.
func (r *Reader) text(v heap.Value) string {
	if name := r.name(v); name != "" && name[0] != '@' && name[0] != '=' {
		return name
	}
	return ""
}

func (r *Reader) isFalse(v heap.Value) bool { return r.name(v) == "=false" }

func (r *Reader) value(o heap.Value, p *property) heap.Value {
	switch {
	case p == nil:
		return 0
	case p.slot != 0:
		return r.follow(r.heap.Load(p.slot))
	}
	return r.follow(r.heap.Load(r.heap.SlotAt(o, p.place)))
}

// get follows a path of own data properties, and returns zero if that leads nowhere.
func (r *Reader) get(o heap.Value, path ...string) heap.Value {
	for _, name := range path {
		o = r.value(o, r.shapeOf(o).find(name))
	}
	return o
}

// item returns an array's element, or zero.
func (r *Reader) item(array heap.Value, index int) heap.Value {
	return r.follow(r.heap.Item(r.heap.As(array, r.layout.Array), index))
}

// items yields the first elements of an array.
func (r *Reader) items(array heap.Value) iter.Seq2[int, heap.Value] {
	const most = 64
	return func(yield func(int, heap.Value) bool) {
		for n := range min(r.heap.ItemCount(r.heap.As(array, r.layout.Array)), most) {
			if !yield(n, r.item(array, n)) {
				return
			}
		}
	}
}
