// Package objfile reads symbols and finds call-frame tables in ELF files. It
// works on the file's bytes in place, since Node's tables are too large to parse
// while a program waits.
package objfile

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"slices"
)

// File is a 64-bit little-endian ELF file. Addresses are the file's own.
// It is not safe for concurrent use.
type File struct {
	BuildID string
	// FrameHeader is the address of .eh_frame_hdr, or 0.
	FrameHeader uint64
	// TextStart and TextEnd bound the .text section.
	TextStart, TextEnd uint64

	data     []byte
	used     func(part []byte)
	cache    Cache
	cacheKey string
	segments []elf.ProgHeader
	dynamic  uint64
	symbols  symbolTable
	exports  exports
}

var le = binary.LittleEndian

// Parse reads the headers of a file. The result refers to data.
func Parse(data []byte) (*File, error) { return parse(data, nil) }

func parse(data []byte, used func(part []byte)) (*File, error) {
	f := &File{data: data, used: used}
	parsed, err := elf.NewFile(headers{f})
	if err != nil {
		return nil, fmt.Errorf("reading ELF headers: %w", err)
	}
	if parsed.Class != elf.ELFCLASS64 || parsed.Data != elf.ELFDATA2LSB {
		return nil, errors.New("not a 64-bit little-endian program")
	}
	for _, p := range parsed.Progs {
		switch p.Type {
		case elf.PT_LOAD:
			f.segments = append(f.segments, p.ProgHeader)
		case elf.PT_GNU_EH_FRAME:
			f.FrameHeader = p.Vaddr
		case elf.PT_DYNAMIC:
			f.dynamic = p.Vaddr
		case elf.PT_NOTE:
			f.readNotes(f.use(f.slice(p.Off, p.Filesz)))
		}
	}
	if text := parsed.Section(".text"); text != nil {
		f.TextStart, f.TextEnd = text.Addr, text.Addr+text.Size
	}
	f.readExports(parsed)
	table := parsed.SectionByType(elf.SHT_SYMTAB)
	if table == nil {
		table = parsed.SectionByType(elf.SHT_DYNSYM)
	}
	if table != nil && int(table.Link) < len(parsed.Sections) {
		names := parsed.Sections[table.Link]
		f.symbols = symbolTable{entries: f.slice(table.Offset, table.Size), names: f.slice(names.Offset, names.Size)}
	}
	return f, nil
}

func (f *File) slice(offset, size uint64) []byte {
	if offset > uint64(len(f.data)) {
		return nil
	}
	rest := f.data[offset:]
	return rest[:min(size, uint64(len(rest)))]
}

func (f *File) readNotes(notes []byte) {
	const headerSize, buildIDType = 12, 3
	for len(notes) >= headerSize {
		nameSize, size := uint64(le.Uint32(notes)), uint64(le.Uint32(notes[4:]))
		start := headerSize + (nameSize+3)&^3
		end := start + (size+3)&^3
		if end > uint64(len(notes)) {
			return
		}
		if le.Uint32(notes[8:]) == buildIDType && string(notes[headerSize:headerSize+nameSize]) == "GNU\x00" {
			f.BuildID = hex.EncodeToString(notes[start : start+size])
		}
		notes = notes[end:]
	}
}

// Bytes returns the file's content at an address: size bytes, or fewer at the end of a segment.
func (f *File) Bytes(address, size uint64) []byte {
	for i := range f.segments {
		if s := &f.segments[i]; address-s.Vaddr < s.Filesz {
			return f.use(f.slice(s.Off+address-s.Vaddr, min(size, s.Filesz-(address-s.Vaddr))))
		}
	}
	return nil
}

// IsConstant reports whether a range lies within a segment that cannot be written.
func (f *File) IsConstant(address, size uint64) bool {
	return slices.ContainsFunc(f.segments, func(s elf.ProgHeader) bool {
		return s.Flags&elf.PF_W == 0 && address-s.Vaddr < s.Filesz && size <= s.Filesz-(address-s.Vaddr)
	})
}

// Instruction returns enough bytes at an address to hold any instruction.
func (f *File) Instruction(address uint64) []byte {
	const longest = 16
	return f.Bytes(address, longest)
}

// Holds reports whether the file has these very bytes at an address.
func (f *File) Holds(address uint64, content []byte) bool {
	return bytes.Equal(f.Bytes(address, uint64(len(content))), content)
}

// CString returns the text at an address, up to its zero byte.
func (f *File) CString(address uint64) (string, bool) {
	const longest = 256
	text, _, ok := bytes.Cut(f.Bytes(address, longest), []byte{0})
	return string(text), ok
}

// AddressOf returns the address of code at a file offset, which may be that of
// the page in which its segment starts.
func (f *File) AddressOf(offset uint64) (uint64, bool) {
	for _, s := range f.segments {
		if start := s.Off &^ (max(s.Align, 1) - 1); s.Flags&elf.PF_X != 0 && offset >= start && offset < s.Off+s.Filesz {
			return s.Vaddr + offset - s.Off, true
		}
	}
	return 0, false
}

// Int32 returns the initial value of a variable. One that starts as zero is not in the file.
func (f *File) Int32(address uint64) int32 {
	if b := f.Bytes(address, 4); len(b) == 4 {
		return int32(le.Uint32(b))
	}
	return 0
}

// FirstAddress returns where the file's first segment starts.
func (f *File) FirstAddress() (uint64, bool) {
	if len(f.segments) == 0 {
		return 0, false
	}
	return f.segments[0].Vaddr, true
}

// Content returns all of the file. It is safe for concurrent use, for as long as the file is kept.
func (f *File) Content() (io.ReaderAt, int64) { return bytes.NewReader(f.data), int64(len(f.data)) }
