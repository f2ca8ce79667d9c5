package calibrate

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/jsprof/jsprof/internal/outside/objfile"
	"github.com/jsprof/jsprof/internal/outside/target"
	"github.com/jsprof/jsprof/internal/outside/v8/frame"
	"github.com/jsprof/jsprof/internal/outside/v8/heap"
)

var le = binary.LittleEndian

// Facts are a layout. What V8 has a debug constant for goes by that name, so that the two can be compared and joined.
// Addresses are the file's own.
type Facts map[string]int32

// search is one under way. After its first error it goes on with zeros, which read nothing.
type search struct {
	*Stopped
	*heap.Heap
	file  *objfile.File
	facts Facts
	err   error

	// functions are the probe's shared functions, by name.
	functions map[string]heap.Value
	script    heap.Value
	// These frames are those of the probe's functions of the same names.
	interpreted, baseline, turbofan stackFrame
}

// The arguments that search.mjs shows.
const (
	shownConstant = iota
	shownCaptures
	shownOuterInlined
	shownInnerInlined
	shownArrow
	shownExpression
	shownStringify
	shownRecord
	shownArray
	shownUndefined
	shownEvaluated
	shownEvaluatedNext
	shownRound
)

// padding makes the probe's text long enough for Chromium to keep it as it keeps that of a real script.
const padding = 32 << 10

// Search runs the first probe, and returns what it tells.
func Search(r Runtime, file *objfile.File, prober target.Prober) (Facts, error) {
	facts := Facts{}
	probe := r.Probe(searchText+strings.Repeat(" ", padding), "--expose-gc", "--sparkplug", "--no-enable-lazy-source-positions", "--detailed-line-info", "--no-regexp-tier-up", "--no-flush-bytecode")
	return facts, prober.Run(probe, func(p target.Probed) error {
		stopped, err := Await(p, file)
		if err != nil {
			return err
		}
		if stopped.major == 0 {
			_, _ = fmt.Sscanf(r.Version(file), "%d.%d", &stopped.major, &stopped.minor)
		}
		facts["major"], facts["minor"] = stopped.major, stopped.minor
		s := &search{Stopped: stopped, file: file, facts: facts}
		for _, stage := range s.stages() {
			stage()
			if s.err != nil {
				break
			}
		}
		return s.err
	})
}

// stages each build on those before.
func (s *search) stages() []func() {
	return []func(){
		s.findMaps, s.findFunctions, s.findScopes, s.findTrusted, s.findExternal, s.findBytecode, s.findCode, s.findRegexp, s.findProperties,
		s.findFrameTypes, s.findScriptFields, s.findScripts, s.findRuntimesText, s.findBuiltins, s.findTables,
		s.optional(s.findDeoptimizations), s.optional(s.findDisabled), s.optional(s.findWasm), s.findCollections,
	}
}

func (s *search) fail(format string, args ...any) {
	if s.err == nil {
		s.err = fmt.Errorf(format, args...)
	}
}

func (s *search) set(name string, value uint64) uint64 {
	s.facts[name] = int32(value)
	return value
}

func (s *search) get(name string) uint64 { return uint64(s.facts[name]) }

// setType notes the type of an object, under the name that V8 gives it.
func (s *search) setType(name string, o heap.Value) {
	t := s.TypeOf(o)
	if t == heap.NoType {
		s.fail("no %s was found", name)
	}
	s.set("type_"+name, uint64(t))
}

func (s *search) is(o heap.Value, name string) bool {
	t, known := s.facts["type_"+name]
	return known && s.TypeOf(o) == heap.Type(t)
}

// find notes the one candidate that fits, and fails if none does.
func (s *search) find(name string, candidates iter.Seq[uint64], fits func(uint64) bool) uint64 {
	value, found := s.findIfAny(name, candidates, fits)
	if !found {
		s.fail("nothing fits %s", name)
	}
	return value
}

