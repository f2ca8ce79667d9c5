package reach

import (
	"github.com/jsprof/jsprof/internal/heap/graph"
	"github.com/jsprof/jsprof/internal/heap/scratch"
	"github.com/jsprof/jsprof/internal/outside/v8/heap"
	"github.com/jsprof/jsprof/internal/outside/v8/spaces"
)

// Offsets that every version shares.
const (
	objectProperties, objectElements, objectFields = 8, 16, 24
	arrayData                                      = 16
	stringLength, stringParts                      = 12, 16
	mapPrototype, mapConstructor                   = 24, 32
	// A context's slots begin with its scope, the context around it, and what extends it.
	contextScope, contextPrevious, contextExtension = 16, 24, 32
	generatorFunction                               = 24
	cellName                                        = 8
)

// field returns a word of an object, or zero past its end.
func field(b []byte, at uint64) heap.Value {
	if at >= uint64(len(b)) || uint64(len(b))-at < 8 {
		return 0
	}
	return heap.Value(le.Uint64(b[at:]))
}

// open returns an object's shape and bytes, or nil if it is none.
func (t *tracer) open(v heap.Value) (*shape, []byte) {
	b := t.bytesOf(v)
	s := t.shapeOf(field(b, 0))
	if s == nil {
		return nil, nil
	}
	size := s.Size
	if size == 0 {
		size = t.Size(t.objects, &s.Shape, b)
	}
	if size == 0 || size > uint64(len(b)) {
		return nil, nil
	}
	return s, b[:size]
}

// visit adds the next node with its edges. Every word that looks like a strong reference is one, but for the exceptions here.
func (t *tracer) visit(entry uint64) {
	switch {
	case entry&externalMark != 0:
		t.g.AddNode(t.names.fixed(graph.External, graph.NameExternal), entry&^externalMark)
		return
	case entry&rootMark != 0:
		t.g.AddNode(uint32(entry), 0)
		return
	}
	v := heap.Value(entry&^claimedMark + 1)
	s, b := t.open(v)
	if s == nil {
		t.unsound++
		t.g.AddNode(t.names.fixed(graph.Root, ""), 0)
		return
	}
	class := s.class
	if s.first == 0 {
		s.first, s.mapNode = v, t.meet(s.m)
	}
	if s.mapNode != 0 {
		t.g.AddEdge(s.mapNode, graph.Unnamed)
	}
	switch body := s.body; {
	case entry&claimedMark != 0, body == rawBody:
	case body >= objectBody:
		class = t.visitObject(s, b)
	case body == contextBody:
		class = t.visitContext(s, b)
	case body == pairsBody:
		t.visitPairs(b)
	case body == externalBody && len(b) >= stringParts:
		t.referExternal(s.unit*uint64(le.Uint32(b[stringLength:])), 0)
	case body == scriptBody:
		t.names.scripts = append(t.names.scripts, v)
		t.refer(field(b, scriptSource), t.names.source)
		t.referAll(b, scriptSource+8, uint64(len(b)), graph.Unnamed)
	default:
		if s.Type == t.Types.WeakCell {
			t.weakCells = scratch.Append(t.g.Space, t.weakCells, uint32(t.g.Len()))
		}
		t.referAll(b, s.from, min(s.weakFrom, uint64(len(b))), s.label)
		t.referAll(b, s.weakTo, uint64(len(b)), s.label)
	}
	if len(t.byKey) > 0 {
		t.referPaired(v)
	}
	t.g.AddNode(class, uint64(len(b)))
}

func (t *tracer) referAll(b []byte, from, to uint64, label uint32) {
	for at := from; at < to; at += 8 {
		t.refer(field(b, at), label)
	}
}

// referLabelled lists an array's elements. The labels are by word of the array.
func (t *tracer) referLabelled(b []byte, labels []uint32) {
	for word := arrayData / 8; word < len(b)/8; word++ {
		label := graph.Unnamed
		if word < len(labels) {
			label = labels[word]
		}
		t.refer(heap.Value(le.Uint64(b[8*word:])), label)
	}
}

