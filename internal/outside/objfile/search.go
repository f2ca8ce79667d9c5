package objfile

import (
	"bytes"
	"debug/elf"
	"iter"
)

// Find yields each address at which the file's data, as opposed to its code, has some content.
func (f *File) Find(content []byte) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for _, s := range f.segments {
			// Some linkers put constants and code in one segment.
			for _, part := range [...][2]uint64{{s.Vaddr, min(s.Vaddr+s.Filesz, f.TextStart)}, {max(s.Vaddr, f.TextEnd), s.Vaddr + s.Filesz}} {
				if part[0] >= part[1] {
					continue
				}
				data := f.slice(s.Off+part[0]-s.Vaddr, part[1]-part[0])
				for at := 0; ; at++ {
					n := bytes.Index(data[at:], content)
					if n < 0 {
						break
					}
					at += n
					f.use(data[at:][:len(content)])
					if !yield(part[0] + uint64(at)) {
						return
					}
				}
			}
		}
	}
}

// First returns the first result of [File.Find], or zero.
func (f *File) First(content string) uint64 {
	for address := range f.Find([]byte(content)) {
		return address
	}
	return 0
}

// DataSegments yields the address and size of each segment that holds no code.
func (f *File) DataSegments(yield func(address, size uint64) bool) {
	for _, s := range f.segments {
		if s.Flags&elf.PF_X == 0 && !yield(s.Vaddr, min(s.Filesz, uint64(len(f.data)))) {
			return
		}
	}
}

// HasTrailer reports whether anything was appended to the file, as tools do that pack an application with its runtime.
func (f *File) HasTrailer() bool {
	header := f.slice(0, 64)
	if len(header) < 64 {
		return true
	}
	// Linkers end a file with its section headers. Tools that rewrite one may leave those in the middle.
	start, size, count := le.Uint64(header[40:]), uint64(le.Uint16(header[58:])), uint64(le.Uint16(header[60:]))
	end := start + size*count
	for _, s := range f.segments {
		end = max(end, s.Off+s.Filesz)
	}
	return end < uint64(len(f.data))
}
