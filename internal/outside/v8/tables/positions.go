// Package tables decodes the byte arrays that V8 keeps beside its code. It reads no process.
package tables

import "encoding/binary"

// Position is a packed SourcePosition (src/codegen/source-position.h).
type Position uint64

// Offset is the place in the script, or -1.
func (p Position) Offset() int32 {
	const external = 1
	if p&external != 0 {
		return -1
	}
	return int32(p>>1&(1<<30-1)) - 1
}

// Inlining numbers the inlined call that the position is in, or is -1.
func (p Position) Inlining() int { return int(p>>31&(1<<16-1)) - 1 }

// NewPosition packs an offset in a script and the number of an inlined call.
func NewPosition(offset, inlining int32) Position {
	return Position(uint32(offset+1)&(1<<30-1))<<1 | Position(uint16(inlining+1))<<31
}

// PositionTable is a source position table: pairs of deltas, for an offset in code and a position
// (src/codegen/source-position-table.cc).
type PositionTable struct {
	Data []byte
	// ExtraFlags is how many flags lie below each offset in code, besides the one that says whether a statement starts there.
	ExtraFlags uint8
}

// Entries yields each offset in code with its position.
func (t PositionTable) Entries(yield func(offset int64, p Position) bool) {
	offset, p := int64(-1), int64(0)
	for data := t.Data; len(data) > 0; {
		first, n := binary.Uvarint(data)
		if n <= 0 {
			return
		}
		delta, m := binary.Varint(data[n:])
		if m <= 0 {
			return
		}
		data, p = data[n+m:], p+delta
		offset += int64(first >> (1 + t.ExtraFlags))
		if !yield(offset, Position(p)) {
			return
		}
	}
}

// At returns the position of the code at an offset.
func (t PositionTable) At(offset int64) (found Position) {
	for entry, p := range t.Entries {
		if entry > offset {
			break
		}
		found = p
	}
	return found
}

// OffsetOf returns the first code that has a place in the script.
func (t PositionTable) OffsetOf(scriptOffset int32) (int64, bool) {
	for entry, p := range t.Entries {
		if p.Offset() == scriptOffset {
			return max(entry, 0), true
		}
	}
	return 0, false
}

// BaselineOffset returns the bytecode that Sparkplug compiled to the machine code at
// an offset, or -1 for the prologue. The table has the length of the prologue's code and
// then of each bytecode's. Without sizes only the prologue can be told
// (src/baseline/bytecode-offset-iterator.cc).
func BaselineOffset(table, bytecodes, sizes []byte, offset uint64) (bytecode int64, ok bool) {
	const prefixes = 4 // the opcodes that widen the next one's operands
	count := len(sizes) / 3
	var end uint64
	for at := -1; ; {
		length, n := binary.Uvarint(table)
		if n <= 0 {
			return 0, false
		}
		table, end = table[n:], end+length
		if offset < end {
			return int64(at), true
		}
		switch {
		case count == 0 || at >= len(bytecodes):
			return 0, false
		case at < 0:
			at = 0
		case bytecodes[at] >= prefixes:
			at += int(sizes[int(bytecodes[at])%count])
		case at+1 < len(bytecodes):
			at += 1 + int(sizes[count*(1+int(bytecodes[at]&1))+int(bytecodes[at+1])%count])
		}
	}
}
