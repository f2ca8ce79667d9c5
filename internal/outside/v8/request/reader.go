// Package request finds out which HTTP request some values of V8's heap belong to, and gives its method and route
// template, and OpenTelemetry's span. It never gives a value of the URL. docs/services.md has the rules in words.
package request

import (
	"iter"

	"github.com/jsprof/jsprof/internal/outside/v8/heap"
)

// Layout is what the reader needs of a version of V8.
type Layout struct {
	Object, Array, Map, Symbol, Regexp, ContextCell heap.Type
	// RegexpSource is the offset of a JSRegExp's pattern.
	RegexpSource uint64
}

// Scopes reads the variables that closures capture.
type Scopes interface {
	// ContextOf returns a closure's context, or zero for any other value.
	ContextOf(closure heap.Value) heap.Value
	// ScopeOf describes a context, and returns the one around it. The scope is nil for any other value.
	ScopeOf(context heap.Value) (scope *Scope, outer heap.Value)
}

// Scope is what the contexts of one function or block have in common.
type Scope struct {
	Variables []Variable
	// TopLevel is set for that of a module or script.
	TopLevel bool
}

// Variable is an element of a context. Assigned says that it may get a second value.
type Variable struct {
	Name     string
	Index    uint64
	Assigned bool
}

// Program is what is learnt of one isolate for good.
type Program struct {
	Paths Paths
	// routed are the servers that have a router which is known, by their async id.
	routed map[heap.Value]bool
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
	// names holds internalized strings, symbols and oddballs.
	names map[heap.Value]string
	// searchedHooks is the context in which the stack of async resources was last looked for.
	searchedHooks heap.Value
	search        Search
}

// NewReader returns a reader that adds to what is known of a program.
func NewReader(h *heap.Heap, layout Layout, scopes Scopes, program *Program) *Reader {
	return &Reader{heap: h, layout: layout, scopes: scopes, program: program, holders: holders, shapes: map[heap.Value]*shape{}, names: map[heap.Value]string{}}
}

// shape is what a map, or a dictionary, says of an object.
type shape struct {
	properties []property
	// holders are the rows whose keys it has, in their order.
	holders []*holder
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

// remembered bounds each cache. Express gives every request maps of its own.
const remembered = 1 << 12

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
		s.holders = r.holdersOf(s)
		return s
	}
	for key, place := range h.Places(m) {
		s.properties = append(s.properties, property{name: r.name(key), place: place})
	}
	s.holders = r.holdersOf(s)
	if len(r.shapes) >= remembered {
		clear(r.shapes)
	}
	if h.Memory.Failures == failures {
		r.shapes[m] = s
	}
	return s
}

// name returns the text of a key or an oddball. That of a symbol is "@" and its description.
func (r *Reader) name(key heap.Value) string {
	// These offsets are from src/objects/name.tq and oddball.tq.
	const symbolDescription, oddballText = 16, 16
	if name, known := r.names[key]; known {
		return name
	}
	prefix, text := "", key
	switch r.heap.TypeOf(key) {
	case r.layout.Symbol:
		prefix, text = "@", r.heap.Field(key, symbolDescription)
	case r.heap.OddballType:
		text = r.heap.Field(key, oddballText)
	default:
		if !r.heap.IsInternalized(key) {
			return ""
		}
	}
	failures := r.heap.Memory.Failures
	name, _ := r.heap.Name(text)
	name = prefix + name
	if len(r.names) >= 4*remembered {
		clear(r.names)
	}
	if r.heap.Memory.Failures == failures {
		r.names[key] = name
	}
	return name
}

// text returns a string, and "" for any other value.
func (r *Reader) text(v heap.Value) string {
	if r.heap.IsInternalized(v) {
		return r.name(v)
	}
	text, _ := r.heap.Name(v)
	return text
}

func (r *Reader) isFalse(v heap.Value) bool {
	return r.heap.TypeOf(v) == r.heap.OddballType && r.name(v) == "false"
}

func (r *Reader) value(o heap.Value, p *property) heap.Value {
	switch {
	case p == nil:
		return 0
	case p.slot != 0:
		return r.heap.Follow(r.heap.Load(p.slot))
	}
	return r.heap.Follow(r.heap.Load(r.heap.SlotAt(o, p.place)))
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
	return r.heap.Follow(r.heap.Item(r.heap.As(array, r.layout.Array), index))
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

func (r *Reader) variableAt(context heap.Value, index uint64) heap.Value {
	// V8 may put a cell in a variable's place, to watch it (src/objects/contexts.h).
	const cellValue = 8
	v := r.heap.Follow(r.heap.Element(context, index))
	if r.heap.TypeOf(v) == r.layout.ContextCell {
		return r.heap.Follow(r.heap.Field(v, cellValue))
	}
	return v
}

// contexts yields a context and those around it, short of the top level of its module.
func (r *Reader) contexts(context heap.Value) iter.Seq2[heap.Value, *Scope] {
	const deepest = 16
	return func(yield func(heap.Value, *Scope) bool) {
		context := r.heap.Follow(context)
		for range deepest {
			scope, outer := r.scopes.ScopeOf(context)
			if scope == nil || scope.TopLevel || !yield(context, scope) {
				return
			}
			context = outer
		}
	}
}

// constants yields the variables of one context that only ever have one value.
// What is left in any other may be from some earlier or later request.
func (r *Reader) constants(context heap.Value, scope *Scope) iter.Seq[heap.Value] {
	// A scope with more is a module that a bundler has wrapped.
	const most = 128
	return func(yield func(heap.Value) bool) {
		if len(scope.Variables) > most {
			return
		}
		for _, v := range scope.Variables {
			if !v.Assigned && !yield(r.variableAt(context, v.Index)) {
				return
			}
		}
	}
}

// captured yields the constants that a closure can see.
func (r *Reader) captured(closure heap.Value) iter.Seq[heap.Value] {
	return func(yield func(heap.Value) bool) {
		for context, scope := range r.contexts(r.scopes.ContextOf(closure)) {
			for v := range r.constants(context, scope) {
				if !yield(v) {
					return
				}
			}
		}
	}
}

// variable returns the nearest variable of a name that a closure can see.
func (r *Reader) variable(closure heap.Value, name string) (v heap.Value, found bool) {
	for context, scope := range r.contexts(r.scopes.ContextOf(closure)) {
		for _, v := range scope.Variables {
			if v.Name == name {
				return r.variableAt(context, v.Index), true
			}
		}
	}
	return 0, false
}
