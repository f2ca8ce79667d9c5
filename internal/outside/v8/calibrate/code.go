package calibrate

import (
	"bytes"
	"iter"

	"github.com/jsprof/jsprof/internal/outside/v8/frame"
	"github.com/jsprof/jsprof/internal/outside/v8/heap"
	"github.com/jsprof/jsprof/internal/outside/v8/tables"
)

// This file searches in bytecode, machine code and frames.

// dataOf returns the first data field of a shared function, which has its bytecode.
func (s *search) dataOf(shared heap.Value) heap.Value { return s.Trusted(shared, s.TaggedSize) }

func bytecodeStarts() iter.Seq[uint64] { return steps(16, 96, 1) }

// hasConstant reports whether the bytecode of the probe's first function is at an offset. That loads a constant, with a prefix and an opcode.
func (s *search) hasConstant(array heap.Value) func(at uint64) bool {
	const ahead = 2
	return func(at uint64) bool {
		return bytes.Equal(s.Heap.Memory.Bytes(array.Address()+at+ahead, 4), le.AppendUint32(nil, 0x12345678))
	}
}

func (s *search) content(array heap.Value) []byte {
	const enough = 1 << 12
	if s.TypeOf(array) == heap.NoType || s.Length(array) > enough {
		return nil
	}
	return s.Heap.Memory.Bytes(s.ArrayData(array), s.Length(array))
}

func (s *search) findBytecode() {
	const size = 7
	small := s.dataOf(s.functions["constant"])
	s.setType("BytecodeArray", small)
	s.find("class_BytecodeArray.data", bytecodeStarts(), s.hasConstant(small))
	bytecodeLength := s.TrustedHeader()
	array := s.slot(s.interpreted, frame.Bytecode)
	if s.SmiLength(small, bytecodeLength) != size || !s.is(array, "BytecodeArray") {
		s.fail("bytecode has an unknown form")
	}
	start, end := span("interpreted")
	// A table stays within its function, and ends at the last bytecode.
	fits := func(at, flags uint64) bool {
		last := int64(-1)
		for offset, p := range (tables.PositionTable{Data: s.content(s.Protected(array, at)), ExtraFlags: uint8(flags)}).Entries {
			if p.Offset() < start || p.Offset() > end {
				return false
			}
			last = offset
		}
		return last == int64(s.SmiLength(array, bytecodeLength))-1
	}
	encodings := steps(0, 4, 1)
	at := s.find("bytecodePositions", steps(8, s.get("class_BytecodeArray.data"), s.TaggedSize), func(at uint64) bool {
		return anyOf(encodings, func(flags uint64) bool { return fits(at, flags) })
	})
	s.find("positionFlags", encodings, func(flags uint64) bool { return fits(at, flags) })
	s.setType("positions", s.Protected(array, at))

	shared, header := s.functions["baseline"], steps(s.TaggedSize, 32, s.TaggedSize)
	vector := s.slot(s.baseline, s.find("frameVector", steps(frame.Offset, frame.Offset+16, 8), func(below uint64) bool {
		return anyOf(header, func(at uint64) bool { return s.Field(s.slot(s.baseline, below), at) == shared })
	}))
	s.setType("FeedbackVector", vector)
	s.find("vectorShared", header, func(at uint64) bool { return s.Field(vector, at) == shared })
}

// codeOf returns the Code of a frame, and where its instructions start.
func (s *search) codeOf(f stackFrame) (code heap.Value, start uint64) {
	const alignment, largest = 32, 4096
	isStart := func(code heap.Value) func(uint64) bool {
		return func(at uint64) bool { return s.Word(code, at) == start }
	}
	for start = f.pc &^ (alignment - 1); f.pc-start < largest; start -= alignment {
		header, found := s.findIfAny("class_InstructionStream.instruction_start", steps(16, 72, 8), func(header uint64) bool {
			stream := heap.Value(start - header + 1)
			code := s.Protected(stream, s.TaggedSize)
			// A stream has a cage of its own, so only the lower half can be compared.
			return anyOf(s.fields(code), func(at uint64) bool { return s.Uint32(code, at) == uint32(stream) }) && anyOf(s.fields(code), isStart(code))
		})
		if found {
			stream := heap.Value(start - header + 1)
			code = s.Protected(stream, s.TaggedSize)
			s.setType("InstructionStream", stream)
			s.setType("Code", code)
			s.find("codeStart", s.fields(code), isStart(code))
			return code, start
		}
	}
	s.fail("the code of a frame was not found")
	return 0, 0
}

