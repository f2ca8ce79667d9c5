package sourcemap

import (
	"sort"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/jsprof/jsprof/internal/text/jstext"
)

// text converts between positions and byte offsets without walking a minified line from its start.
type text struct {
	string
	lines jstext.Lines
	// marks pair offsets in bytes and in UTF-16 units.
	marks []mark
	// classes is filled when it is first needed.
	classes []class
}

type mark struct{ bytes, units int }

func newText(s string) *text {
	if s == "" {
		return nil
	}
	t := &text{string: s, lines: jstext.IndexLines(s), marks: []mark{{}}}
	const spacing = 256
	for at := (mark{}); at.bytes < len(s); {
		end := min(at.bytes+spacing, len(s))
		for limit := min(end+utf8.UTFMax, len(s)); end < limit && !utf8.RuneStart(s[end]); {
			end++
		}
		at = mark{end, at.units + utf16Len(s[at.bytes:end])}
		t.marks = append(t.marks, at)
	}
	return t
}

func utf16Len(s string) (units int) {
	for {
		plain := jstext.PlainPrefix(s)
		if plain == len(s) {
			return units + plain
		}
		r, size := utf8.DecodeRuneInString(s[plain:])
		s, units = s[plain+size:], units+plain+utf16.RuneLen(r)
	}
}

// offset returns the byte at a position, which may be the end of its line.
func (t *text) offset(p Position) (int, bool) {
	if p.Line < 0 || p.Column < 0 || int(p.Line) >= len(t.lines) {
		return 0, false
	}
	units := int(t.lines[p.Line]) + int(p.Column)
	if int(p.Line)+1 < len(t.lines) && units >= int(t.lines[p.Line+1]) {
		return 0, false
	}
	at := t.marks[sort.Search(len(t.marks), func(i int) bool { return t.marks[i].units > units })-1]
	for at.units < units && at.bytes < len(t.string) {
		r, size := utf8.DecodeRuneInString(t.string[at.bytes:])
		at = mark{at.bytes + size, at.units + utf16.RuneLen(r)}
	}
	return at.bytes, at.units >= units
}

func (t *text) position(offset int) Position {
	at := t.marks[sort.Search(len(t.marks), func(i int) bool { return t.marks[i].bytes > offset })-1]
	line, column := t.lines.Position(int32(at.units + utf16Len(t.string[at.bytes:offset])))
	return Position{line - 1, column - 1}
}
