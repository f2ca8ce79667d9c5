package v8

import (
	"encoding/binary"
	"fmt"

	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/profile"
)

// Offsets in libstdc++'s tree nodes, and in V8's C++ objects.
const (
	nodeLeft, nodeRight, nodeKey = 16, 24, 32
	nodeCode, nodeEnd            = 40, 40
	nodeModule                   = 48
	wasmCodeStart                = 8

	maxTreeDepth   = 64
	maxNewCode     = 1 << 20
	maxWasmSection = 256 << 20
)

// wasmCache is kept apart from an epoch, since Wasm code is freed at any time.
type wasmCache struct {
	// pcs and modules start afresh when they grow past maxWasmEntries.
	pcs     map[uint64]*wasmCode
	codes   map[uint64]*wasmCode // by address
	modules map[wasmModuleKey]*wasmModule
}

const maxWasmEntries = 1 << 16

type wasmModuleKey struct{ address, bytes, size uint64 }

type wasmModule struct {
	names     map[uint32]string
	functions map[int32]*site.Function
}

type wasmCode struct {
	address, module, start, size uint64
	index                        int32
	site                         *site.Site
	batch                        uint64
	locations                    map[uint64]*location
}

// floor returns the node of a std::map with the greatest key at or below pc.
func (i *Isolate) floor(node, pc uint64) (found uint64) {
	for depth := 0; node != 0 && depth < maxTreeDepth; depth++ {
		if i.mem.Word(node+nodeKey) <= pc {
			found, node = node, i.mem.Word(node+nodeRight)
		} else {
			node = i.mem.Word(node + nodeLeft)
		}
	}
	return found
}

// wasmCodeAt returns the Wasm code that holds pc, or nil. inWasm says whether a module owns that memory.
func (i *Isolate) wasmCodeAt(pc uint64) (c *wasmCode, inWasm bool) {
	if c = i.wasm.pcs[pc]; c != nil && i.stillLoaded(c) {
		return c, true
	}
	if i.wasmState == 0 {
		return nil, false
	}
	w := &i.wasmOffsets
	node := i.floor(i.mem.Word(i.mem.Word(i.bias+i.wasmState)+w.managerTree), pc)
	if node == 0 || pc >= i.mem.Word(node+nodeEnd) {
		return nil, false
	}
	module := i.mem.Word(node + nodeModule)
	c = i.readWasmCode(i.mem.Word(i.floor(i.mem.Word(module+w.moduleTree), pc)+nodeCode), module, pc)
	if c == nil {
		c = i.newWasmCode(module, pc)
	}
	if c != nil {
		i.wasm.pcs[pc] = c
	}
	return c, true
}

// newWasmCode searches the code that V8 has not yet merged into its tree.
func (i *Isolate) newWasmCode(module, pc uint64) *wasmCode {
	begin, end := i.mem.Word(module+i.wasmOffsets.moduleNewCode), i.mem.Word(module+i.wasmOffsets.moduleNewCode+8)
	if end-begin > 8*maxNewCode {
		return nil
	}
	// Code is allocated upwards, so the list is nearly sorted: halve it, then look around.
	low, high := uint64(0), (end-begin)/8
	for low < high {
		if middle := (low + high) / 2; i.mem.Word(i.mem.Word(begin+8*middle)+wasmCodeStart) <= pc {
			low = middle + 1
		} else {
			high = middle
		}
	}
	count := (end - begin) / 8
	for distance := uint64(0); distance <= count; distance++ {
		for _, n := range [...]uint64{low - 1 - distance, low + distance} {
			if n >= count {
				continue
			}
			if c := i.readWasmCode(i.mem.Word(begin+8*n), module, pc); c != nil {
				return c
			}
		}
	}
	return nil
}

func (i *Isolate) stillLoaded(c *wasmCode) bool {
	if c.batch == i.batch || i.mem.Rest(c.address) == nil && i.mem.Rest(i.root) == nil {
		return true
	}
	if i.mem.Word(c.address) != c.module || i.mem.Word(c.address+wasmCodeStart) != c.start ||
		uint64(i.mem.Uint32(c.address+i.wasmOffsets.codeSize)) != c.size || int32(i.mem.Uint32(c.address+i.wasmOffsets.codeIndex)) != c.index {
		return false
	}
	c.batch = i.batch
	return true
}

