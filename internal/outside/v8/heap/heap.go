// Package heap reads V8's objects in another process: tagged values, maps, arrays, strings
// and properties. That memory changes while it is read, so every pointer, type and length is checked.
//
// Most reads give zero when they fail, which is no pointer and passes no later check.
package heap

import "github.com/jsprof/jsprof/internal/outside/target"

// Value is a tagged value at full width: a heap address plus one, or a Smi in the upper half.
type Value uint64

// IsPointer reports whether the value refers to a heap object, strongly or weakly.
func (v Value) IsPointer() bool { return v&1 == 1 }

// Smi returns the small integer that the value is.
func (v Value) Smi() int32 { return int32(v >> 32) }

// Address drops the tag, and the mark of a weak reference.
func (v Value) Address() uint64 { return uint64(v) &^ 3 }

// Strong drops the mark of a weak reference.
func (v Value) Strong() Value { return v &^ 2 }

// Slot is the address of a tagged field.
type Slot uint64

// Slot returns the object's field at an offset, or zero if the value is no object.
func (v Value) Slot(offset uint64) Slot {
	if !v.IsPointer() {
		return 0
	}
	return Slot(v.Address() + offset)
}

// Type is an InstanceType.
type Type uint32

const (
	// Absent stands for a type that a version of V8 lacks.
	Absent Type = 1<<16 + iota
	// NoType is the type of whatever is not a heap object. It differs from Absent, so that it matches nothing.
	NoType
)

// Layout is what differs between the heaps of two builds.
type Layout struct {
	// TaggedSize is 8, or 4 with pointer compression.
	TaggedSize uint64
	// CageBase is what compressed pointers count from.
	CageBase uint64
	// Sandbox and External are nil in a build that lacks them.
	External             *External
	Sandbox              *Sandbox
	MapType, OddballType Type
	// DescriptorHeader is the size of a DescriptorArray ahead of its entries.
	DescriptorHeader uint64
	// PlainLengths is set where an array's length is a number of 32 bits, and no Smi.
	PlainLengths bool
}

// Heap reads objects through a cache. It remembers the types of maps, so it
// must not outlive a major collection, which may free them.
type Heap struct {
	Layout
	Memory *target.Cache
	// Constant, if set, returns bytes that are part of the program and never change, or else nil. Its callers share them.
	Constant func(address uint64, size int) []byte

	types map[Value]Type
	// blanks stand for no string, as undefined and the empty one do, and never move. Each has what Text says of it.
	blanks map[Value]error
}

// New returns a reader of the heap in memory.
func New(layout Layout, memory *target.Cache) *Heap {
	return &Heap{Layout: layout, Memory: memory, types: map[Value]Type{}, blanks: map[Value]error{}}
}

// Load returns the value in a slot.
func (h *Heap) Load(slot Slot) Value {
	if slot == 0 {
		return 0
	}
	if h.TaggedSize == 8 {
		return Value(h.Memory.Word(uint64(slot)))
	}
	compressed := h.Memory.Uint32(uint64(slot))
	if compressed&1 == 0 {
		return Value(int32(compressed)>>1) << 32
	}
	return Value(h.CageBase + uint64(compressed))
}

// Field returns an object's tagged field.
func (h *Heap) Field(o Value, offset uint64) Value { return h.Load(o.Slot(offset)) }

// Uint32 returns an object's untagged field.
func (h *Heap) Uint32(o Value, offset uint64) uint32 {
	if !o.IsPointer() {
		return 0
	}
	return h.Memory.Uint32(o.Address() + offset)
}

// Follow returns where an object is now. A collection leaves the new address in place of the old copy's map.
func (h *Heap) Follow(o Value) Value {
	switch forward := h.Field(o, 0); {
	case forward == 0 || forward%8 != 0:
		return o
	case h.TaggedSize == 8:
		return forward + 1
	default:
		// With compression that is a Smi, which counts the fields from here to there (src/objects/map-word.h).
		return o + Value(forward.Smi())*Value(h.TaggedSize)
	}
}

// A FixedArray and a ByteArray have a map, a length and their content (src/objects/fixed-array.h).

// Length returns the length of an array, or zero.
func (h *Heap) Length(array Value) int {
	if h.PlainLengths && h.Uint32(array, h.TaggedSize) != 0 {
		return max(int(int32(h.Uint32(array, h.TaggedSize))), 0)
	}
	return h.SmiLength(array, h.TaggedSize)
}

// SmiLength returns a length that is a Smi, as that of bytecode is in every version, or zero.
func (h *Heap) SmiLength(o Value, offset uint64) int {
	if length := h.Field(o, offset); uint32(length) == 0 && length.Smi() > 0 {
		return int(length.Smi())
	}
	return 0
}

// ArrayData returns the address of an array's content.
func (h *Heap) ArrayData(array Value) uint64 { return array.Address() + 2*h.TaggedSize }

// ElementSlot returns the slot of an array's element, or zero if there is none.
func (h *Heap) ElementSlot(array Value, index uint64) Slot {
	if index >= uint64(h.Length(array)) {
		return 0
	}
	return Slot(h.ArrayData(array) + h.TaggedSize*index)
}

// Element returns an array's element, or zero if there is none.
func (h *Heap) Element(array Value, index uint64) Value { return h.Load(h.ElementSlot(array, index)) }
