package unwind

import "encoding/binary"

// reader decodes DWARF's primitives. After an overrun it gives zeros, and failed is set.
type reader struct {
	data    []byte
	address uint64 // of data[0]
	failed  bool
}

func (r *reader) take(n uint64) []byte {
	if n > uint64(len(r.data)) {
		r.data, r.failed = nil, true
		return nil
	}
	taken := r.data[:n]
	r.data, r.address = r.data[n:], r.address+n
	return taken
}

func (r *reader) unsigned(size uint64) uint64 {
	var word [8]byte
	copy(word[:], r.take(size))
	return le.Uint64(word[:])
}

func (r *reader) signed(size uint64) int64 {
	shift := 64 - 8*size
	return int64(r.unsigned(size)<<shift) >> shift
}

func (r *reader) byte() byte {
	if b := r.take(1); b != nil {
		return b[0]
	}
	return 0
}

func (r *reader) uleb() uint64 {
	value, n := binary.Uvarint(r.data)
	if n <= 0 {
		r.data, r.failed = nil, true
		return 0
	}
	r.take(uint64(n))
	return value
}

func (r *reader) sleb() int64 {
	var value int64
	for shift := 0; shift < 70; shift += 7 {
		b := r.byte()
		value |= int64(b&0x7f) << shift
		if b < 0x80 {
			if b&0x40 != 0 {
				value |= -1 << (shift + 7)
			}
			return value
		}
	}
	r.failed = true
	return 0
}

// pointer reads an address in one of .eh_frame's encodings.
func (r *reader) pointer(encoding byte) uint64 {
	const relativeToPC = 0x10
	var base uint64
	if encoding&0x70 == relativeToPC {
		base = r.address
	}
	switch format := encoding & 0x0f; format {
	case 0x00:
		return base + r.unsigned(8)
	case 0x01:
		return base + r.uleb()
	case 0x02, 0x03, 0x04:
		return base + r.unsigned(1<<(format-1))
	case 0x09:
		return base + uint64(r.sleb())
	case 0x0a, 0x0b, 0x0c:
		return base + uint64(r.signed(1<<(format-9)))
	}
	r.failed = true
	return 0
}