// findIfAny is find for what a version may lack.
func (s *search) findIfAny(name string, candidates iter.Seq[uint64], fits func(uint64) bool) (uint64, bool) {
	var found []uint64
	for candidate := range candidates {
		if fits(candidate) {
			found = append(found, candidate)
		}
	}
	if len(found) == 0 {
		return 0, false
	}
	if len(found) > 1 {
		s.fail("%s could be any of %v", name, found[:min(len(found), 8)])
	}
	return s.set(name, found[0]), true
}

func steps(from, end, step uint64) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for at := from; at < end && yield(at); at += step {
		}
	}
}

func anyOf(candidates iter.Seq[uint64], fits func(uint64) bool) bool {
	return slices.ContainsFunc(slices.Collect(candidates), fits)
}

// variableSize is enough for the header of an object whose size varies, and for a few more fields.
func (s *search) variableSize() uint64 { return 12 * s.TaggedSize }

func (s *search) size(o heap.Value) uint64 {
	if s.TypeOf(o) == heap.NoType {
		return 0
	}
	if words := uint64(s.Uint32(s.Map(o), s.TaggedSize) & 0xff); words != 0 {
		return s.TaggedSize * words
	}
	return s.variableSize()
}

// fields yields the offsets of an object's fields, but for its map.
func (s *search) fields(o heap.Value) iter.Seq[uint64] {
	return steps(s.TaggedSize, s.size(o), s.TaggedSize)
}

func (s *search) says(o heap.Value, text string) bool {
	name, _ := s.Name(o)
	return name == text
}

func (s *search) slot(f stackFrame, below uint64) heap.Value {
	return heap.Value(s.Stack.Word(f.fp - below))
}

func (s *search) findMaps() {
	size := s.set("TaggedSize", s.taggedSize)
	instanceType := size + 4
	s.Heap = heap.New(heap.Layout{TaggedSize: size}, s.Stopped.Memory)
	s.findCage()
	s.MapType = heap.Type(uint16(s.Uint32(s.Map(s.Map(s.Argument(shownUndefined))), instanceType)))
	s.set("type_Map", uint64(s.MapType))
	s.setType("Oddball", s.Argument(shownUndefined))
	s.OddballType = s.TypeOf(s.Argument(shownUndefined))

	const elements, count = 2, 3
	array := s.Field(s.Argument(shownArray), elements*size)
	s.setType("FixedArray", array)
	s.find("plainLengths", steps(0, 2, 1), func(plain uint64) bool {
		return plain == 0 && s.Field(array, size) == smi(count) || plain == 1 && s.Uint32(array, size) == count
	})
	s.PlainLengths = s.get("plainLengths") == 1
}

// span returns where a function's parameters begin, and where it ends.
func span(name string) (start, end int32) {
	text := searchText
	from := strings.Index(text, "\nfunction "+name+"(") + len("\nfunction "+name)
	return int32(from), int32(from + strings.Index(text[from:], "\n}") + len("\n}"))
}

func (s *search) sourceOf(script heap.Value) heap.Value { return s.Field(script, s.TaggedSize) }

func (s *search) findFunctions() {
	frames := s.callers()
	if len(frames) < 3 {
		s.fail("the probe's stack is cut short")
		return
	}
	s.interpreted, s.baseline, s.turbofan = frames[0], frames[1], frames[2]
	closure := s.Argument(shownConstant)
	// Some versions have a type for functions without a prototype, ahead of the others.
	s.set("type_JSFunction", uint64(min(s.TypeOf(closure), s.TypeOf(s.Argument(shownArrow)))))

	// The text of this one is in the heap, whereas an embedder may keep that of a file to itself.
	evaluated := s.Argument(shownEvaluatedNext)
	hasScript := func(o heap.Value) func(uint64) bool {
		return func(at uint64) bool {
			return s.TypeOf(s.Field(o, at)) != heap.NoType && s.says(s.sourceOf(s.Field(o, at)), "() => 2")
		}
	}
	at := s.find("class_JSFunction.shared", s.fields(evaluated), func(at uint64) bool {
		o := s.Field(evaluated, at)
		return anyOf(s.fields(o), hasScript(o))
	})
	s.functions = map[string]heap.Value{}
	for name, closure := range map[string]heap.Value{
		"constant": closure, "captures": s.Argument(shownCaptures),
		"outerInlined": s.Argument(shownOuterInlined), "innerInlined": s.Argument(shownInnerInlined),
		"interpreted": s.slot(s.interpreted, frame.Function), "baseline": s.slot(s.baseline, frame.Function), "turbofan": s.slot(s.turbofan, frame.Function),
	} {
		s.functions[name] = s.Field(closure, at)
	}
	shared := s.functions["constant"]
	s.setType("SharedFunctionInfo", shared)
	s.script = s.Field(shared, s.find("class_SharedFunctionInfo.script", s.fields(shared), hasScript(s.Field(evaluated, at))))
	s.setType("Script", s.script)
}

