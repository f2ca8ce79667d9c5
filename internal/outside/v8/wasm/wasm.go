// Package wasm finds WebAssembly code through V8's code manager (src/wasm/wasm-code-manager.h), and names it.
package wasm

import (
	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/target"
	"github.com/jsprof/jsprof/profile"
)

// Layout has the offsets in V8's C++ objects that differ between versions.
type Layout struct {
	// ManagerTree is the root of WasmCodeManager::lookup_map_.
	ManagerTree uint64
	// ModuleTree is the root of NativeModule::owned_code_, ModuleNewCode is new_owned_code_, and ModuleBytes is wire_bytes_.
	ModuleTree, ModuleNewCode, ModuleBytes uint64
	// CodeSize, CodeIndex and CodeFlags are in a WasmCode. TierShift is where its flags have the tier.
	CodeSize, CodeIndex, CodeFlags uint64
	TierShift                      uint
	// OfLLVM is set if the trees are those of libc++, and not of libstdc++.
	OfLLVM bool
}

// children returns where a node has its two.
func (l *Layout) children() (left, right uint64) {
	if l.OfLLVM {
		return 0, 8
	}
	return 16, 24
}

// Offsets in the nodes of trees, and in a WasmCode.
const (
	nodeKey           = 32
	nodeCode, nodeEnd = 40, 40
	nodeModule        = 48
	codeStart         = 8

	maxTreeDepth = 64
	maxNewCode   = 1 << 20
)

// Finder looks code up by address. A module that a frame ran is freed only after a major
// collection, and another then takes its place at once, so a Finder must not outlive one.
type Finder struct {
	Layout  *Layout
	Memory  *target.Cache
	Library *Library
	// State is the address of V8's global_wasm_state, or zero.
	State uint64

	modules map[uint64]*Module // by the address of the NativeModule
}

// Module is a NativeModule.
type Module struct {
	address uint64
	// start and end bound the last of its ranges of code that was looked into.
	start, end uint64
	names      *names
}

// floor returns the node of a std::map with the greatest key at or below pc.
func (f *Finder) floor(node, pc uint64) (found uint64) {
	nodeLeft, nodeRight := f.Layout.children()
	for depth := 0; node != 0 && depth < maxTreeDepth; depth++ {
		if f.Memory.Word(node+nodeKey) <= pc {
			found, node = node, f.Memory.Word(node+nodeRight)
		} else {
			node = f.Memory.Word(node + nodeLeft)
		}
	}
	return found
}

// ModuleAt returns the module that owns the memory at pc, or nil.
func (f *Finder) ModuleAt(pc uint64) *Module {
	if f.State == 0 {
		return nil
	}
	manager := f.Memory.Word(f.State)
	if manager == 0 {
		return nil
	}
	node := f.floor(f.Memory.Word(manager+f.Layout.ManagerTree), pc)
	if node == 0 || pc >= f.Memory.Word(node+nodeEnd) {
		return nil
	}
	address := f.Memory.Word(node + nodeModule)
	if f.modules == nil {
		f.modules = map[uint64]*Module{}
	}
	m := f.modules[address]
	if m == nil {
		m = &Module{address: address}
		f.modules[address] = m
	}
	m.start, m.end = f.Memory.Word(node+nodeKey), f.Memory.Word(node+nodeEnd)
	return m
}

// Knew reports whether the Finder had found a module with the same names at pc. It reads nothing.
func (f *Finder) Knew(m *Module, pc uint64) bool {
	known := f.modules[m.address]
	return known != nil && known.names != nil && known.names == m.names && pc >= known.start && pc < known.end
}

// Place returns the address of a module, and the size of its last range of code.
func (m *Module) Place() (address, size uint64) { return m.address, m.end - m.start }

// HasOneModule reports whether the manager's tree is a single node.
func (f *Finder) HasOneModule() bool {
	root := f.Memory.Word(f.Memory.Word(f.State) + f.Layout.ManagerTree)
	left, right := f.Layout.children()
	return f.Memory.Word(root+left) == 0 && f.Memory.Word(root+right) == 0
}

// CodeBelow returns the last WasmCode that starts at or below pc, in the tree whose root is at an address.
func (f *Finder) CodeBelow(tree, pc uint64) uint64 {
	return f.Memory.Word(f.floor(f.Memory.Word(tree), pc) + nodeCode)
}

// StartOf returns where the instructions of a WasmCode start.
func (f *Finder) StartOf(code uint64) uint64 { return f.Memory.Word(code + codeStart) }

// Site names the module's code at pc, or is nil.
func (f *Finder) Site(m *Module, pc uint64) *site.Site {
	code := f.CodeBelow(m.address+f.Layout.ModuleTree, pc)
	if !f.holds(code, m, pc) {
		code = f.newCode(m, pc)
	}
	if code == 0 {
		return nil
	}
	failures := f.Memory.Failures
	if m.names == nil {
		wire := f.Memory.Word(m.address + f.Layout.ModuleBytes)
		m.names = f.Library.namesOf(f.Memory, f.Memory.Word(wire), f.Memory.Word(wire+8))
	}
	const kindMask, functionKind = 3, 0
	index, flags := int32(f.Memory.Uint32(code+f.Layout.CodeIndex)), f.Memory.Uint32(code+f.Layout.CodeFlags)
	switch {
	case f.Memory.Failures != failures || m.names == nil:
		return nil
	case index < 0 || flags&kindMask != functionKind:
		return site.Of(&site.Function{Name: "(wasm stub)", Kind: profile.KindBuiltin, Internal: true})
	}
	s := site.Of(m.names.function(index))
	s.Frames[0].Tier = [...]profile.Tier{1: profile.TierBaseline, 2: profile.TierOptimized, 3: profile.TierNone}[flags>>f.Layout.TierShift&3]
	return s
}

// holds reports whether a WasmCode is the module's and covers pc.
func (f *Finder) holds(code uint64, m *Module, pc uint64) bool {
	start, size := f.StartOf(code), uint64(f.Memory.Uint32(code+f.Layout.CodeSize))
	return pc-start < size && f.Memory.Word(code) == m.address
}

// newCode searches the code that V8 has not yet merged into its tree.
func (f *Finder) newCode(m *Module, pc uint64) uint64 {
	begin, end := f.Memory.Word(m.address+f.Layout.ModuleNewCode), f.Memory.Word(m.address+f.Layout.ModuleNewCode+8)
	// The newest libc++ keeps a count in place of the end.
	if end <= maxNewCode {
		end = begin + 8*end
	}
	if end-begin > 8*maxNewCode {
		return 0
	}
	// Code is allocated upwards, so the list is nearly sorted: halve it, then look around.
	count := (end - begin) / 8
	low, high := uint64(0), count
	for low < high {
		if middle := (low + high) / 2; f.Memory.Word(f.Memory.Word(begin+8*middle)+codeStart) <= pc {
			low = middle + 1
		} else {
			high = middle
		}
	}
	for distance := uint64(0); distance <= count; distance++ {
		for _, n := range [...]uint64{low - 1 - distance, low + distance} {
			if n < count && f.holds(f.Memory.Word(begin+8*n), m, pc) {
				return f.Memory.Word(begin + 8*n)
			}
		}
	}
	return 0
}
