package codelog

import (
	"bytes"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// fields walks the comma-separated fields of one record. A field that is missing
// or is no number sets bad, so a record is checked once, after it is read.
type fields struct {
	rest []byte
	end  bool
	bad  bool
}

func (f *fields) next() []byte {
	if f.end {
		f.bad = true
		return nil
	}
	from := 0
	// Before version 6.4, V8 put text in quotes and left its commas alone.
	if len(f.rest) > 0 && f.rest[0] == '"' {
		from = max(bytes.Index(f.rest, []byte(`",`)), 0)
	}
	field := f.rest
	if comma := bytes.IndexByte(field[from:], ','); comma >= 0 {
		field, f.rest = field[:from+comma], field[from+comma+1:]
	} else {
		f.rest, f.end = nil, true
	}
	return field
}

// address reads a hexadecimal field. Ticks consist of little else.
func (f *fields) address() (value uint64) {
	rest := f.rest
	if len(rest) < 3 || rest[0] != '0' || rest[1] != 'x' {
		f.next()
		f.bad = true
		return 0
	}
	for i := 2; i < len(rest); i++ {
		switch c := rest[i]; {
		case c-'0' < 10:
			value = value<<4 | uint64(c-'0')
		case (c|0x20)-'a' < 6:
			value = value<<4 | uint64((c|0x20)-'a'+10)
		default:
			f.rest, f.bad = rest[i+1:], f.bad || c != ','
			return value
		}
	}
	f.rest, f.end = nil, true
	return value
}

func (f *fields) number() int64 {
	value, err := strconv.ParseInt(string(f.next()), 10, 64)
	f.bad = f.bad || err != nil
	return value
}

// text reads a name. Older logs quote it.
func (f *fields) text(quoted bool) string {
	field := f.next()
	if quoted && len(field) >= 2 && field[0] == '"' {
		field = field[1 : len(field)-1]
	}
	return unescape(field)
}

// unescape undoes V8's escapes. \xNN is a Latin-1 character in JavaScript's strings
// and a byte of UTF-8 in the engine's own; see [repairName].
func unescape(escaped []byte) string {
	if bytes.IndexByte(escaped, '\\') < 0 {
		return validText(string(escaped))
	}
	var text strings.Builder
	text.Grow(len(escaped))
	for {
		at := bytes.IndexByte(escaped, '\\')
		if at < 0 {
			text.Write(escaped)
			return validText(text.String())
		}
		text.Write(escaped[:at])
		r, size := escape(escaped[at:])
		if utf16.IsSurrogate(r) {
			low, lowSize := escape(escaped[at+size:])
			if r = utf16.DecodeRune(r, low); r != utf8.RuneError {
				size += lowSize
			}
		}
		text.WriteRune(r)
		escaped = escaped[at+size:]
	}
}

// validText checks first, which is far quicker than mending.
func validText(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	return strings.ToValidUTF8(s, "\uFFFD")
}

// escape decodes the escape at the start of text. A lone backslash stands for itself.
func escape(text []byte) (r rune, size int) {
	if len(text) >= 2 && text[0] == '\\' {
		switch text[1] {
		case 'n':
			return '\n', 2
		case '\\':
			return '\\', 2
		case 'x':
			size = 4
		case 'u':
			size = 6
		}
	}
	if size > 0 && size <= len(text) {
		if value, err := strconv.ParseUint(string(text[2:size]), 16, 16); err == nil {
			return rune(value), size
		}
	}
	return '\\', 1
}

// repairName reads a function's name as UTF-8, if that is what its bytes were.
func repairName(name string) string {
	raw := make([]byte, 0, 64)
	for _, r := range name {
		if r > 0xff {
			return name
		}
		raw = append(raw, byte(r))
	}
	if len(raw) == len(name) || !utf8.Valid(raw) {
		return name
	}
	return string(raw)
}
