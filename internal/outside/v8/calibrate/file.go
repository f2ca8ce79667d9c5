package calibrate

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// This file searches for the tables that a binary with symbols has names for.

// FirstBuiltin is the name of the built-in whose number is zero.
const FirstBuiltin = "DeoptimizationEntry_Eager"

// findBuiltins takes the built-ins' addresses from the isolate, and finds the file's own tables of their places and names.
func (s *search) findBuiltins() {
	const reach, alignment, fewest = 128 << 10, 16, 1500
	s.set("isolateSelf", s.selfPointer(s.Isolate))
	var entries []uint64
	for at := s.Isolate; at < s.Isolate+reach; at += 8 {
		if entry := s.InFile(s.Heap.Memory.Word(at)); entry != 0 && entry%alignment == 0 {
			entries = append(entries, entry)
			continue
		}
		if len(entries) >= fewest {
			break
		}
		entries = entries[:0]
	}
	if len(entries) < fewest {
		s.fail("the table of built-ins was not found")
		return
	}
	start := s.set("builtinsStart", slices.Min(entries))
	s.set("builtinCount", uint64(len(entries)))

	// Each has a LayoutDescription, which begins with its offset and its size (src/snapshot/embedded/embedded-data.h).
	last := uint64(slices.Index(entries, slices.Max(entries)))
	s.findIfAny("builtinPlaceSize", steps(8, 24, 4), func(size uint64) bool {
		for at := range s.file.Find(le.AppendUint32(nil, uint32(entries[last]-start))) {
			table := at - last*size
			if !anyOf(steps(0, uint64(len(entries)), 1), func(n uint64) bool { return uint64(s.file.Int32(table+n*size)) != entries[n]-start }) {
				s.set("builtinPlaces", table)
				return true
			}
		}
		return false
	})
	if s.get("builtinPlaces") == 0 && s.file.FrameHeader == 0 {
		s.fail("the places of the built-ins were not found")
	}

	// The names are behind pointers, which only a process has relocated.
	nameAt := func(at uint64) string {
		name, _ := s.file.CString(s.Heap.Memory.Word(s.Bias+at) - s.Bias)
		return name
	}
	var data [][]byte
	var starts []uint64
	for address, size := range s.file.DataSegments {
		data, starts = append(data, s.Heap.Memory.Bytes(s.Bias+address, int(size))), append(starts, address)
	}
	for text := range s.file.Find([]byte(FirstBuiltin + "\x00")) {
		for n, segment := range data {
			at := bytes.Index(segment, le.AppendUint64(nil, s.Bias+text))
			if at < 0 {
				continue
			}
			table := starts[n] + uint64(at)
			if _, found := s.findIfAny("builtinNameSize", steps(8, 48, 8), func(size uint64) bool { return nameAt(table+size) == "DeoptimizationEntry_Lazy" }); found {
				s.set("builtinNames", table)
				return
			}
		}
	}
}

// findTables finds two arrays by how they begin. Without the first, Sparkplug's frames have no position.
func (s *search) findTables() {
	// Bytecodes::kBytecodeSizes has a row for each scale. Four prefixes come first, and then breakpoints with more and more operands.
	const fewest, most = 150, 256
	for at := range s.file.Find([]byte{1, 1, 1, 1, 1, 2, 3, 4, 5}) {
		if _, found := s.findIfAny("bytecodeCount", steps(fewest, most, 1), func(count uint64) bool {
			return s.file.Holds(at+count, []byte{1, 1, 1, 1, 1, 3, 5, 7, 9}) && s.file.Holds(at+2*count, []byte{1, 1, 1, 1, 1, 5, 9, 13, 17})
		}); found {
			s.set("bytecodeSizes", at)
			break
		}
	}
	// The operand counts of a translation begin with those of frames, and end with 2 for feedback and 1 for a match.
	for _, frames := range [...][]uint32{{6, 4, 3, 3, 2}, {5, 3, 3, 3, 2}} {
		begin, _ := binary.Append(nil, le, frames)
		for at := range s.file.Find(begin) {
			count := func(n uint64) int32 { return s.file.Int32(at + 4*n) }
			for n := uint64(40); n < 64; n++ {
				if count(n-2) == 2 && count(n-1) == 1 {
					s.set("operandCounts", at)
					s.set("opcodeCount", n)
					return
				}
			}
		}
	}
}
