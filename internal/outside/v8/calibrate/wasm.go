package calibrate

import (
	"iter"

	"github.com/jsprof/jsprof/internal/outside/v8/wasm"
)

// Wasm returns the layout of the code manager, and the file's address of the pointer to that, or zero.
func (f Facts) Wasm() (_ wasm.Layout, state uint64) {
	fact := func(name string) uint64 { return uint64(uint32(f[name])) }
	l := wasm.Layout{
		ManagerTree: fact("wasmManagerTree"), ModuleTree: fact("wasmModuleTree"), ModuleBytes: fact("wasmModuleBytes"), OfLLVM: f["wasmOfLLVM"] == 1,
		CodeSize: fact("wasmCodeSize"), CodeIndex: fact("wasmCodeIndex"), CodeFlags: fact("wasmCodeFlags"), TierShift: uint(fact("wasmTierShift")),
	}
	// The list of new code follows the tree, whose size is the library's.
	if l.ModuleNewCode = l.ModuleTree + 32; l.OfLLVM {
		l.ModuleNewCode = l.ModuleTree + 16
	}
	return l, fact("wasmState")
}

// findWasm searches from the frames of the probe's module. Its function 2 has called 1, and both are Liftoff's.
func (s *search) findWasm() {
	const moduleSize, codeSize, longestFunction = 1024, 192, 1024
	var pcs []uint64
	for _, f := range s.callers() {
		if t := s.get("frametype_WasmFrame"); t != 0 && s.typeOfFrame(f.fp) == t {
			pcs = append(pcs, f.pc)
		}
	}
	if len(pcs) < 2 {
		s.fail("the frames of Wasm were not found")
		return
	}
	inner, outer := pcs[len(pcs)-2], pcs[len(pcs)-1]
	memory := s.Heap.Memory
	finder := wasm.Finder{Layout: &wasm.Layout{}, Memory: memory}
	module := s.findWasmModule(&finder, inner)
	tree := s.find("wasmModuleTree", steps(8, moduleSize, 8), func(at uint64) bool {
		one, two := finder.CodeBelow(module+at, inner), finder.CodeBelow(module+at, outer)
		return one != two && memory.Word(one) == module && memory.Word(two) == module && inner-finder.StartOf(one) < longestFunction
	})
	s.find("wasmModuleBytes", steps(8, moduleSize, 8), func(at uint64) bool {
		wire := memory.Word(module + at)
		return string(memory.Bytes(memory.Word(wire), 4)) == "\x00asm" && memory.Word(wire+8) < longestFunction
	})
	one, two := finder.CodeBelow(module+tree, inner), finder.CodeBelow(module+tree, outer)
	// The table of jumps lies first.
	stub := finder.CodeBelow(module+tree, min(finder.StartOf(one), finder.StartOf(two))-1)
	index := s.find("wasmCodeIndex", steps(16, codeSize, 4), func(at uint64) bool { return memory.Uint32(one+at) == 1 && memory.Uint32(two+at) == 2 })
	// The sizes of other parts follow that of the instructions. Pointers precede it, whose upper half may be as small.
	s.findFirst("wasmCodeSize", steps(16, index, 8), func(at uint64) bool {
		size := uint64(memory.Uint32(one + at))
		return size > inner-finder.StartOf(one) && size < longestFunction
	})
	// A kind, which is zero for a function, and then a tier, which is zero for a stub. Other bits follow.
	flags := func(code, at uint64) uint32 { return memory.Uint32(code+at) & 0x1f }
	at := s.findFirst("wasmCodeFlags", steps(index+4, index+72, 4), func(at uint64) bool {
		liftoff := flags(one, at)
		return (liftoff == 1<<2 || liftoff == 1<<3) && flags(two, at) == liftoff && flags(stub, at) != 0 && flags(stub, at) < liftoff
	})
	s.find("wasmTierShift", steps(2, 4, 1), func(shift uint64) bool { return flags(one, at) == 1<<shift })
}

// findFirst is find for a field that only others like it, or chance, can follow.
func (s *search) findFirst(name string, candidates iter.Seq[uint64], fits func(uint64) bool) uint64 {
	for candidate := range candidates {
		if fits(candidate) {
			return s.set(name, candidate)
		}
	}
	s.fail("nothing fits %s", name)
	return 0
}

// findWasmModule looks among the binary's variables for the one that leads most directly to the module with pc.
func (s *search) findWasmModule(finder *wasm.Finder, pc uint64) (module uint64) {
	const managerSize, largestRange, largestZeros = 96, 4 << 30, 8 << 20
	var variables []uint64
	// Those that start as zero follow the last segment.
	var end uint64
	for start, size := range s.file.DataSegments {
		end = max(end, start+size)
	}
	// The C library's heap may begin soon after them.
	const pageSize = 4096
	last := end &^ (pageSize - 1)
	for last < end+largestZeros && s.Heap.Memory.Rest(s.Bias+last) != nil {
		last += pageSize
	}
	for at := (end + 7) &^ 7; at < last; at += 8 {
		if pointer := s.Heap.Memory.Word(s.Bias + at); pointer >= lowestAddress && pointer%8 == 0 && pointer>>47 == 0 && pointer-s.Bias >= last {
			variables = append(variables, at)
		}
	}
	for tree := range steps(8, managerSize, 8) {
		for _, variable := range variables {
			for llvm := range steps(0, 2, 1) {
				finder.State, finder.Layout.ManagerTree, finder.Layout.OfLLVM = s.Bias+variable, tree, llvm == 1
				m := finder.ModuleAt(pc)
				if m == nil {
					continue
				}
				if address, size := m.Place(); size < largestRange && finder.HasOneModule() && s.Heap.Memory.Rest(address) != nil {
					s.set("wasmState", variable)
					s.set("wasmManagerTree", tree)
					s.set("wasmOfLLVM", llvm)
					return address
				}
			}
		}
	}
	s.fail("the manager of Wasm's code was not found")
	return 0
}