// referExternal adds bytes outside the heap. ArrayBuffers can share a store, as threads do.
func (t *tracer) referExternal(size, store uint64) {
	const largest, worthSharing = 1 << 40, 4 << 10
	if size == 0 || size > largest {
		return
	}
	if store == 0 || size < worthSharing {
		t.g.AddEdge(t.enqueue(externalMark|size), graph.Unnamed)
		return
	}
	if t.stores[store] == 0 {
		t.stores[store] = t.enqueue(externalMark | size)
	}
	t.g.AddEdge(t.stores[store], graph.Unnamed)
}

// visitObject lists what one of JavaScript's objects refers to, and returns its class.
func (t *tracer) visitObject(s *shape, b []byte) uint32 {
	for at := uint64(objectElements); at < uint64(len(b)); at += 8 {
		if at < s.weakFrom || at >= s.weakTo {
			t.refer(heap.Value(le.Uint64(b[at:])), s.inside[at/8])
		}
	}
	if store := field(b, objectProperties); t.cellOf(store) != nil {
		t.visitProperties(s, store)
	}
	switch s.body {
	case functionBody:
		return t.classOfFunction(b, graph.Function)
	case generatorBody:
		return t.classOfFunction(t.bytesOf(field(b, generatorFunction)), graph.Object)
	case bufferBody:
		if store := uint64(field(b, t.BufferStore)); store != 0 {
			t.referExternal(uint64(field(b, t.BufferLength)), store)
		}
	}
	return s.class
}

// visitProperties lists the properties that an object keeps apart, as if it had them itself.
func (t *tracer) visitProperties(owner *shape, store heap.Value) {
	node := t.meet(store)
	t.g.AddEdge(node, graph.Unnamed)
	s, b := t.open(store)
	if s == nil || int(node) < t.g.Len() || t.queue[node]&claimedMark != 0 {
		return
	}
	const capacityField = arrayData + 2*8
	capacity, size := uint64(uint32(field(b, capacityField).Smi())), uint64(len(b))
	switch {
	case s.Type == t.Types.PropertyArray:
		t.referLabelled(b, owner.outside)
	case s.Type == t.Types.NameDictionary && 24*capacity < size:
		// An object with this many keys is a table, and they are its data.
		const largestRecord = 256
		for at := size - 24*capacity; at < size; at += 24 {
			key, value := field(b, at), field(b, at+8)
			if t.refer(key, graph.Unnamed); t.cellOf(value) != nil {
				t.refer(value, t.names.key(key, capacity > largestRecord))
			}
		}
	case s.Type == t.Types.GlobalDictionary && 8*capacity < size:
		for at := size - 8*capacity; at < size; at += 8 {
			if cell := field(b, at); t.cellOf(cell) != nil {
				t.refer(cell, t.names.key(field(t.bytesOf(cell), cellName), false))
			}
		}
	default:
		return
	}
	t.queue[node] |= claimedMark
}

// visitContext lists a context's variables, and returns its class.
func (t *tracer) visitContext(s *shape, b []byte) uint32 {
	if s.Type == t.Types.NativeContext {
		for at := uint64(contextScope); at < uint64(len(b)); at += 8 {
			// The list of all native contexts is weak.
			v := field(b, at)
			if other, _ := t.open(v); other == nil || other.Type != t.Types.NativeContext {
				t.refer(v, graph.Unnamed)
			}
		}
		return s.class
	}
	sc := t.scopeOf(s, b)
	t.referLabelled(b, sc.labels)
	if len(sc.exports) > 0 {
		cells := t.exportsOf(field(b, contextExtension))
		for _, export := range sc.exports {
			t.refer(field(cells, arrayData+8*export.cell), export.label)
		}
	}
	return sc.class
}

// exportsOf returns the array of the cells of what a module exports, which is the first such array among its fields.
func (t *tracer) exportsOf(module heap.Value) []byte {
	_, b := t.open(module)
	for at := uint64(8); at < uint64(len(b)); at += 8 {
		if s, array := t.open(field(b, at)); s != nil && s.Type == t.Types.FixedArray && t.objects.TypeOf(field(array, arrayData)) == t.Types.Cell {
			return array
		}
	}
	return nil
}