const kindMask = 15

func (s *search) findCode() {
	baseline, _ := s.codeOf(s.baseline)
	optimized, start := s.codeOf(s.turbofan)
	data := s.Protected(optimized, s.find("codeData", s.fields(baseline), func(at uint64) bool {
		return s.Protected(baseline, at) == s.slot(s.baseline, frame.Bytecode)
	}))
	from, to := span("innerInlined")
	positions := s.find("codePositions", s.fields(optimized), func(at uint64) bool {
		p := tables.PositionTable{Data: s.content(s.Protected(optimized, at)), ExtraFlags: uint8(s.get("positionFlags"))}.At(int64(s.turbofan.pc - 1 - start))
		return p.Inlining() >= 0 && p.Offset() > from && p.Offset() < to
	})
	s.findCodeTable(baseline)
	// Maglev lies between the two in CodeKind, and the interpreter and several stubs before them.
	flags := s.find("codeFlags", steps(s.get("codeStart")+8, s.size(baseline), 4), func(at uint64) bool {
		kind := s.Uint32(baseline, at) & kindMask
		return kind > 8 && s.Uint32(optimized, at)&kindMask == kind+2
	})
	s.set("CodeKindBaseline", uint64(s.Uint32(baseline, flags)&kindMask))

	// The translations come first.
	const header = 16
	indexes := steps(1, header, 1)
	shared := s.functions["turbofan"]
	sharedAt := s.find("DeoptimizationDataSharedFunctionInfoIndex", indexes, func(n uint64) bool {
		return s.Element(data, n) == shared || s.Field(s.ProtectedElement(data, n), s.TaggedSize) == shared
	})
	if wrapper := s.ProtectedElement(data, sharedAt); wrapper != shared {
		s.setType("SharedFunctionInfoWrapper", wrapper)
	}
	s.find("DeoptimizationDataLiteralArrayIndex", steps(1, sharedAt, 1), func(n uint64) bool {
		literals := s.ProtectedElement(data, n)
		return anyOf(steps(0, uint64(min(s.Length(literals), 64)), 1), func(n uint64) bool {
			return s.Element(literals, n).Strong() == s.functions["innerInlined"]
		})
	})
	const inlinings, inliningSize, exitSize, padding = 2, 16, 4, 8
	at := s.find("DeoptimizationDataInliningPositionsIndex", indexes, func(n uint64) bool {
		return len(s.content(s.ProtectedElement(data, n))) == inlinings*inliningSize && s.Element(data, n+1).Smi() > int32(s.turbofan.pc-start)
	})
	s.setType("inlinings", s.ProtectedElement(data, at))
	s.setType("offsets", s.Protected(baseline, positions))

	// The exits end the code. Where they start, and how many there are of either kind, follows the inlinings.
	end := uint32(s.Element(data, at+1).Smi() + exitSize*(s.Element(data, at+2).Smi()+s.Element(data, at+3).Smi()))
	s.find("codeSize", steps(flags+4, flags+16, 4), func(at uint64) bool { return s.Uint32(optimized, at)-end <= padding })
}

