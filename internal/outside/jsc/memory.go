package jsc

import (
	"encoding/binary"

	"github.com/jsprof/jsprof/internal/outside/jsc/tables"
	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/target"
)

// memory reads the engine's objects. What cannot be read is zero.
type memory struct {
	*target.Cache
	*layout
}

const (
	addressBits = 47
	longestName = 4096
	// longestTable bounds all that is copied, but for text.
	longestTable = 16 << 20
)

func isPointer(value uint64) bool { return value >= 1<<16 && value>>addressBits == 0 && value%8 == 0 }

// field returns a word of an object, and spares the read if that is no object.
func (m memory) field(object, offset uint64) uint64 {
	if !isPointer(object) {
		return 0
	}
	return m.Word(object + offset)
}

// pointer is field for what must be a pointer.
func (m memory) pointer(object, offset uint64) uint64 {
	if value := m.field(object, offset); isPointer(value) {
		return value
	}
	return 0
}

func (m memory) number(object, offset uint64) uint64 {
	if !isPointer(object) {
		return 0
	}
	return uint64(m.Uint32(object + offset))
}

func (m memory) byteAt(object, offset uint64) byte {
	return byte(m.field(object, offset&^7) >> (offset % 8 * 8))
}

// typeOf returns zero for a cell that has been swept, which loses its structure.
func (m memory) typeOf(cell uint64) byte { return typeInHeader(m.field(cell, 0)) }

func typeInHeader(header uint64) byte {
	if uint32(header) == 0 {
		return 0
	}
	return byte(header >> (8 * cellType))
}

// table copies count items.
func (m memory) table(at, count, size uint64) []byte {
	if count == 0 || count > longestTable || size > longestTable || count*size > longestTable {
		return nil
	}
	return m.Bytes(at, int(count*size))
}

// stringImpl is where a string's characters are.
type stringImpl struct {
	data, length, width uint64
}

func (m memory) stringAt(impl uint64) stringImpl {
	const length, data, flags, isNarrow, longest = 4, 8, 16, 1 << 2, 256 << 20
	s := stringImpl{data: m.field(impl, data), length: m.number(impl, length), width: 2}
	if m.number(impl, flags)&isNarrow != 0 {
		s.width = 1
	}
	if references := m.number(impl, 0); references == 0 || s.data < 1<<16 || s.data>>addressBits != 0 || s.length*s.width > longest {
		return stringImpl{}
	}
	return s
}

// text copies the characters from start to end.
func (m memory) text(s stringImpl, start, end uint64) site.Text {
	if end = min(end, s.length); start >= end {
		return site.Text{}
	}
	return site.Text{Bytes: m.Bytes(s.data+start*s.width, int((end-start)*s.width)), Wide: s.width == 2}
}

// name returns the string that an object points to, or its beginning.
func (m memory) name(object, offset uint64) string {
	return m.text(m.stringAt(m.field(object, offset)), 0, longestName).String()
}

// executableOf returns a JSFunction's.
func (m memory) executableOf(callee uint64) uint64 {
	if m.typeOf(callee) != m.Types.Function {
		return 0
	}
	executable := m.field(callee, functionExecutable)
	if executable&1 != 0 {
		return m.field(executable-1, m.Callee.RareExecutable)
	}
	return executable
}

// extent returns the machine code that a handle owns.
func (m memory) extent(handle uint64) span {
	s := span{Start: m.field(handle, m.HandleStart), End: m.field(handle, m.HandleStart+8)}
	// The handle of one allocator has only a count of references, a size and the address.
	if m.HandleStart == 8 {
		s.End = s.Start + m.number(handle, 4)
	}
	if s.Start == 0 || s.End-s.Start > longestTable {
		return span{}
	}
	return s
}

// origin unpacks a CodeOrigin. One whose bytecode needs more than 16 bits is kept out of line.
func (m memory) origin(packed uint64) (tables.Origin, bool) {
	const outOfLine, invalid, pointerBits = 1, 2, 48
	pointer, index := packed&(1<<pointerBits-8), uint32(packed>>pointerBits)
	if packed&outOfLine != 0 {
		pointer, index = m.field(pointer, 0), uint32(m.number(pointer, 8))
	}
	return tables.Origin{Inlined: pointer, Bytecode: index >> tables.CheckpointBits}, packed&invalid == 0
}

// chapterSize is that of an entry in the index to a table of positions.
const chapterSize = 8

// positions copies the table of an unlinked block. One from a cache of bytecode points to its words.
func (m memory) positions(unlinked uint64) tables.Positions {
	const countsSize = 12
	l := &m.Positions
	info := m.pointer(unlinked, l.Info)
	if info == 0 {
		return m.cachedPositions(m.field(unlinked, l.Info+8))
	}
	chapters, count, extra := m.number(info, l.Counts), m.number(info, l.Counts+4), m.number(info, l.Counts+8)
	start := info + l.Words
	if l.Words >= l.Counts+countsSize+8 && m.field(info, l.Words-8) != 0 {
		start = m.field(info, l.Words-8)
	}
	return tables.Positions{Words: m.table(start+chapters*chapterSize, count+extra, 4), Count: int(count), DivotBits: l.DivotBits}
}

// cachedPositions reads a table that Bun has left in its cache of bytecode until an error needs it. That is the
// count of words, those of chapters and of further words as LEB128, padding, the chapters and the words.
func (m memory) cachedPositions(at uint64) tables.Positions {
	var header [4 + 2*binary.MaxVarintLen32]byte
	if !isPointer(at&^7) || m.ReadAt(header[:], at) != len(header) {
		return tables.Positions{}
	}
	count := uint64(le.Uint32(header[:]))
	chapters, first := binary.Uvarint(header[4:])
	extra, second := binary.Uvarint(header[4+max(first, 0):])
	if first <= 0 || second <= 0 {
		return tables.Positions{}
	}
	words := at + 4 + uint64(first+second+3)&^3 + chapters*chapterSize
	return tables.Positions{Words: m.table(words, count+extra, 4), Count: int(count), DivotBits: m.Positions.DivotBits}
}
