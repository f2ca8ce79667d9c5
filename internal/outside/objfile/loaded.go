package objfile

import (
	"debug/elf"
	"errors"
	"math"
)

// Loaded parses a file from the memory that it was loaded into, for when the file
// itself is gone. read fills a buffer from an offset past the file's first mapping.
// Like a stripped file, it has only the symbols that it exports.
func Loaded(read func(p []byte, offset uint64) int, start uint64) (*File, error) {
	const headerSize, largest = 4096, 1 << 30
	header := make([]byte, headerSize)
	if read(header, 0) != headerSize {
		return nil, errors.New("its memory cannot be read")
	}
	// Section headers are not loaded.
	clear(header[40:48])
	clear(header[60:64])
	f, err := Parse(header)
	if err != nil {
		return nil, err
	}
	var size uint64
	for _, s := range f.segments {
		size = max(size, s.Off+s.Filesz)
		if s.Off > largest || s.Filesz > largest {
			return nil, errors.New("its segments are too large")
		}
	}
	data := make([]byte, max(size, headerSize))
	for _, s := range f.segments {
		read(data[s.Off:][:s.Filesz], s.Vaddr-f.segments[0].Vaddr)
	}
	copy(data, header)
	if f, err = Parse(data); err != nil || len(f.segments) == 0 {
		return nil, errors.Join(err, errors.New("it has no segments"))
	}
	for _, s := range f.segments {
		if s.Flags&elf.PF_X != 0 && s.Filesz > f.TextEnd-f.TextStart {
			f.TextStart, f.TextEnd = s.Vaddr, s.Vaddr+s.Filesz
		}
	}
	f.findExports(start - f.segments[0].Vaddr)
	return f, nil
}

func (f *File) findExports(bias uint64) {
	values := map[elf.DynTag]uint64{}
	for entries := f.Bytes(f.dynamic, math.MaxUint64); len(entries) >= 16 && le.Uint64(entries) != 0; entries = entries[16:] {
		values[elf.DynTag(le.Uint64(entries))] = le.Uint64(entries[8:])
	}
	address := func(tag elf.DynTag) uint64 {
		// glibc relocates these in place, and musl does not.
		if values[tag] >= bias {
			return values[tag] - bias
		}
		return values[tag]
	}
	// Nothing gives the symbols' number, but linkers put another of these tables right after them.
	symbols, size := address(elf.DT_SYMTAB), ^uint64(0)
	for _, tag := range []elf.DynTag{elf.DT_STRTAB, elf.DT_VERSYM, elf.DT_GNU_HASH, elf.DT_HASH} {
		if next := address(tag); next > symbols {
			size = min(size, next-symbols)
		}
	}
	f.symbols = symbolTable{entries: f.Bytes(symbols, size), names: f.Bytes(address(elf.DT_STRTAB), values[elf.DT_STRSZ])}
}
