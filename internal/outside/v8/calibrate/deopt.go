package calibrate

import (
	"bytes"
	"maps"

	"github.com/jsprof/jsprof/internal/outside/v8/heap"
	"github.com/jsprof/jsprof/internal/outside/v8/tables"
)

// optional returns a stage whose failure only leaves its facts out.
func (s *search) optional(stage func()) func() {
	return func() {
		before := maps.Clone(s.facts)
		stage()
		if s.err != nil {
			s.err = nil
			maps.DeleteFunc(s.facts, func(name string, _ int32) bool {
				_, had := before[name]
				return !had
			})
		}
	}
}

// Relocation returns the numbers of the modes, which lie around that of DEOPT_SCRIPT_OFFSET (src/codegen/reloc-info.h).
func (f Facts) Relocation() tables.Relocation {
	return relocationAround(uint64(f["relocationScriptOffset"]), uint64(f["relocationInclusive"]))
}

func relocationAround(scriptOffset, inclusive uint64) tables.Relocation {
	// Two pools come before it. The inlining id, the reason, which has one byte, and two ids come after.
	const withInt, longJump = 0b1101111, 5
	return tables.Relocation{
		ScriptOffset: byte(scriptOffset), LongJump: byte(scriptOffset + longJump), WithInt: withInt << scriptOffset >> 2, Inclusive: inclusive == 1,
	}
}

// findDeoptimizations finds what the symbols and the table have for a build with a row.
func (s *search) findDeoptimizations() {
	const relocationInfo, exitSize = 2, 4
	code, start := s.codeOf(s.turbofan)
	data, at := s.Protected(code, s.get("codeData")), s.get("DeoptimizationDataInliningPositionsIndex")
	info := s.content(s.Protected(heap.Value(start-s.get("class_InstructionStream.instruction_start")+1), relocationInfo*s.TaggedSize))
	// The eager exits come first, and then the lazy ones.
	first, count := uint64(s.Element(data, at+1).Smi()), uint64(s.Element(data, at+2).Smi()+s.Element(data, at+3).Smi())
	exitAt := func(mode, inclusive, from uint64) (tables.DeoptExit, bool) {
		relocation := relocationAround(mode, inclusive)
		return relocation.DeoptExit(info, from)
	}
	from, _ := span("innerInlined")
	_, to := span("turbofan")
	end := first + count*exitSize
	mode := s.find("relocationScriptOffset", steps(8, 32, 1), func(mode uint64) bool {
		last, found := exitAt(mode, 1, end)
		return found && last.Position.Offset() > from && last.Position.Offset() < to
	})
	s.find("relocationInclusive", steps(0, 2, 1), func(inclusive uint64) bool {
		_, atStart := exitAt(mode, 0, first+1)
		_, atEnd := exitAt(mode, 1, first+exitSize)
		return atEnd && atStart == (inclusive == 0)
	})
	lazy, _ := exitAt(mode, 1, end)
	s.findReasons(lazy.Reason)
	s.findDeoptEntry()
}

// findReasons finds the table of DeoptimizeReasonToString.
func (s *search) findReasons(ofLazyExit uint64) {
	// The reason of a lazy exit is unknown. The list is in the order of the alphabet.
	s.findStrings("deoptReasons", ofLazyExit, "(unknown)", "wrong map")
}

// findDisabled finds the table of GetBailoutReason, and where a function's flags have an index into it.
func (s *search) findDisabled() {
	const never, mask = "Optimization is always disabled", 15
	index := s.findStrings("bailoutReasons", 0, "no reason", never)
	reasonOf := func(function string, shift uint64) uint64 {
		return uint64(s.Uint32(s.functions[function], s.get("class_SharedFunctionInfo.flags"))) >> shift & mask
	}
	// The probe has told V8 never to optimize one function. Fewer bits than these say what kind a function is.
	s.find("bailoutShift", steps(16, 28, 1), func(shift uint64) bool {
		return reasonOf("interpreted", shift) == index && reasonOf("turbofan", shift) == 0
	})
}

// findStrings finds a table that has one text at an index and another soon after, and returns the
// index of that. The table has pointers or else distances from its own start.
func (s *search) findStrings(name string, index uint64, text, later string) uint64 {
	indexOfLater := func(entry func(n uint64) uint64) uint64 {
		for n := range steps(index+1, index+16, 1) {
			if s.file.Holds(entry(n), []byte(later+"\x00")) {
				return n
			}
		}
		return 0
	}
	// Some linkers put constants in the segment of the code, ahead of that.
	lowest, _ := s.file.FirstAddress()
	parts := map[uint64][]byte{lowest: s.Heap.Memory.Bytes(s.Bias+lowest, int(s.file.TextStart-lowest))}
	for start, size := range s.file.DataSegments {
		parts[start] = s.Heap.Memory.Bytes(s.Bias+start, int(size))
	}
	for address := range s.file.Find([]byte(text + "\x00")) {
		for start, loaded := range parts {
			for at := uint64(0); at+8 <= uint64(len(loaded)); at += 4 {
				word, distances, pointers := le.Uint64(loaded[at:]), start+at-4*index, start+at-8*index
				if uint32(word) == uint32(address-distances) {
					if n := indexOfLater(func(n uint64) uint64 { return distances + uint64(s.file.Int32(distances+4*n)) }); n != 0 {
						s.set(name+"Relative", distances)
						return n
					}
				} else if word == s.Bias+address {
					if n := indexOfLater(func(n uint64) uint64 { return s.Heap.Memory.Word(s.Bias+pointers+8*n) - s.Bias }); n != 0 {
						s.set(name, pointers)
						return n
					}
				}
			}
		}
	}
	s.fail("the table with %q was not found", later)
	return 0
}

// findDeoptEntry finds Deoptimizer::New. It is the first function that the first built-in takes from the isolate.
func (s *search) findDeoptEntry() {
	const load, rootBias = "\x49\x8b\x85", 128 // mov rax, [r13+OFFSET]
	place := s.get("builtinPlaces")
	code := s.file.Bytes(s.get("builtinsStart")+uint64(s.file.Int32(place)), uint64(s.file.Int32(place+4)))
	for place != 0 {
		_, rest, found := bytes.Cut(code, []byte(load))
		if code = rest; !found || len(rest) < 4 {
			break
		}
		if entry := s.InFile(s.Heap.Memory.Word(s.Isolate + rootBias + uint64(int32(le.Uint32(rest))))); entry != 0 {
			s.set("deoptEntry", entry)
			return
		}
	}
	s.fail("the deoptimizer was not found")
}
