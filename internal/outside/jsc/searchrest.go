package jsc

import (
	"cmp"
	"math/bits"
	"path"
	"slices"
	"strings"

	"github.com/jsprof/jsprof/internal/outside/jsc/bunmap"
)

func (s *searcher) findRegexp() {
	const inObject, flagBits, size = 16, 3, 80
	cell := s.field(s.witness(regexpWitness), inObject) &^ flagBits
	if s.only(func() bool { return s.name(cell, s.Regexp.Pattern) == `pro+be(\d+)` }, words(&s.Regexp.Pattern, size)) != 1 {
		return
	}
	s.only(func() bool {
		compiled := s.pointer(cell, s.Regexp.Code)
		for offset := uint64(0); offset < regexpCodeSize; offset += 8 {
			if entry := s.field(compiled, offset); s.regexpExtent(cell, entry).holds(entry) {
				return true
			}
		}
		return false
	}, words(&s.Regexp.Code, size))
}

// findWasm looks for the frame of the named function, which the interpreter has called.
func (s *searcher) findWasm() {
	const pageSize, largestPage, callCode = 4096, 65536, 256
	for fp := s.stack.Base &^ 7; fp < s.stages[innermostStage].fp; fp += 8 {
		h := headerAt(&s.stack, fp)
		isNamed := func() bool {
			callee := s.wasmCallee(h.callee)
			return s.number(callee, wasmIndex) == 1 && s.wasmNameOf(callee) == "inWasm"
		}
		caller := headerAt(&s.stack, s.stack.Word(fp))
		if h.callee%8 != caller.callee%8 || s.only(isNamed, choice{field: &s.Wasm.Bias, from: pageSize, to: largestPage + 1, step: pageSize}) != 1 {
			continue
		}
		s.Wasm.Interpreted = s.byteAt(s.wasmCallee(h.callee), wasmMode)
		if pc := h.returnAddress - s.bias; pc >= s.file.TextStart && pc < s.file.TextEnd {
			s.WasmCalls = span{Start: pc - callCode, End: pc + callCode}
		}
		return
	}
}

// findStructures looks for the displayName of a function that has gained another property since.
func (s *searcher) findStructures() {
	const structureSize, structureType = 112, 1
	l, block := &s.Structures, s.stages[interpreterStage].block
	// It is checked whenever it is used, so any pointer to it will do.
	for vm := s.pointer(block, s.Block.VM); l.First < vmSize; l.First += 8 {
		if first := s.pointer(vm, l.First); s.typeOf(first) == structureType && s.field(first, 0) != first && uint32(s.field(first, 0)) == uint32(first) {
			break
		}
	}
	constructed := s.witness(constructedWitness)
	structure := s.pointer(s.pointer(block, s.Block.VM), l.First)>>32<<32 | s.number(constructed, 0)
	found := s.only(func() bool { return s.name(structure, l.Key) == "later" }, words(&l.Key, structureSize)) == 1 &&
		s.only(func() bool { return s.name(s.pointer(structure, l.Previous), l.Key) == "displayName" }, words(&l.Previous, structureSize)) == 1
	// A structure's last slot is the one that it has added, so either field will do.
	slots := fits(func() bool { return s.displayName(constructed, block) == "Shown" }, choice{field: &l.Slot, to: structureSize, step: 2})
	if !found || slots == nil {
		*l = structuresLayout{}
		return
	}
	l.Slot = slots[0][0]
}

// findMaps looks for a table that has the hashes of all the probe's files.
func (s *searcher) findMaps() {
	const machineSize, largestSlot, mostSlots, recordSize = 64 << 10, 64, 256, 128
	if !s.isBun {
		return
	}
	l, provider := &s.Maps, s.provider(interpreterStage)
	isTable := func() bool {
		machine := s.pointer(provider, l.Machine)
		count := s.field(machine, l.Table+8)
		if count <= probeParts || count > mostSlots || bits.OnesCount64(count) != 1 {
			return false
		}
		slots := string(s.table(s.pointer(machine, l.Table), count, largestSlot/4))
		for n := range probeParts {
			if strings.Contains(slots, string(le.AppendUint64(nil, bunmap.Hash(s.partPath(n))))) {
				return true
			}
		}
		return false
	}
	if tables := fits(isTable, words(&l.Machine, s.Provider.FileText), words(&l.Table, machineSize)); tables != nil {
		// The table is also in reach of pointers to what lies just ahead of the machine.
		nearest := slices.MinFunc(tables, func(a, b []uint64) int { return cmp.Compare(a[1], b[1]) })
		l.Machine, l.Table = nearest[0], nearest[1]
		holds := func() bool { return l.Key < l.Stride && l.Value < l.Stride && s.hasAllMaps(provider) }
		if s.only(holds, words(&l.Stride, largestSlot), words(&l.Key, largestSlot), words(&l.Value, largestSlot)) == 1 {
			s.only(func() bool { return s.savedMap(provider, s.partPath(probeParts)) != nil }, words(&l.Traced, recordSize))
			return
		}
	}
	*l = mapsLayout{}
}

func (s *searcher) partPath(n int) string { return path.Join(path.Dir(s.url), partName(n)) }

// hasAllMaps also checks that the probe's own leads from a function's line to that in its file.
func (s *searcher) hasAllMaps(provider uint64) bool {
	for n := range probeParts {
		if s.savedMap(provider, s.partPath(n)) == nil {
			return false
		}
	}
	lineIn := func(text string) int32 {
		before, _, _ := strings.Cut(text, "function inInterpreter")
		return int32(strings.Count(before, "\n"))
	}
	line, original := lineIn(s.text), lineIn(s.script)
	return slices.ContainsFunc(slices.Collect(bunmap.Mappings(s.savedMap(provider, s.url))), func(m bunmap.Mapping) bool {
		return m.Line == line && m.OriginalLine == original
	})
}
