package calibrate

import (
	"errors"
	"iter"
	"slices"
	"strings"
	"unicode"

	"github.com/jsprof/jsprof/internal/outside/target"
	"github.com/jsprof/jsprof/internal/outside/v8/blink"
	"github.com/jsprof/jsprof/internal/outside/v8/frame"
	"github.com/jsprof/jsprof/internal/outside/v8/heap"
)

// This file finds where an isolate has its cages and the sandbox's tables (src/execution/isolate-data.h).

const cageMask = ^uint64(1<<32 - 1)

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
	layout.External = nil
	if table := field("isolateExternalTable"); table != 0 {
		layout.External = &heap.External{Table: heap.Table{Base: memory.Word(table), Shift: heap.ExternalShift, Stride: 8}}
		if characters, found := f["blinkCharacters"]; found {
			layout.External.Embedded = blink.Layout{Parkable: int64(f["blinkParkable"]), String: uint64(f["blinkString"]), Characters: uint64(characters)}.Find
		}
	}
	// workerd compresses pointers without a sandbox.
	if f["isolateTrustedCage"] == 0 {
		return layout
	}
	layout.Sandbox = &heap.Sandbox{TrustedBase: field("isolateTrustedCage"), Trusted: heap.Table{Base: field("isolateTrustedTable"), Shift: heap.TrustedShift, Stride: 8}}
	if base := field("isolateCodeTable"); base != 0 {
		layout.Sandbox.Code = heap.Table{Base: base + uint64(f["codeEntrySize"]) - 8, Shift: uint64(f["codeHandleShift"]), Stride: uint64(f["codeEntrySize"])}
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
	paths := func() []blink.Layout {
		return blink.Search(s.Heap.Memory, s.ExternalPart(source, 0), searchText, len(searchText)+padding)
	}
	s.findExternalTable(func() bool { return len(paths()) > 0 || reads() })
	if found := paths(); len(found) == 1 {
		s.set("blinkParkable", uint64(found[0].Parkable))
		s.set("blinkString", found[0].String)
		s.set("blinkCharacters", found[0].Characters)
		s.useFacts()
	}
	if !reads() {
		s.fail("the text of a script was not found")
	}
}

// findRuntimesText is for a runtime that keeps only its own scripts outside the heap. Nothing is known of those but that all of each is text.
func (s *search) findRuntimesText() {
	const longest, mostScripts = 1 << 16, 1 << 12
	if s.TaggedSize == 8 || s.External != nil {
		return
	}
	var sources []heap.Value
	for script := range WeakList(s.Heap, heap.Value(s.Heap.Memory.Word(s.Isolate+s.get("scriptList"))), mostScripts) {
		if _, err := s.Name(s.sourceOf(script)); errors.Is(err, heap.ErrMoved) {
			sources = append(sources, s.sourceOf(script))
		}
	}
	isJunk := func(source heap.Value) bool {
		text := s.Still(source, longest).String()
		return text == "" || strings.ContainsFunc(text, func(r rune) bool { return r < ' ' && !unicode.IsSpace(r) })
	}
	if len(sources) > 0 {
		s.findExternalTable(func() bool { return !slices.ContainsFunc(sources, isJunk) })
	}
}

// findExternalTable looks behind the isolate's pointers, since strings have a table that isolates share.
func (s *search) findExternalTable(leads func() bool) {
	s.find("isolateExternalTable", isolateFields(), s.tries("isolateExternalTable", leads))
	s.useFacts()
}
