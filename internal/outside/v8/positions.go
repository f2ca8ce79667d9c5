package v8

import "encoding/binary"

// position is V8's packed source position.
type position uint64

// offset is the place in the script, or -1.
func (p position) offset() int32 {
	const external = 1
	if p&external != 0 {
		return -1
	}
	return int32(p>>1&(1<<30-1)) - 1
}

// inlining numbers the inlined call that the position is in, or is -1.
func (p position) inlining() int { return int(p>>31&(1<<16-1)) - 1 }

func newPosition(offset, inlining int32) position {
	return position(uint32(offset+1)&(1<<30-1))<<1 | position(uint16(inlining+1))<<31
}

// positionTable is a source position table: pairs of deltas, for an offset in code and a position.
type positionTable struct {
	data    []byte
	flagged bool
}

func (t positionTable) entries(yield func(offset int64, p position) bool) {
	offset, p := int64(-1), int64(0)
	for data := t.data; len(data) > 0; {
		first, n := binary.Uvarint(data)
		if n <= 0 {
			return
		}
		delta, m := binary.Varint(data[n:])
		if m <= 0 {
			return
		}
		data, p = data[n+m:], p+delta
		if t.flagged {
			offset += int64(first >> 2)
		} else {
			// The sign says whether a statement starts here.
			offset += int64(first >> 1)
		}
		if !yield(offset, position(p)) {
			return
		}
	}
}

// at returns the position of the code at an offset.
func (t positionTable) at(offset int64) (found position) {
	for entry, p := range t.entries {
		if entry > offset {
			break
		}
		found = p
	}
	return found
}

// offsetOf returns the first code that has a place in the script.
func (t positionTable) offsetOf(scriptOffset int32) (int64, bool) {
	for entry, p := range t.entries {
		if p.offset() == scriptOffset {
			return max(entry, 0), true
		}
	}
	return 0, false
}

// baselineOffset returns the bytecode that Sparkplug compiled to the machine code at
// an offset, or -1 for the prologue. The table has the length of the prologue's code and
// then of each bytecode's. Without sizes only the prologue can be told.
func baselineOffset(table, bytecodes, sizes []byte, offset uint64) (bytecode int64, ok bool) {
	const prefixes = 4 // the opcodes that widen the next one's operands
	count := len(sizes) / 3
	var end uint64
	for at := -1; ; {
		length, n := binary.Uvarint(table)
		if n <= 0 {
			return 0, false
		}
		if table, end = table[n:], end+length; offset < end {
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
