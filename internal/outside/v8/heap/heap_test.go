package heap

import (
	"encoding/binary"
	"errors"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/jsprof/jsprof/internal/outside/target"
)

const (
	mapType, oddballType, objectType, arrayType = 200, 131, 1057, 175
	cage, spaceSize                             = 0x7f00_0000_0000, 1 << 16
)

// space is a process's memory, with objects put there by hand.
type space struct {
	data []byte
	word int
	meta Value
	// beforeRead, if set, may change the memory.
	beforeRead func()
}

func (s *space) ReadAt(p []byte, at uint64) int {
	if s.beforeRead != nil {
		s.beforeRead()
	}
	return copy(p, s.data[:spaceSize][min(at-cage, spaceSize):])
}

func newSpace(word int) *space {
	s := &space{data: make([]byte, 64, spaceSize), word: word}
	s.meta = s.next()
	s.mapOf(mapType, 0, 0, 0)
	return s
}

func (s *space) heap() *Heap {
	var cache target.Cache
	cache.Reset(s)
	return New(Layout{TaggedSize: uint64(s.word), CageBase: cage, MapType: mapType, OddballType: oddballType, DescriptorHeader: uint64(s.word) + 8}, &cache)
}

func smi(n int) Value { return Value(n) << 32 }

func (s *space) next() Value { return Value(cage + len(s.data) + 1) }

func (s *space) tagged(values ...Value) {
	for _, v := range values {
		switch {
		case s.word == 8:
			s.data = binary.LittleEndian.AppendUint64(s.data, uint64(v))
		case v.IsPointer():
			s.raw(uint32(v))
		default:
			s.raw(uint32(v.Smi() << 1))
		}
	}
}

func (s *space) raw(values ...uint32) {
	for _, v := range values {
		s.data = binary.LittleEndian.AppendUint32(s.data, v)
	}
}

func (s *space) store(slot Slot, v Value) {
	end := s.data
	s.data = s.data[:slot-cage]
	s.tagged(v)
	s.data = end
}

func (s *space) align() { s.data = append(s.data, make([]byte, -len(s.data)&(s.word-1))...) }

func (s *space) mapOf(t Type, sizes, bitField3 uint32, descriptors Value) Value {
	m := s.next()
	s.tagged(s.meta)
	s.raw(sizes, uint32(t), bitField3)
	s.align()
	s.tagged(0, 0, descriptors)
	return m
}

func (s *space) object(m Value, fields ...Value) Value {
	o := s.next()
	s.tagged(m)
	s.tagged(fields...)
	return o
}

func (s *space) array(elements ...Value) Value {
	return s.object(s.mapOf(arrayType, 0, 0, 0), append([]Value{smi(len(elements))}, elements...)...)
}

func (s *space) string(t Type, size int, parts ...Value) Value {
	o := s.object(s.mapOf(t|oneByte, 0, 0, 0))
	s.raw(0, uint32(size))
	s.tagged(parts...)
	return o
}

func (s *space) flat(text string) Value {
	o := s.string(sequentialString, len(text))
	s.data = append(s.data, text...)
	s.align()
	return o
}

// shaped builds a string out of concatenations, slices and forwarders.
func (s *space) shaped(t *rapid.T, text string, depth int) Value {
	switch rapid.IntRange(0, min(depth, 1)*4).Draw(t, "shape") {
	case 1:
		cut := rapid.IntRange(0, len(text)).Draw(t, "cut")
		return s.string(consString, len(text), s.shaped(t, text[:cut], depth-1), s.shaped(t, text[cut:], depth-1))
	case 2:
		return s.string(slicedString, len(text), s.shaped(t, "<<"+text+">", depth-1), smi(2))
	case 3:
		return s.string(thinString, len(text), s.shaped(t, text, depth-1))
	case 4:
		if s.word == 8 {
			return s.object(s.flat(text) - 1)
		}
	}
	return s.flat(text)
}

func (s *space) slotWith(v Value) Slot { return s.array(v).Slot(2 * uint64(s.word)) }

func eachWidth(t *testing.T, test func(t *testing.T, word int)) {
	t.Run("full", func(t *testing.T) { test(t, 8) })
	t.Run("compressed", func(t *testing.T) { test(t, 4) })
}

func TestStringsOfEveryShape(t *testing.T) {
	eachWidth(t, func(t *testing.T, word int) {
		rapid.Check(t, func(t *rapid.T) {
			s, text := newSpace(word), rapid.StringMatching("[a-z]{0,40}").Draw(t, "text")
			if got, err := s.heap().TextName(s.slotWith(s.shaped(t, text, 5))); got != text || err != nil {
				t.Fatalf("read %q, %v", got, err)
			}
		})
	})
}