// findScriptFields compares two scripts that were made by eval, one after the other.
func (s *search) findScriptFields() {
	scriptOf := func(shown uint64) heap.Value {
		return s.Field(s.Field(s.Argument(shown), s.get("class_JSFunction.shared")), s.get("class_SharedFunctionInfo.script"))
	}
	first, next := scriptOf(shownEvaluated), scriptOf(shownEvaluatedNext)
	s.find("scriptID", s.fields(first), func(at uint64) bool {
		return uint32(s.Field(first, at)) == 0 && s.Field(first, at) > s.Field(s.script, at) && s.Field(next, at) == s.Field(first, at)+smi(1)
	})
	s.find("scriptOrigin", s.fields(first), func(at uint64) bool { return s.is(s.Field(first, at), "SharedFunctionInfo") })
	s.find("scriptSourceURL", s.fields(first), func(at uint64) bool { return s.says(s.Field(first, at), "first.js") })
	s.find("scriptMapURL", s.fields(first), func(at uint64) bool { return s.says(s.Field(first, at), "first.map") })
}

// findScripts finds the way from the isolate to each function of each script.
func (s *search) findScripts() {
	const mostRoots, mostScripts = 32 << 10, 1 << 12
	shared := s.functions["constant"]
	// An array of the script has each function at its literal's number, which follows its flags.
	var literal uint64
	s.find("scriptFunctions", s.fields(s.script), func(at uint64) bool {
		array := s.Field(s.script, at)
		return anyOf(steps(1, uint64(min(s.Length(array), 64)), 1), func(n uint64) bool {
			found := s.Element(array, n) == shared|2
			if found {
				literal = n
			}
			return found
		})
	})
	s.find("class_SharedFunctionInfo.flags", steps(8, s.size(shared)-4, 4), func(at uint64) bool {
		return uint64(s.Uint32(shared, at+4)) == literal && uint64(s.Uint32(s.functions["captures"], at+4)) == literal+1
	})
	s.findIfAny("scriptList", steps(0, mostRoots, 8), func(at uint64) bool {
		list := heap.Value(s.Heap.Memory.Word(s.Isolate + at))
		if s.size(list) != s.variableSize() {
			return false
		}
		for o := range WeakList(s.Heap, list, mostScripts) {
			if o == s.script {
				return true
			}
			if !s.is(o, "Script") {
				break
			}
		}
		return false
	})
}

// WeakList yields what a WeakArrayList still holds. It has a capacity and a length, in one word or in two.
func WeakList(h *heap.Heap, list heap.Value, most uint64) iter.Seq[heap.Value] {
	return func(yield func(heap.Value) bool) {
		size := h.TaggedSize
		length, first := uint64(h.Field(list, 2*size).Smi()), 3*size
		if h.PlainLengths {
			length, first = uint64(h.Uint32(list, size+4)), size+8
		}
		const cleared = 3
		for n := range min(length, most) {
			if o := h.Field(list, first+size*n); uint32(o) != cleared && !yield(o.Strong()) {
				return
			}
		}
	}
}

