package wasm

import (
	"encoding/binary"
	"fmt"
	"hash/maphash"

	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/target"
	"github.com/jsprof/jsprof/profile"
)

// names are the functions of all modules that have the same export and name sections.
type names struct {
	byIndex   map[uint32]string
	functions map[int32]*site.Function
}

func (n *names) function(index int32) *site.Function {
	if n.functions[index] == nil {
		name := n.byIndex[uint32(index)]
		if name == "" {
			name = fmt.Sprintf("wasm-function[%d]", index)
		}
		n.functions[index] = &site.Function{Name: name, Kind: profile.KindWasm, Category: profile.CategoryWasm}
	}
	return n.functions[index]
}

// Library keeps modules' names by the content of their sections, so it stays true when a module's address is reused.
type Library struct {
	seed  maphash.Seed
	names map[[2]uint64]*names
}

// namesOf returns the names in a module's bytes, or nil if they cannot be read.
func (l *Library) namesOf(memory *target.Cache, module, size uint64) *names {
	failures := memory.Failures
	exports, nameSection, ok := findSections(memory, module, size)
	if !ok || memory.Failures != failures {
		return nil
	}
	const plenty = 256
	if l.names == nil || len(l.names) > plenty {
		l.seed, l.names = maphash.MakeSeed(), map[[2]uint64]*names{}
	}
	key := [2]uint64{maphash.Bytes(l.seed, exports), maphash.Bytes(l.seed, nameSection)}
	if l.names[key] == nil {
		n := &names{byIndex: map[uint32]string{}, functions: map[int32]*site.Function{}}
		readExports(n.byIndex, exports)
		readNameSection(n.byIndex, nameSection)
		l.names[key] = n
	}
	return l.names[key]
}

// findSections copies the export and name sections of a module, and skips the rest unread.
func findSections(memory *target.Cache, module, size uint64) (exports, nameSection []byte, ok bool) {
	const headerSize, customSection, exportSection, maxSections, maxSection = 8, 0, 7, 1000, 256 << 20
	if string(memory.Bytes(module, 4)) != "\x00asm" {
		return nil, nil, false
	}
	for at, count := uint64(headerSize), 0; at < size && count < maxSections; count++ {
		head := reader(memory.Bytes(module+at, int(min(size-at, 16))))
		available := len(head)
		id, length := head.number(), head.number()
		at += uint64(available - len(head))
		if length > size-at || length > maxSection {
			break
		}
		switch {
		case id == exportSection:
			exports = memory.Bytes(module+at, int(length))
		case id == customSection && string(head.vector()) == "name":
			nameSection = memory.Bytes(module+at, int(length))
		}
		at += length
	}
	return exports, nameSection, true
}

func readExports(names map[uint32]string, r reader) {
	const functionExport = 0
	for n := r.number(); n > 0 && len(r) > 0; n-- {
		name, kind, index := r.vector(), r.number(), uint32(r.number())
		if kind == functionExport && names[index] == "" {
			names[index] = string(name)
		}
	}
}

func readNameSection(names map[uint32]string, r reader) {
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

// reader becomes empty at the first error.
type reader []byte

func (r *reader) number() uint64 {
	value, n := binary.Uvarint(*r)
	if n <= 0 {
		*r = nil
		return 0
	}
	*r = (*r)[n:]
	return value
}

func (r *reader) vector() reader {
	size := r.number()
	if size > uint64(len(*r)) {
		*r = nil
		return nil
	}
	content := (*r)[:size]
	*r = (*r)[size:]
	return content
}
