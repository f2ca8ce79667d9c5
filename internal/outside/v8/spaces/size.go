package spaces

import "github.com/jsprof/jsprof/internal/outside/v8/heap"

// sizeRule gives the size of an object that has a length: base, and unit bytes for each element.
type sizeRule struct {
	base, unit uint32
	// The length is in the 32 bits at this offset, or in the lowest bits of them.
	at, bits uint8
}

// Shape is what a map says of its objects.
type Shape struct {
	Type heap.Type
	// Size is zero if each object has its own.
	Size uint64
	rule sizeRule
}

// Shape reads a map. Its type is NoType if it is none.
func (l *Layout) Shape(objects *heap.Heap, m heap.Value) Shape {
	t := objects.TypeOfMap(m)
	if t == heap.NoType {
		return Shape{Type: t}
	}
	const sizes, wide, oneByte = 8, 2, 8
	fields := objects.Uint32(m, sizes)
	shape := Shape{Type: t, Size: 8 * uint64(fields&0xff), rule: sizeRule{base: 16, at: 12, unit: 8}}
	switch rule, special := l.sizes[t]; {
	case special:
		shape.rule = rule
	case t < Symbol && t&oneByte != 0:
		shape.rule.unit = 1
	case t < Symbol:
		shape.rule.unit = wide
	case t == l.Types.PropertyArray:
		shape.rule.bits = 10
	case t == l.Types.WasmArray:
		shape.rule = sizeRule{base: 24, at: 16, unit: fields >> 8 & 0xff}
	case t == l.Types.WasmStruct:
		shape.Size = 8 * uint64(fields>>8&0xffff)
	}
	return shape
}

// Size returns the size of the object that b begins with, or zero if b has too little of it.
func (l *Layout) Size(objects *heap.Heap, shape *Shape, b []byte) uint64 {
	if shape.Size != 0 {
		return shape.Size
	}
	field := func(at int) uint64 {
		if at+4 > len(b) {
			return 0
		}
		return uint64(le.Uint32(b[at:]))
	}
	if len(b) < 16 {
		return 0
	}
	var size uint64
	switch shape.Type {
	case BigInt:
		size = 16 + 8*(field(8)>>1)
	case l.Types.PreparseData:
		size = 16 + (field(8)+7)&^7 + 8*field(12)
	case l.Types.FeedbackMetadata:
		const slotsInWord = 6
		size = 16 + 4*((field(8)+slotsInWord-1)/slotsInWord)
		if l.Node >= 24 {
			size += 2 * field(12)
		}
	case l.Types.ScopeInfo:
		size = l.Scope(b).Size
	case l.Types.Instructions:
		const codeAlignment = 64
		size = 32 + field(24)
		if l.Node == 20 {
			// The Code object has the sizes of the instructions and of what follows them.
			code := heap.Value(le.Uint64(b[8:]))
			size = 16 + uint64(objects.Uint32(code, 56)) + uint64(objects.Uint32(code, 60))
		}
		size = (size + codeAlignment - 1) &^ (codeAlignment - 1)
	default:
		length := field(int(shape.rule.at))
		if shape.rule.bits != 0 {
			length &= 1<<shape.rule.bits - 1
		}
		size = uint64(shape.rule.base) + uint64(shape.rule.unit)*length
	}
	return (size + 7) &^ 7
}
