// Package safetext keeps text from a profiled program from acting on a terminal.
package safetext

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Line spells out control characters, line breaks and bidirectional overrides as escapes.
func Line(s string) string {
	if utf8.ValidString(s) && !strings.ContainsFunc(s, acts) {
		return s
	}
	var out strings.Builder
	for _, r := range s {
		if acts(r) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// Lines is like [Line] but keeps newlines.
func Lines(s string) string {
	lines := strings.Split(s, "\n")
	for i, line := range lines {
		lines[i] = Line(line)
	}
	return strings.Join(lines, "\n")
}

// JSON escapes the characters that JSON allows in a string and a terminal acts on.
func JSON(text []byte) []byte {
	var out []byte
	for {
		at := bytes.IndexFunc(text, func(r rune) bool { return r >= 0x7f && acts(r) })
		if at < 0 && out == nil {
			return text
		} else if at < 0 {
			return append(out, text...)
		}
		r, size := utf8.DecodeRune(text[at:])
		out, text = fmt.Appendf(append(out, text[:at]...), `\u%04x`, r), text[at+size:]
	}
}

func acts(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}