func TestFailedReadsHaveNames(t *testing.T) {
	s := newSpace(8)
	loop := s.string(thinString, 5, 0)
	s.store(loop.Slot(16), loop)
	for name, test := range map[string]struct {
		value Value
		want  error
	}{
		"undefined":                   {s.object(s.mapOf(oddballType, 0, 0, 0)), ErrNotString},
		"a Smi":                       {smi(7), ErrNotString},
		"an array":                    {s.array(), ErrNotString},
		"unmapped memory":             {cage + 2*spaceSize + 1, ErrMoved},
		"a string that is its own":    {loop, ErrMoved},
		"an uncached external string": {s.string(externalString|uncached, 5, 0), ErrUncached},
	} {
		if _, err := s.heap().TextName(s.slotWith(test.value)); !errors.Is(err, test.want) {
			t.Errorf("%s: %v, want %v", name, err, test.want)
		}
	}
}

// A stale pointer leads into the middle of some object, where a field that points to another object looks like a map.
func TestOnlyAMapIsAMap(t *testing.T) {
	eachWidth(t, func(t *testing.T, word int) {
		s := newSpace(word)
		// Where a map has its type, this object has the type of a string.
		other := s.object(s.mapOf(objectType, 0, 0, 0))
		s.raw(0, sequentialString)
		stale := s.object(other)
		s.raw(0, 4096)
		if got := s.heap().TypeOf(stale); got != NoType {
			t.Errorf("a field is taken for the map of type %d", got)
		}
		if got, err := s.heap().TextName(s.slotWith(stale)); err == nil {
			t.Errorf("read %d bytes of the heap as a name", len(got))
		}
	})
}

func TestStringThatAnotherReplacesIsNeverMistaken(t *testing.T) {
	for scavengeAt := range 12 {
		s := newSpace(8)
		pad := func() { s.data = append(s.data, make([]byte, 4096)...) }
		pad()
		first := s.flat("app.js")
		pad()
		second := s.flat("app.js")
		pad()
		slot, reads := s.slotWith(first), 0
		s.beforeRead = func() {
			if reads++; reads == scavengeAt {
				s.store(slot, second)
				copy(s.data[first.Address()-cage+16:], "secret")
			}
		}
		if got, err := s.heap().TextName(slot); got != "app.js" {
			t.Errorf("with a scavenge before read %d: %q, %v", scavengeAt, got, err)
		}
	}
}

func TestProperties(t *testing.T) {
	eachWidth(t, func(t *testing.T, word int) {
		s := newSpace(word)
		keys := []Value{s.flat("inside"), s.flat("outside"), s.flat("constant"), s.flat("getter")}
		descriptors := s.object(s.mapOf(arrayType, 0, 0, 0))
		s.raw(0, 0)
		s.tagged(keys[0], smi(0), 0, keys[1], smi(1<<indexShift), 0, keys[2], smi(inDescriptor), smi(3), keys[3], smi(isAccessor|inDescriptor), smi(4))
		fast := s.object(s.mapOf(objectType, 3<<8|4, 4<<10, descriptors), s.array(smi(2)), 0, smi(1))

		undefined := s.object(s.mapOf(oddballType, 0, 0, 0))
		table := s.array(0, 0, smi(5), 0, 0, keys[0], smi(1), 0, undefined, undefined, undefined, keys[1], smi(2), 0, keys[2], smi(3), 0, keys[3], smi(4), smi(isAccessor))
		slow := s.object(s.mapOf(objectType, 0, 1<<21, 0), table)

		h := s.heap()
		for _, o := range []Value{fast, slow} {
			var got []int32
			for _, name := range []string{"inside", "outside", "constant", "getter", "absent"} {
				got = append(got, h.Load(h.Property(o, name)).Smi())
			}
			if !slices.Equal(got, []int32{1, 2, 3, 0, 0}) {
				t.Errorf("values %v", got)
			}
		}
	})
}

// FuzzObjects reads a heap that starts out sound, with bytes changed at random.
func FuzzObjects(f *testing.F) {
	f.Add([]byte{200, 0, 0xff})
	f.Fuzz(func(_ *testing.T, edits []byte) {
		s := newSpace(8)
		text := s.string(consString, 6, s.flat("abc"), s.string(slicedString, 3, s.flat("xdefx"), smi(1)))
		o := s.object(s.mapOf(objectType, 0, 1<<21, 0), s.array(0, 0, smi(1), s.flat("key"), text, 0))
		for ; len(edits) >= 3; edits = edits[3:] {
			s.data[int(binary.LittleEndian.Uint16(edits))%len(s.data)] = edits[2]
		}
		h := s.heap()
		_, _ = h.TextName(h.Property(o, "key"))
	})
}