func (s *search) findRegexp() {
	const dataField = 3
	expression := s.Argument(shownExpression)
	data := s.Trusted(expression, dataField*s.TaggedSize)
	s.setType("JSRegExp", expression)
	source := func(o heap.Value) func(uint64) bool {
		return func(at uint64) bool { return s.says(s.Field(o, at), "pro+be") }
	}
	s.findIfAny("regexpSource", s.fields(expression), source(expression))
	if !s.is(data, "FixedArray") {
		s.setType("IrRegExpData", data)
		// Some versions keep the pattern a second time, with escapes.
		for at := range s.fields(data) {
			if source(data)(at) {
				s.set("regexpDataSource", at)
				break
			}
		}
	}
	for at := range s.fields(data) {
		// It is held directly, or through a wrapper.
		for _, code := range [...]heap.Value{s.Trusted(data, at), s.Trusted(s.Field(data, at), s.TaggedSize)} {
			if s.is(code, "Code") {
				s.set("regexpKind", uint64(s.Uint32(code, s.get("codeFlags"))&kindMask))
				return
			}
		}
	}
	s.fail("the code of a regular expression was not found")
}

// typeOfFrame returns the marker of what may be a frame, or zero.
func (s *search) typeOfFrame(fp uint64) uint64 {
	const types = 64
	if marker, caller := s.Stack.Word(fp-frame.Context), s.Stack.Word(fp); marker%2 == 0 && marker < 2*types && caller > fp && caller < s.Stack.End() {
		return marker / 2
	}
	return 0
}

func (s *search) findFrameTypes() {
	// These are the first in every version.
	s.set("frametype_EntryFrame", 1)
	s.set("frametype_ConstructEntryFrame", 2)
	s.set("frametype_ExitFrame", 3)
	// Only the two functions of Wasm have frames of one type next to each other.
	frames := s.callers()
	for n := 1; n < len(frames) && s.typeOfFrame(frames[n].fp) != 1; n++ {
		if t := s.typeOfFrame(frames[n].fp); t != 0 && t == s.typeOfFrame(frames[n-1].fp) {
			s.set("frametype_WasmFrame", t)
			break
		}
	}
	const builtinTarget = 24
	for fp := range s.slots {
		if t := s.typeOfFrame(fp); t != 0 && fp > s.turbofan.fp && heap.Value(s.Stack.Word(fp+builtinTarget)) == s.Argument(shownStringify) {
			s.set("frametype_BuiltinExitFrame", t)
		}
	}
	s.findCallback()
}

// findCallback looks at the frame through which the probe has last left JavaScript. Older versions keep no function there.
func (s *search) findCallback() {
	// A template and its shared function point to each other.
	isTemplate := func(o heap.Value) bool {
		return anyOf(s.fields(o), func(at uint64) bool {
			shared := s.Field(o, at)
			return s.is(shared, "SharedFunctionInfo") && (s.Field(shared, s.TaggedSize) == o || s.Field(shared, 2*s.TaggedSize) == o)
		}) && !s.is(o, "Code") && !s.is(o, "BytecodeArray")
	}
	templateOf := func(callee heap.Value) heap.Value {
		shared := s.Field(callee, s.get("class_JSFunction.shared"))
		for _, o := range [...]heap.Value{callee, s.Field(shared, s.TaggedSize), s.Field(shared, 2*s.TaggedSize)} {
			if isTemplate(o) {
				return o
			}
		}
		return 0
	}
	for fp := range s.slots {
		if builtin := s.get("frametype_BuiltinExitFrame"); builtin == 0 || s.typeOfFrame(fp) != builtin+1 {
			continue
		}
		at, found := s.findIfAny("callbackTarget", steps(16, 64, 8), func(at uint64) bool { return templateOf(heap.Value(s.Stack.Word(fp+at))) != 0 })
		if found {
			s.set("frametype_ApiCallbackExitFrame", s.typeOfFrame(fp))
			template := templateOf(heap.Value(s.Stack.Word(fp + at)))
			s.setType("FunctionTemplateInfo", template)
			// A getter of the DOM may have no function, and then only this names it.
			s.findIfAny("templateName", s.fields(template), func(at uint64) bool { return s.says(s.Field(template, at), "structuredClone") })
			return
		}
	}
}
