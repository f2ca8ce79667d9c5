package objfile

import "bytes"

// Traced parses the file anew, and tells used of each part that the result's answers rest on. A file
// that has those parts and zeros elsewhere gives the same answers, which is how a capture stays small.
func (f *File) Traced(used func(offset int, part []byte)) (*File, error) {
	// Every part is a slice of the data, so its capacity tells where it lies.
	return parse(f.data, func(part []byte) { used(cap(f.data)-cap(part), part) })
}

func (f *File) use(part []byte) []byte {
	if f.used != nil && len(part) > 0 {
		f.used(part)
	}
	return part
}

// useSymbol marks a symbol as found. One that is left out reads as undefined, and is passed over.
func (f *File) useSymbol(entry uint32) {
	if t := &f.symbols; f.used != nil {
		name := t.nameOnward(entry)
		f.use(t.entries[entry:][:symbolSize])
		f.use(name[:bytes.IndexByte(name, 0)+1])
	}
}

// headers is the file as debug/elf reads it.
type headers struct{ *File }

func (h headers) ReadAt(p []byte, offset int64) (int, error) {
	h.use(h.slice(uint64(offset), uint64(len(p))))
	return bytes.NewReader(h.data).ReadAt(p, offset)
}

// Size returns the length of the file.
func (f *File) Size() int { return len(f.data) }
