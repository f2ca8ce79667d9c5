package calibrate

import (
	"iter"

	"github.com/jsprof/jsprof/internal/outside/target"
	"github.com/jsprof/jsprof/internal/outside/v8/blink"
	"github.com/jsprof/jsprof/internal/outside/v8/frame"
	"github.com/jsprof/jsprof/internal/outside/v8/heap"
)

// This file finds where an isolate has its cages and the sandbox's tables (src/execution/isolate-data.h).

const cageMask = ^uint64(1<<32 - 1)

// HasSandbox reports whether the build has V8's sandbox. workerd compresses pointers without one.
func (f Facts) HasSandbox() bool { return f["isolateTrustedCage"] != 0 }

// InIsolate completes the layout of a heap with what one isolate has.
func (f Facts) InIsolate(layout heap.Layout, memory *target.Cache, isolate uint64) heap.Layout {
	if layout.TaggedSize == 8 {
		return layout
	}
	field := func(name string) uint64 {
		if at, found := f[name]; found {
			return memory.Word(isolate + uint64(at))
		}
		return 0
	}
	layout.CageBase = field("isolateCage")
	if !f.HasSandbox() {
		return layout
	}
	layout.Sandbox = &heap.Sandbox{
		TrustedBase: field("isolateTrustedCage"),
		Trusted:     heap.Table{Base: field("isolateTrustedTable"), Shift: heap.TrustedShift, Stride: 8},
		External:    heap.Table{Base: field("isolateExternalTable"), Shift: heap.ExternalShift, Stride: 8},
	}
	if f["externalTableIsShared"] == 1 {
		layout.Sandbox.External.Base = memory.Word(layout.Sandbox.External.Base)
	}
	if base := field("isolateCodeTable"); base != 0 {
		layout.Sandbox.Code = heap.Table{Base: base + uint64(f["codeEntrySize"]) - 8, Shift: uint64(f["codeHandleShift"]), Stride: uint64(f["codeEntrySize"])}
	}
	if characters, found := f["blinkCharacters"]; found {
		layout.Sandbox.Embedded = blink.Layout{Parkable: int64(f["blinkParkable"]), String: uint64(f["blinkString"]), Characters: uint64(characters)}.Find
	}
	return layout
}

// isolateFields yields the offsets in the part of an isolate that generated code uses, ahead of its roots.
func isolateFields() iter.Seq[uint64] { return steps(0, 1024, 8) }

// useFacts has the heap read with those that were found so far.
func (s *search) useFacts() { s.Layout = s.facts.InIsolate(s.Layout, s.Heap.Memory, s.Isolate) }

// tries reports whether a test passes with one more fact.
func (s *search) tries(name string, test func() bool) func(uint64) bool {
	return func(value uint64) bool {
		s.set(name, value)
		s.useFacts()
		passes := test()
		delete(s.facts, name)
		s.useFacts()
		return passes
	}
}

func (s *search) findCage() {
	if s.TaggedSize == 8 {
		return
	}
	// It is the first field, and others may repeat it.
	s.find("isolateCage", steps(0, 8, 8), func(at uint64) bool {
		return s.Heap.Memory.Word(s.Isolate+at) == uint64(s.Argument(shownUndefined))&cageMask
	})
	s.useFacts()
}

func (s *search) findTrusted() {
	// A frame has whole pointers.
	array := s.slot(s.interpreted, frame.Bytecode)
	if s.TaggedSize == 8 || uint64(array)&cageMask == s.CageBase {
		return
	}
	s.find("isolateTrustedCage", isolateFields(), func(at uint64) bool { return s.Heap.Memory.Word(s.Isolate+at) == uint64(array)&cageMask })
	s.find("isolateTrustedTable", isolateFields(), s.tries("isolateTrustedTable", func() bool {
		return anyOf(bytecodeStarts(), s.hasConstant(s.dataOf(s.functions["constant"])))
	}))
	s.useFacts()
}

// findCodeTable is for the versions that keep code in a table of its own. A function that Sparkplug has compiled leads there.
func (s *search) findCodeTable(baseline heap.Value) {
	leads := func() bool { return s.dataOf(s.functions["baseline"]) == baseline }
	if leads() {
		return
	}
	for _, size := range [...]uint64{8, 16} {
		for _, shift := range [...]uint64{8, 9} {
			s.set("codeEntrySize", size)
			s.set("codeHandleShift", shift)
			if _, found := s.findIfAny("isolateCodeTable", isolateFields(), s.tries("isolateCodeTable", leads)); found {
				s.useFacts()
				return
			}
		}
	}
	s.fail("the table of code was not found")
}

// findExternal finds the way to the probe's own text, if its embedder keeps that.
func (s *search) findExternal() {
	source := s.sourceOf(s.script)
	reads := func() bool { return s.Still(source, len(searchText)).String() == searchText }
	if reads() {
		return
	}
	for shared := range uint64(2) {
		s.set("externalTableIsShared", shared)
		var path blink.Layout
		var isBlink bool
		_, found := s.findIfAny("isolateExternalTable", isolateFields(), s.tries("isolateExternalTable", func() bool {
			paths := blink.Search(s.Heap.Memory, s.ExternalPart(source, 0), searchText, len(searchText)+padding)
			if len(paths) == 1 {
				path, isBlink = paths[0], true
			}
			return len(paths) == 1 || reads()
		}))
		if isBlink {
			s.set("blinkParkable", uint64(path.Parkable))
			s.set("blinkString", path.String)
			s.set("blinkCharacters", path.Characters)
		}
		if s.useFacts(); found && reads() {
			return
		}
	}
	s.fail("the text of a script was not found")
}
