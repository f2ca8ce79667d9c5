package site

import (
	"bytes"
	"encoding/binary"
	"unicode"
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
	size := len(t.Bytes) / t.Width()
	out := make([]byte, 0, size+size/16)
	for i := 0; i < size; i++ {
		before := len(out)
		out = t.appendASCII(out, i)
		if i += len(out) - before; i == size {
			break
		}
		r := t.At(i)
		if i+1 < size {
			if pair := utf16.DecodeRune(r, t.At(i+1)); pair != utf8.RuneError {
				r, i = pair, i+1
			}
		}
		out = utf8.AppendRune(out, r)
	}
	return unsafe.String(unsafe.SliceData(out), len(out))
}

// appendASCII appends characters from an index on, eight at a time, for as long as all eight are ASCII.
func (t Text) appendASCII(out []byte, from int) []byte {
	le, rest := binary.LittleEndian, t.Bytes[from*t.Width():]
	for ; !t.Wide && len(rest) >= 8 && le.Uint64(rest)&0x8080808080808080 == 0; rest = rest[8:] {
		out = le.AppendUint64(out, le.Uint64(rest))
	}
	narrowed := func(units uint64) uint64 {
		pairs := (units | units>>8) & 0x0000ffff0000ffff
		return (pairs | pairs>>16) & 0xffffffff
	}
	for ; t.Wide && len(rest) >= 16 && (le.Uint64(rest)|le.Uint64(rest[8:]))&0xff80ff80ff80ff80 == 0; rest = rest[16:] {
		out = le.AppendUint64(out, narrowed(le.Uint64(rest))|narrowed(le.Uint64(rest[8:]))<<32)
	}
	return out
}

// Width returns the bytes that a character takes.
func (t Text) Width() int {
	if t.Wide {
		return 2
	}
	return 1
}

// At returns a code unit.
func (t Text) At(i int) rune {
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

// Contains reports whether the text holds a word in ASCII.
func (t Text) Contains(word string) bool {
	pattern := make([]byte, len(word)*t.Width())
	for i := range len(word) {
		pattern[i*t.Width()] = word[i]
	}
	// A search stops at each match of its first byte, and few bytes of a script are capitals.
	head := max(bytes.IndexFunc(pattern, unicode.IsUpper), 0)
	for at := head; at <= len(t.Bytes); at++ {
		ahead := bytes.Index(t.Bytes[at:], pattern[head:])
		if at += ahead; ahead < 0 || bytes.HasSuffix(t.Bytes[:at], pattern[:head]) {
			return ahead >= 0
		}
	}
	return false
}
