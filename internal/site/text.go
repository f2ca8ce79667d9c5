package site

import (
	"bytes"
	"encoding/binary"
	"slices"
	"unicode/utf16"
	"unicode/utf8"
	"unsafe"
)

// Text is a string in one of the two forms that engines keep.
type Text struct {
	Bytes []byte
	// Wide text is UTF-16; the other is Latin-1.
	Wide bool
}

// String returns the text in UTF-8. ASCII is not copied, so Bytes must not change afterwards.
func (t Text) String() string {
	if !t.Wide && isASCII(t.Bytes) {
		return unsafe.String(unsafe.SliceData(t.Bytes), len(t.Bytes))
	}
	size := t.len()
	out := make([]byte, 0, size+size/16)
	for i := 0; i < size; i++ {
		r := t.at(i)
		if r < utf8.RuneSelf {
			out = append(out, byte(r))
			continue
		}
		if i+1 < size {
			if pair := utf16.DecodeRune(r, t.at(i+1)); pair != utf8.RuneError {
				r, i = pair, i+1
			}
		}
		out = utf8.AppendRune(out, r)
	}
	return unsafe.String(unsafe.SliceData(out), len(out))
}

func (t Text) len() int {
	if t.Wide {
		return len(t.Bytes) / 2
	}
	return len(t.Bytes)
}

func (t Text) at(i int) rune {
	if t.Wide {
		return rune(binary.LittleEndian.Uint16(t.Bytes[2*i:]))
	}
	return rune(t.Bytes[i])
}

func isASCII(b []byte) bool {
	var bits uint64
	for ; len(b) >= 8; b = b[8:] {
		bits |= binary.LittleEndian.Uint64(b)
	}
	for _, c := range b {
		bits |= uint64(c)
	}
	return bits&0x8080808080808080 == 0
}

// lineIndex turns offsets in UTF-16 units into lines and columns.
type lineIndex struct {
	starts []int32 // of every line but the first
	text   string
}

func indexLines(t Text) *lineIndex {
	index := &lineIndex{text: t.String()}
	if !t.Wide && bytes.IndexByte(t.Bytes, '\r') < 0 {
		for at := 0; ; {
			length := bytes.IndexByte(t.Bytes[at:], '\n')
			if length < 0 {
				return index
			}
			at += length + 1
			index.starts = append(index.starts, int32(at))
		}
	}
	for i, size := 0, t.len(); i < size; i++ {
		switch t.at(i) {
		case '\r':
			if i+1 < size && t.at(i+1) == '\n' {
				continue
			}
			fallthrough
		case '\n', '\u2028', '\u2029':
			index.starts = append(index.starts, int32(i+1))
		}
	}
	return index
}

// position counts from 1.
func (x *lineIndex) position(offset int32) (line, column int32) {
	before, _ := slices.BinarySearch(x.starts, offset+1)
	if before > 0 {
		offset -= x.starts[before-1]
	}
	return int32(before) + 1, offset + 1
}