func (i *Isolate) readWasmCode(address, module, pc uint64) *wasmCode {
	w := &i.wasmOffsets
	start, size := i.mem.Word(address+wasmCodeStart), uint64(i.mem.Uint32(address+w.codeSize))
	if pc-start >= size || i.mem.Word(address) != module {
		return nil
	}
	if c := i.wasm.codes[address]; c != nil && i.stillLoaded(c) {
		return c
	}
	if i.wasm.pcs == nil || len(i.wasm.pcs) > maxWasmEntries {
		i.wasm = wasmCache{map[uint64]*wasmCode{}, map[uint64]*wasmCode{}, map[wasmModuleKey]*wasmModule{}}
	}
	c := &wasmCode{
		address: address, module: module, start: start, size: size, batch: i.batch,
		index: int32(i.mem.Uint32(address + w.codeIndex)), locations: map[uint64]*location{},
	}
	const kindMask, functionKind = 3, 0
	flags := i.mem.Uint32(address + w.codeFlags)
	if c.index < 0 || flags&kindMask != functionKind {
		c.site = site.Of(&site.Function{Name: "(wasm stub)", Kind: profile.KindBuiltin, Internal: true})
	} else {
		c.site = site.Of(i.wasmModule(module).function(c.index))
		c.site.Frames[0].Tier = [...]profile.Tier{1: profile.TierBaseline, 2: profile.TierOptimized, 3: profile.TierNone}[flags>>w.tierShift&3]
	}
	i.wasm.codes[address] = c
	return c
}

func (i *Isolate) wasmModule(address uint64) *wasmModule {
	wire := i.mem.Word(address + i.wasmOffsets.moduleBytes)
	key := wasmModuleKey{address, i.mem.Word(wire), i.mem.Word(wire + 8)}
	m := i.wasm.modules[key]
	if m == nil {
		m = &wasmModule{names: map[uint32]string{}, functions: map[int32]*site.Function{}}
		i.readWasmNames(m.names, key.bytes, key.size)
		i.wasm.modules[key] = m
	}
	return m
}

func (m *wasmModule) function(index int32) *site.Function {
	if m.functions[index] == nil {
		name := m.names[uint32(index)]
		if name == "" {
			name = fmt.Sprintf("wasm-function[%d]", index)
		}
		m.functions[index] = &site.Function{Name: name, Kind: profile.KindWasm, Category: profile.CategoryWasm}
	}
	return m.functions[index]
}

// readWasmNames reads the export and name sections of a module, and skips the rest unread.
func (i *Isolate) readWasmNames(names map[uint32]string, module, size uint64) {
	const headerSize, customSection, exportSection, maxSections = 8, 0, 7, 1000
	if string(i.mem.Bytes(module, 4)) != "\x00asm" {
		return
	}
	for at, count := uint64(headerSize), 0; at < size && count < maxSections; count++ {
		head := wasmReader(i.mem.Bytes(module+at, int(min(size-at, 16))))
		available := len(head)
		id, length := head.number(), head.number()
		if at += uint64(available - len(head)); length > size-at || length > maxWasmSection {
			return
		}
		switch {
		case id == exportSection:
			readExports(names, i.mem.Bytes(module+at, int(length)))
		case id == customSection && string(head.vector()) == "name":
			readNameSection(names, i.mem.Bytes(module+at, int(length)))
		}
		at += length
	}
}

func readExports(names map[uint32]string, r wasmReader) {
	const functionExport = 0
	for n := r.number(); n > 0 && len(r) > 0; n-- {
		name, kind, index := r.vector(), r.number(), uint32(r.number())
		if kind == functionExport && names[index] == "" {
			names[index] = string(name)
		}
	}
}

func readNameSection(names map[uint32]string, r wasmReader) {
	const functionNames = 1
	for r.vector(); len(r) > 0; {
		if id, part := r.number(), r.vector(); id == functionNames {
			for n := part.number(); n > 0 && len(part) > 0; n-- {
				index := uint32(part.number())
				names[index] = string(part.vector())
			}
		}
	}
}

// wasmReader becomes empty at the first error.
type wasmReader []byte

func (r *wasmReader) number() uint64 {
	value, n := binary.Uvarint(*r)
	if n <= 0 {
		*r = nil
		return 0
	}
	*r = (*r)[n:]
	return value
}

func (r *wasmReader) vector() wasmReader {
	size := r.number()
	if size > uint64(len(*r)) {
		*r = nil
		return nil
	}
	content := (*r)[:size]
	*r = (*r)[size:]
	return content
}
