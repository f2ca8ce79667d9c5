package heap

import "github.com/jsprof/jsprof/internal/outside/target"

// With pointer compression a field has the lower half of an address. V8's sandbox then keeps code, bytecode
// and their tables out of that cage, in one of their own, and objects reach them and all else
// outside by an index into one of the isolate's tables (src/sandbox/README.md).

// Sandbox has the addresses that one isolate's fields count from.
type Sandbox struct {
	// TrustedBase is the cage of the trusted objects.
	TrustedBase uint64
	// Code is zero where Trusted has the code too.
	Trusted, Code Table
}

// External leads to native memory. Some builds have it without the rest of the sandbox.
type External struct {
	Table
	// Embedded returns where the characters of an uncached external string are. The memory is nil if that is unknown.
	Embedded func(memory *target.Cache, resource uint64, length int, wide bool) (target.Memory, uint64)
}

// Table is an array of addresses, each below some bits that tell its type.
type Table struct {
	Base uint64
	// Shift makes a handle an index, and Stride an index an offset.
	Shift, Stride uint64
}

// The shifts of handles (include/v8-internal.h).
const (
	TrustedShift  = 9
	ExternalShift = 6
)

// Entry returns the address that a handle stands for, or zero.
func (h *Heap) Entry(t Table, handle uint32) uint64 {
	const addressBits = 1<<48 - 1
	if handle == 0 || t.Base == 0 {
		return 0
	}
	return h.Memory.Word(t.Base+uint64(handle)>>t.Shift*t.Stride) & addressBits
}

// TrustedHeader returns the size of what precedes the fields of an object that [Heap.Trusted] leads to: its map and, in the sandbox, its handle.
func (l *Layout) TrustedHeader() uint64 {
	if l.Sandbox != nil {
		return 2 * l.TaggedSize
	}
	return l.TaggedSize
}

// Protected returns a field by which one trusted object points to another.
func (h *Heap) Protected(o Value, offset uint64) Value { return h.protect(h.Field(o, offset)) }

// ProtectedElement is Protected for an array's element.
func (h *Heap) ProtectedElement(array Value, index uint64) Value {
	return h.protect(h.Element(array, index))
}

func (h *Heap) protect(v Value) Value {
	if h.Sandbox == nil || !v.IsPointer() {
		return v
	}
	return Value(h.Sandbox.TrustedBase + uint64(uint32(v)))
}

// Trusted returns a field by which an ordinary object points to a trusted one.
func (h *Heap) Trusted(o Value, offset uint64) Value {
	if h.Sandbox == nil {
		return h.Field(o, offset)
	}
	const isCode = 1
	handle, table := h.Uint32(o, offset), h.Sandbox.Trusted
	if handle&isCode != 0 && h.Sandbox.Code.Base != 0 {
		table = h.Sandbox.Code
	}
	if address := h.Entry(table, handle); address != 0 {
		return Value(address | 1)
	}
	return 0
}

// ExternalPart returns an external string's resource, or with an index of 1 its characters.
func (h *Heap) ExternalPart(s Value, index uint64) uint64 {
	if h.External == nil {
		return h.Word(s, h.TaggedSize+8+8*index)
	}
	return h.Entry(h.External.Table, h.Memory.Uint32(uint64(h.stringPart(s, index))))
}

// Word returns an object's field of 64 bits that is not tagged. With compression it need not be aligned.
func (h *Heap) Word(o Value, offset uint64) uint64 {
	return uint64(h.Uint32(o, offset)) | uint64(h.Uint32(o, offset+4))<<32
}

// SmiInFrame returns the small integer in a register or on the stack, where it is not widened as a Value is.
func (l *Layout) SmiInFrame(word uint64) int32 {
	if l.TaggedSize == 8 {
		return Value(word).Smi()
	}
	return int32(word) >> 1
}
