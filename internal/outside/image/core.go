package image

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"

	"github.com/jsprof/jsprof/internal/outside/target"
)

var le = binary.LittleEndian

// Core is a core file of Linux, as the kernel or gcore writes it.
type Core struct {
	Image
	// Data is the writable segments, which is where heaps are.
	Data    []Segment
	Threads []target.Thread
	// Files are mapped into the process. What it had not changed of them is seldom in the core.
	Files []MappedFile
}

// MappedFile says that a range of addresses shows a file from an offset on.
type MappedFile struct {
	Start, End, Offset uint64
	Path               string
}

// ParseCore reads a core file's headers. The result refers to data.
func ParseCore(data []byte) (*Core, error) {
	var header elf.Header64
	if _, err := binary.Decode(data, le, &header); err != nil {
		return nil, errors.New("the core file is cut short in its header")
	}
	if elf.Type(header.Type) != elf.ET_CORE {
		return nil, errors.New("it is a program or a library, and no core file")
	}
	// Which of the registers in NT_PRSTATUS is the stack pointer, and how many there are.
	registers, known := map[elf.Machine]struct{ stack, count int }{elf.EM_X86_64: {stack: 19, count: 27}, elf.EM_AARCH64: {stack: 31, count: 34}}[elf.Machine(header.Machine)]
	if !known || elf.Class(header.Ident[elf.EI_CLASS]) != elf.ELFCLASS64 {
		return nil, errors.New("the core file is not of an x86-64 or arm64 process")
	}
	part := func(offset, size uint64) ([]byte, error) {
		if offset > uint64(len(data)) || size > uint64(len(data))-offset {
			return nil, fmt.Errorf("the core file is cut short or corrupt: it has %d bytes, and names %d from byte %d on; was the disk full, or ulimit -c too low?", len(data), size, offset)
		}
		return data[offset : offset+size], nil
	}
	// A count that does not fit is in the first section's header.
	const tooMany, sectionInfo, programSize = 0xffff, 44, 56
	count := uint64(header.Phnum)
	if info, err := part(header.Shoff+sectionInfo, 4); count == tooMany && err == nil {
		count = uint64(le.Uint32(info))
	}
	table, err := part(header.Phoff, count*programSize)
	if err != nil {
		return nil, err
	}
	programs := make([]elf.Prog64, count)
	if _, err := binary.Decode(table, le, programs); err != nil {
		return nil, err
	}
	c := &Core{}
	var segments []Segment
	var total uint64
	for _, program := range programs {
		content, err := part(program.Off, program.Filesz)
		if total += program.Filesz; err == nil && total > uint64(len(data)) {
			err = errors.New("the core file is corrupt: its segments overlap")
		}
		switch {
		case program.Filesz == 0:
		case err != nil:
			return nil, err
		case elf.ProgType(program.Type) == elf.PT_NOTE:
			c.readNotes(content, registers.stack, registers.count)
		case elf.ProgType(program.Type) == elf.PT_LOAD:
			segments = append(segments, Segment{Start: program.Vaddr, Bytes: content})
			if elf.ProgFlag(program.Flags) == elf.PF_R|elf.PF_W {
				c.Data = append(c.Data, segments[len(segments)-1])
			}
		}
	}
	c.Add(segments...)
	return c, nil
}

func (c *Core) readNotes(notes []byte, stackRegister, registerCount int) {
	const headerSize, fileNote, firstRegister = 12, 0x46494c45, 112
	padded := func(size uint32) uint64 { return (uint64(size) + 3) &^ 3 }
	for len(notes) >= headerSize {
		start := headerSize + padded(le.Uint32(notes))
		end := start + padded(le.Uint32(notes[4:]))
		if end > uint64(len(notes)) {
			return
		}
		kind, content := le.Uint32(notes[8:]), notes[start:end]
		switch {
		case !bytes.HasPrefix(notes[headerSize:start], []byte("CORE")):
		case kind == fileNote:
			c.readFiles(content)
		case elf.NType(kind) == elf.NT_PRSTATUS && len(content) >= firstRegister+8*registerCount:
			registers := make([]uint64, registerCount)
			_, _ = binary.Decode(content[firstRegister:], le, registers)
			c.Threads = append(c.Threads, target.Thread{StackPointer: registers[stackRegister], Registers: registers})
		}
		notes = notes[end:]
	}
}

// readFiles reads NT_FILE: a count, the size of a page, the ranges, and then their paths.
func (c *Core) readFiles(note []byte) {
	const header, entry = 16, 24
	if len(note) < header || le.Uint64(note) > uint64(len(note)-header)/entry {
		return
	}
	count, pageSize := int(le.Uint64(note)), le.Uint64(note[8:])
	paths := strings.Split(string(note[header+entry*count:]), "\x00")
	for n := range min(count, len(paths)) {
		fields := note[header+entry*n:]
		c.Files = append(c.Files, MappedFile{Start: le.Uint64(fields), End: le.Uint64(fields[8:]), Offset: pageSize * le.Uint64(fields[16:]), Path: paths[n]})
	}
}
