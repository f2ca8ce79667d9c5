package request

import (
	"encoding/binary"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/jsprof/jsprof/internal/outside/target"
	"github.com/jsprof/jsprof/internal/outside/v8/heap"
)

const (
	stringType, oddballType, mapType, objectType, arrayType, closureType, contextType = 8, 131, 200, 1057, 2119, 2066, 210

	spaceStart, spaceSize = 0x7f00_0000_0000, 1 << 18
)

// space is a heap that is made by hand. Each object has a map of its own, whose shape the reader is told.
type space struct {
	data   []byte
	meta   heap.Value
	reader *Reader
}

type fields = map[string]heap.Value

func newSpace() *space {
	s := &space{data: make([]byte, 64, spaceSize), meta: spaceStart + 64 + 1}
	s.mapOf(mapType)
	var cache target.Cache
	cache.Reset(s)
	layout := Layout{Object: objectType, Array: arrayType, Map: heap.Absent, Symbol: heap.Absent, Regexp: heap.Absent, ContextCell: heap.Absent, Hole: heap.Absent}
	s.reader = NewReader(heap.New(heap.Layout{TaggedSize: 8, MapType: mapType, OddballType: oddballType}, &cache), layout, s, &Program{})
	return s
}

func (s *space) ReadAt(p []byte, at uint64) int {
	return copy(p, s.data[:spaceSize][min(at-spaceStart, spaceSize):])
}

func (s *space) ContextOf(closure heap.Value) heap.Value {
	return s.reader.heap.Field(s.reader.heap.As(closure, closureType), 8)
}

// ScopeOf knows one scope, whose second variable is assigned.
func (s *space) ScopeOf(context heap.Value) (*Scope, heap.Value) {
	if s.reader.heap.TypeOf(context) != contextType {
		return nil, 0
	}
	return &Scope{Variables: []Variable{{Name: "idx", Index: 1}, {Name: "stack", Index: 2, Assigned: true}}}, s.reader.heap.Element(context, 0)
}

func (s *space) words(words ...heap.Value) heap.Value {
	o := heap.Value(spaceStart + len(s.data) + 1)
	for _, word := range words {
		s.data = binary.LittleEndian.AppendUint64(s.data, uint64(word))
	}
	return o
}

func (s *space) store(slot heap.Slot, v heap.Value) {
	binary.LittleEndian.PutUint64(s.data[slot-spaceStart:], uint64(v))
}

func (s *space) mapOf(t heap.Value) heap.Value { return s.words(s.meta, t<<32, 0) }

func (s *space) text(text string) heap.Value {
	o := s.words(s.mapOf(stringType), heap.Value(len(text))<<32)
	s.data = append(append(s.data, text...), make([]byte, -len(text)&7)...)
	return o
}

func (s *space) oddball(text string) heap.Value {
	return s.words(s.mapOf(oddballType), 0, s.text(text))
}

func (s *space) context(outer, constant, assigned heap.Value) heap.Value {
	return s.words(s.mapOf(contextType), 3<<32, outer, constant, assigned)
}

func (s *space) object(properties fields) heap.Value {
	m, shape := s.mapOf(objectType), &shape{}
	o := s.words(m)
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		shape.properties = append(shape.properties, property{name: name, slot: s.words(properties[name]).Slot(0)})
	}
	s.reader.recognise(shape)
	s.reader.shapes[m] = shape
	return o
}

// request returns one of Fastify's.
func (s *space) request(template, finished string) heap.Value {
	response := s.object(fields{"finished": s.oddball(finished), "req": 0})
	message := s.object(fields{"rawHeaders": 0, "_dumped": 0, "method": s.text("GET"), "url": s.text("/value"), "socket": s.object(fields{"_httpMessage": response})})
	s.store(response.Slot(16), message)
	return s.object(fields{"raw": message, "@fastify.context": s.object(fields{"config": s.object(fields{"url": s.text(template)})})})
}

func TestOnlyACertainRequestGivesARoute(t *testing.T) {
	s := newSpace()
	open, other, ended := s.request("/open", "false"), s.request("/other", "false"), s.request("/ended", "true")
	for name, c := range map[string]struct {
		argument, held, context heap.Value
		want                    string
	}{
		"an argument":           {argument: open, want: "GET /open"},
		"a register":            {held: open, want: "GET /open"},
		"an outer constant":     {context: s.context(s.context(0, open, 0), 0, 0), want: "GET /open"},
		"an assigned variable":  {context: s.context(0, 0, open)},
		"two open ones":         {argument: open, held: other},
		"a stale register":      {held: ended},
		"an ended argument":     {argument: ended, want: "GET /ended"},
		"one ended, one open":   {argument: ended, context: s.context(0, open, other), want: "GET /open"},
		"a response to our own": {argument: s.object(fields{"rawHeaders": 0, "_dumped": 0, "method": s.oddball("null"), "url": 0, "socket": 0})},
	} {
		s.reader.heap.Memory.Forget()
		search := s.reader.Search()
		search.Argument(c.argument)
		search.Held(c.held)
		search.Context(c.context)
		if got := search.Route(func() bool { return true }); got != c.want {
			t.Errorf("%s gives %q, want %q", name, got, c.want)
		}
	}
}

// FuzzSearch has holders, closures, contexts and arrays point at each other at random. A search must end, and read no URL's value.
func FuzzSearch(f *testing.F) {
	for step := range 40 {
		var seed []byte
		for n := range 250 {
			seed = append(seed, byte(n*n*step+n))
		}
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, choices []byte) {
		s := newSpace()
		values := []heap.Value{0, 1 << 32, s.text("GET"), s.text("/a/:b"), s.oddball("false"), s.request("/open", "false")}
		var slots []heap.Slot
		add := func(o heap.Value, first, count int) {
			values = append(values, o)
			for n := range count {
				slots = append(slots, o.Slot(uint64(8*(first+n))))
			}
		}
		for _, row := range holders {
			properties := fields{"onClose": 0, "path": 0, "matched": 0, "isStopped": 0, "destination": 0}
			for _, key := range slices.Concat(row.keys, row.via, row.template) {
				properties[key] = 0
			}
			add(s.object(properties), 1, len(properties))
			add(s.context(0, 0, 0), 2, 3)
			add(s.words(s.mapOf(closureType), 0), 1, 1)
			add(s.words(s.mapOf(arrayType), 0, 0, 3<<32), 2, 1)
		}
		for n, choice := range choices[:min(len(choices), len(slots))] {
			s.store(slots[n], values[int(choice)%len(values)])
		}
		for _, v := range values {
			search := s.reader.Search()
			search.Argument(v)
			search.Context(v)
			search.Resource(v)
			for context := range search.Callbacks() {
				search.Context(context)
			}
			_ = slices.Collect(s.reader.Resolvers(v))
			if route := search.Route(func() bool { return true }); strings.Contains(route, "value") {
				t.Errorf("the route is %q", route)
			}
		}
	})
}