func (s *search) findScopes() {
	const typeMask = 15
	size := s.TaggedSize
	shared := s.functions["constant"]
	name := s.find("class_SharedFunctionInfo.name_or_scope_info", s.fields(shared), func(at uint64) bool {
		o := s.Field(shared, at)
		start, end := span("constant")
		return anyOf(s.fields(o), func(at uint64) bool { return s.Field(o, at) == smi(start) && s.Field(o, at+size) == smi(end) }) &&
			anyOf(s.fields(o), func(at uint64) bool { return s.says(s.Field(o, at), "constant") })
	})
	plain, capturing := s.Field(shared, name), s.Field(s.functions["captures"], name)
	s.setType("ScopeInfo", plain)
	s.findIfAny("scopeStart", s.fields(plain), func(at uint64) bool {
		first, _ := span("constant")
		second, _ := span("captures")
		return s.Field(plain, at) == smi(first) && s.Field(capturing, at) == smi(second)
	})
	// Debug constants count these from the first field.
	s.find("scopeinfo_idx_ncontextlocals", steps(0, 8, 1), func(n uint64) bool {
		return s.Field(plain, size+size*n) == 0 && s.Field(capturing, size+size*n) == smi(3)
	})
	variables := size + size*s.find("scopeinfo_idx_first_vars", steps(0, 8, 1), func(n uint64) bool { return s.says(s.Field(capturing, size+size*n), "first") })

	// The functions' context is the module's, and its first element is the module's scope.
	module := s.Field(s.slot(s.baseline, frame.Context), 2*size)
	if !s.is(module, "ScopeInfo") {
		s.fail("the module's scope was not found")
	}
	flags := uint32(s.Field(module, size).Smi())
	if s.get("scopeStart") != 0 {
		flags = s.Uint32(module, size)
	}
	s.set("moduleScope", uint64(flags&typeMask))
	s.set("moduleSlot", 0)
	if !s.Field(module, variables).IsPointer() {
		s.set("moduleSlot", size)
	}
}

func smi(n int32) heap.Value { return heap.Value(n) << 32 }

// findProperties notes where descriptors begin, if the way in which they tell a property's place is the known one.
func (s *search) findProperties() {
	s.findIfAny("class_DescriptorArray.header_size", steps(2*s.TaggedSize, 48, s.TaggedSize), func(size uint64) bool {
		h := heap.New(s.Layout, s.Heap.Memory)
		h.DescriptorHeader = size
		has := func(o heap.Value, key, text string) bool { return s.says(h.Load(h.Property(o, key)), text) }
		record := s.Argument(shownRecord)
		return has(record, "firstKey", "inside") && has(record, "secondKey", "beside") && has(s.Argument(shownArrow), "displayName", "outside")
	})
}

// findCollections lets the probe collect, and looks for the count of major collections and the count of all that follows it.
func (s *search) findCollections() {
	const major, minor, reach = 7, 4, 128 << 10
	read := func() []byte {
		isolate := make([]byte, reach)
		return isolate[:s.ReadAt(isolate, s.Isolate)]
	}
	roundOf := func(stopped *Stopped) uint32 { return uint32(s.SmiInFrame(uint64(stopped.Argument(shownRound)))) }
	before := read()
	// A probe that spins goes on by itself, so any number of its rounds may have passed.
	var rounds uint32
	for try, later := 0, s.Stopped; rounds == 0; try++ {
		err := later.Continue()
		if err == nil {
			later, err = Await(s.Probed, s.file)
		}
		if err != nil || try > 1000 {
			s.fail("%w", cmp.Or(err, errors.New("the probe does not go on")))
			return
		}
		rounds = roundOf(later) - roundOf(s.Stopped)
	}
	after := read()
	grew := func(at uint64) uint32 { return le.Uint32(after[at:]) - le.Uint32(before[at:]) }
	s.find("collections", steps(0, uint64(max(min(len(before), len(after))-8, 0)), 4), func(at uint64) bool {
		return grew(at) == rounds*major && grew(at+4) == rounds*(major+minor)
	})
}
