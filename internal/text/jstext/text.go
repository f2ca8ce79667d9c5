package jstext

import (
	"cmp"
	"sort"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Position is a line and a column in UTF-16 units, both from 0 as in a source map.
type Position struct{ Line, Column int32 }

// Compare orders positions.
func (p Position) Compare(q Position) int {
	if p.Line != q.Line {
		return cmp.Compare(p.Line, q.Line)
	}
	return cmp.Compare(p.Column, q.Column)
}

// Text converts between positions and byte offsets without walking a minified line from its start.
type Text struct {
	all   string
	lines Lines
	// marks pair offsets in bytes and in UTF-16 units.
	marks []mark
	// classes is filled when it is first needed.
	classes []class
}

type mark struct{ bytes, units int }

// NewText indexes s, and returns nil if it is empty.
func NewText(s string) *Text {
	if s == "" {
		return nil
	}
	t := &Text{all: s, lines: IndexLines(s), marks: []mark{{}}}
	const spacing = 256
	for at := (mark{}); at.bytes < len(s); {
		end := min(at.bytes+spacing, len(s))
		for limit := min(end+utf8.UTFMax, len(s)); end < limit && !utf8.RuneStart(s[end]); {
			end++
		}
		at = mark{end, at.units + UTF16Len(s[at.bytes:end])}
		t.marks = append(t.marks, at)
	}
	return t
}

func (t *Text) String() string { return t.all }

// UTF16Len returns the length that JavaScript gives s.
func UTF16Len(s string) (units int) {
	for {
		plain := plainPrefix(s)
		if plain == len(s) {
			return units + plain
		}
		r, size := utf8.DecodeRuneInString(s[plain:])
		s, units = s[plain+size:], units+plain+utf16.RuneLen(r)
	}
}

// offset returns the byte at a position, which may be the end of its line.
func (t *Text) offset(p Position) (int, bool) {
	if p.Line < 0 || p.Column < 0 || int(p.Line) >= len(t.lines) {
		return 0, false
	}
	units := int(t.lines[p.Line]) + int(p.Column)
	if int(p.Line)+1 < len(t.lines) && units >= int(t.lines[p.Line+1]) {
		return 0, false
	}
	at := t.marks[sort.Search(len(t.marks), func(i int) bool { return t.marks[i].units > units })-1]
	for at.units < units && at.bytes < len(t.all) {
		r, size := utf8.DecodeRuneInString(t.all[at.bytes:])
		at = mark{at.bytes + size, at.units + utf16.RuneLen(r)}
	}
	return at.bytes, at.units >= units
}

func (t *Text) position(offset int) Position {
	at := t.marks[sort.Search(len(t.marks), func(i int) bool { return t.marks[i].bytes > offset })-1]
	return t.PositionOf(int32(at.units + UTF16Len(t.all[at.bytes:offset])))
}

// PositionOf returns the position of an offset in UTF-16 units.
func (t *Text) PositionOf(offset int32) Position {
	line, column := t.lines.Position(offset)
	return Position{line - 1, column - 1}
}

// Misplaced reports whether no token can start or end at p.
func (t *Text) Misplaced(p Position) bool {
	offset, ok := t.offset(p)
	if !ok {
		// TypeScript maps the end of a block one column too far.
		_, ok = t.offset(Position{p.Line, max(p.Column-1, 0)})
		return !ok
	}
	before, after := t.at(offset-1), t.at(offset)
	return isWordByte(before) && isWordByte(after) && before < 0x80 && after < 0x80
}

// OffsetOf returns a position's offset in UTF-16 units, if the text has its line.
func (t *Text) OffsetOf(p Position) (int32, bool) { return t.lines.Offset(p.Line+1, p.Column+1) }

// Near returns the part of p's line that is around it, if the text has that position.
func (t *Text) Near(p Position) string {
	const around = 400
	offset, ok := t.offset(p)
	if !ok {
		return ""
	}
	before, after := t.all[max(offset-around, 0):offset], t.all[offset:min(offset+around, len(t.all))]
	after, _, _ = strings.Cut(after, "\n")
	return t.all[offset-len(before)+strings.LastIndexByte(before, '\n')+1 : offset+len(after)]
}
