package reach

import (
	"math"

	"github.com/jsprof/jsprof/internal/heap/graph"
	"github.com/jsprof/jsprof/internal/outside/v8/heap"
	"github.com/jsprof/jsprof/internal/outside/v8/spaces"
)

// body says how an object's references are found.
type body uint8

const (
	taggedBody body = iota
	rawBody
	externalBody
	contextBody
	pairsBody
	scriptBody
	// The rest are JavaScript's objects.
	objectBody
	functionBody
	generatorBody
	bufferBody
)

// shape is all that a map says of its objects, worked out once.
type shape struct {
	spaces.Shape
	m       heap.Value
	mapNode uint32
	// first is an object that has the map.
	first heap.Value
	class uint32
	body  body

	// References start at from, and have one label. What lies from weakFrom up to weakTo is weak or raw.
	from, weakFrom, weakTo uint64
	label                  uint32
	// inside has the labels of an object's words, and outside those of its array of properties.
	inside, outside []uint32
	// unit is the size of a string's characters.
	unit uint64
	// isParser is set for Node's HTTPParser.
	isParser bool
}

// shapeOf returns nil for what is no map.
func (t *tracer) shapeOf(m heap.Value) *shape {
	recent := &t.recentShapes[m/8%heap.Value(len(t.recentShapes))]
	if *recent != nil && (*recent).m == m {
		return *recent
	}
	s := t.shapes[m]
	if s == nil {
		if s = t.readShape(m); s == nil {
			return nil
		}
		t.shapes[m] = s
	}
	*recent = s
	return s
}

func (t *tracer) readShape(m heap.Value) *shape {
	s := &shape{Shape: t.Shape(t.objects, m), m: m, from: 8, weakFrom: math.MaxUint64, weakTo: math.MaxUint64}
	switch {
	case s.Type == heap.NoType, s.Size == 8 && s.Type < spaces.Symbol, s.Size < objectFields && s.Type >= t.Types.Proxy:
		return nil
	case s.Type < spaces.Symbol:
		t.describeString(s)
	case s.Type >= t.Types.Proxy:
		t.describeObject(s)
	default:
		t.describeInternal(s)
	}
	return s
}

func (t *tracer) describeString(s *shape) {
	const representation, sequential, external, oneByte = 7, 0, 2, 8
	s.class, s.from, s.unit = t.names.fixed(graph.String, graph.NameString), stringParts, 2-uint64(s.Type&oneByte/oneByte)
	switch s.Type & representation {
	case sequential:
		s.body = rawBody
	case external:
		s.body = externalBody
	}
}

func (t *tracer) describeObject(s *shape) {
	types := &t.Types
	s.body, s.inside = objectBody, make([]uint32, s.Size/8)
	switch {
	case s.Type >= types.FirstFunction && s.Type <= types.LastFunction && s.Size > t.FunctionContext:
		s.body, s.inside[t.FunctionContext/8] = functionBody, graph.ToScope
	case s.Type == types.Generator, s.Type == types.AsyncFunction, s.Type == types.AsyncGenerator:
		s.body = generatorBody
	case s.Type == types.ArrayBuffer:
		s.body = bufferBody
	case s.Type > types.Promise && t.names.baseConstructor(s.m).name == "WeakRef":
		// The number of this type depends on whether V8 was built with Intl and Temporal.
		s.weakFrom, s.weakTo = objectFields, objectFields+8
	}
	s.isParser = s.body == objectBody && s.Type != spaces.PlainObject && s.Type < types.Promise && t.names.baseConstructor(s.m).name == "HTTPParser"
	var keys []heap.Value
	for key, place := range t.objects.Places(s.m) {
		keys = append(keys, key)
		label := t.names.key(key, false)
		if offset, ok := place.InObject(); ok && offset < s.Size {
			s.inside[offset/8] = label
		}
		if offset, ok := place.InProperties(); ok {
			s.outside = append(s.outside, make([]uint32, max(int(offset/8)+1-len(s.outside), 0))...)
			s.outside[offset/8] = label
		}
	}
	if s.body != functionBody && s.body != generatorBody {
		s.class = t.g.AddClass(graph.Class{})
		t.names.unnamed = append(t.names.unnamed, unnamed{shape: s, keys: keys})
	}
}

func (t *tracer) describeInternal(s *shape) {
	types := &t.Types
	kind, name := graph.Engine, graph.NameEngine
	switch s.Type {
	case spaces.HeapNumber:
		kind, name, s.body = graph.Primitive, "number", rawBody
	case spaces.BigInt:
		kind, name, s.body = graph.Primitive, "bigint", rawBody
	case spaces.Symbol:
		kind, name = graph.Primitive, "symbol"
	case types.FixedArray, types.MapTable, types.SetTable, types.NumberDictionary, types.NameDictionary, types.GlobalDictionary, types.PropertyArray:
		kind, name, s.label = graph.Store, graph.NameStore, graph.Item
	case types.DoubleArray, types.ByteArray:
		kind, name, s.body = graph.Store, graph.NameStore, rawBody
	case types.EphemeronTable:
		kind, name, s.body = graph.Store, graph.NameStore, pairsBody
	case types.PropertyCell, types.Cell, types.ContextCell, types.AccessorPair, types.PromiseReaction, types.PromiseCapability:
		kind, name = graph.Link, graph.NameLink
	case types.WeakCell:
		// Its target, and the token that unregisters it.
		kind, name, s.weakFrom, s.weakTo = graph.Link, graph.NameLink, t.WeakCellTarget, t.WeakCellTarget+16
	case types.NativeContext:
		s.body = contextBody
	case types.Map:
		name, s.from = graph.NameShapes, mapPrototype
	case types.Descriptors:
		name = graph.NameShapes
	case types.Script:
		name, s.body = graph.NameCode, scriptBody
	case types.Shared, types.ScopeInfo, types.Code, types.FeedbackVector, types.FeedbackCell:
		name = graph.NameCode
	case types.TrustedByteArray, types.FeedbackMetadata, types.PreparseData:
		name, s.body = graph.NameCode, rawBody
	case types.Bytecode:
		const header = 48
		name, s.weakFrom = graph.NameCode, header
	case types.Instructions:
		const header = 24
		name, s.weakFrom = graph.NameCode, header
	case types.AllocationSite:
		// The last field links all sites in a weak list.
		name, s.weakFrom = graph.NameCode, s.Size-8
	case types.FreeSpace, types.Filler:
		s.body = rawBody
	case types.WasmArray, types.WasmStruct:
		kind, name = graph.Object, "(objects of WebAssembly)"
	default:
		if s.Type >= types.FirstContext && s.Type <= types.LastContext {
			kind, name, s.body = graph.Scope, graph.NameScope, contextBody
		}
	}
	s.class = t.names.fixed(kind, name)
}
