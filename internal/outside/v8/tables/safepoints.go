package tables

import "encoding/binary"

// SafepointHeader is the size of what precedes the entries of Maglev's safepoint table.
const SafepointHeader = 16

// Safepoints is a MaglevSafepointTable, which follows the instructions (src/codegen/maglev-safepoint-table.h).
type Safepoints struct {
	// Entries has as many bytes as ParseSafepoints asks for.
	Entries []byte

	pcSize, exitSize, entrySize int
}

// ParseSafepoints reads a table's header, and returns the size of its entries. From V8 13 on, a count of stack slots comes first.
func ParseSafepoints(header []byte, slotsFirst bool) (s Safepoints, size int) {
	const mostEntries = 1 << 20
	if len(header) < SafepointHeader {
		return s, 0
	}
	if slotsFirst {
		header = header[4:]
	}
	count, sizes := binary.LittleEndian.Uint32(header), binary.LittleEndian.Uint32(header[4:])
	registers, pcSize, exitSize := int(sizes>>1&7), int(sizes>>4&7), int(sizes>>7&7)
	if hasExits := sizes&1 != 0; !hasExits || count > mostEntries || pcSize == 0 {
		return s, 0
	}
	// An entry has its address, its exit and that one's address, a count of slots and a set of registers.
	s = Safepoints{pcSize: pcSize, exitSize: exitSize, entrySize: 2*pcSize + exitSize + 1 + registers}
	return s, int(count) * s.entrySize
}

// LazyExit returns the deoptimization exit of the call that returns to an offset in the code.
func (s *Safepoints) LazyExit(offset uint64) (exit uint64, ok bool) {
	number := func(b []byte) uint64 {
		var word [8]byte
		copy(word[:], b)
		return binary.LittleEndian.Uint64(word[:])
	}
	for entries := s.Entries; s.entrySize > 0 && len(entries) >= s.entrySize; entries = entries[s.entrySize:] {
		// The exit's number is one too high, so that zero is none.
		if exit := number(entries[s.pcSize:][:s.exitSize]); exit != 0 && number(entries[:s.pcSize]) == offset {
			return exit - 1, true
		}
	}
	return 0, false
}