// scope is what a ScopeInfo says of its contexts.
type scope struct {
	// ownClass is zero if the class is shared, or a module's.
	class, ownClass uint32
	labels          []uint32
	exports         []export
	// start is its offset in its script, or -1. listed is set once that script has it.
	start  int32
	listed bool
}

type export struct {
	cell  uint64
	label uint32
}

func (t *tracer) scopeOf(context *shape, b []byte) *scope {
	info := field(b, contextScope)
	if sc := t.scopes[info]; sc != nil {
		return sc
	}
	sc := &scope{class: context.class, start: -1, labels: []uint32{contextPrevious / 8: graph.ToOuter}}
	t.scopes[info] = sc
	s, bytes := t.open(info)
	if s == nil || s.Type != t.Types.ScopeInfo {
		return sc
	}
	parts := t.Scope(bytes)
	if parts.Size > uint64(len(bytes)) {
		return sc
	}
	sc.labels = append(sc.labels, make([]uint32, parts.FirstLocal+parts.Locals-2)...)
	t.eachLocal(&parts, bytes, func(n uint64, name heap.Value) { sc.labels[arrayData/8+parts.FirstLocal+n] = t.names.variable(name) })
	for n := range parts.ModuleCount {
		// Imports have negative numbers.
		if entry := parts.ModuleVariables + 24*n; field(bytes, entry+8).Smi() > 0 {
			sc.exports = append(sc.exports, export{cell: uint64(field(bytes, entry+8).Smi() - 1), label: t.names.variable(field(bytes, entry))})
		}
	}
	if parts.Position != 0 {
		sc.start = field(bytes, parts.Position).Smi()
	}
	// A CommonJS module is a function that starts where its file does.
	outermost := t.objects.TypeOf(field(b, contextPrevious)) == t.Types.NativeContext
	if context.Type == t.Types.ModuleContext || context.Type == t.Types.ScriptContext || outermost && sc.start == 0 {
		sc.class = t.names.module()
	} else if sc.start > 0 && t.liesFarOut(b) {
		sc.ownClass = t.g.AddClass(graph.Class{Kind: graph.Scope, Name: graph.NameScope, Worker: t.names.worker})
		sc.class = sc.ownClass
	}
	return sc
}

// liesFarOut reports whether a context is within no more functions than a loader or a bundler puts around a file.
func (t *tracer) liesFarOut(context []byte) bool {
	const wrappers = 3
	for range wrappers {
		outer := field(context, contextPrevious)
		if t.objects.TypeOf(outer) == t.Types.NativeContext {
			return true
		}
		context = t.bytesOf(outer)
	}
	return false
}

func (t *tracer) eachLocal(parts *spaces.Scope, info []byte, visit func(n uint64, name heap.Value)) {
	if !parts.Hashed {
		for n := range parts.Locals {
			visit(n, field(info, parts.Names+8*n))
		}
		return
	}
	// The entries of a NameToIndexHashTable are a name and a number.
	_, table := t.open(field(info, parts.Names))
	for at := uint64(arrayData + 3*8); at < uint64(len(table)); at += 16 {
		if number := field(table, at+8); !number.IsPointer() && uint64(number.Smi()) < parts.Locals {
			visit(uint64(number.Smi()), field(table, at))
		}
	}
}

type functionKey struct {
	shared heap.Value
	kind   graph.Kind
}

// classOfFunction returns the class of a closure, or with the kind Object that of its suspended calls.
func (t *tracer) classOfFunction(closure []byte, kind graph.Kind) uint32 {
	key := functionKey{shared: field(closure, t.FunctionShared), kind: kind}
	class, known := t.functions[key]
	if !known {
		class = t.g.AddClass(graph.Class{Kind: kind})
		t.functions[key], t.names.firstContexts[class] = class, field(closure, t.FunctionContext)
	}
	return class
}
