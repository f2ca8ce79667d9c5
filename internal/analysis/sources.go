package analysis

import (
	"strings"
	"unicode/utf16"

	"github.com/jsprof/jsprof/profile"
)

// Sources finds positions in the scripts of a profile.
type Sources struct {
	profile  *profile.Profile
	scripts  map[profile.SourceID]*script
	unpacked profile.SourceID
}

type script struct {
	lines []string
	// A minified line is long, so look-ups go on from the last one where they can.
	line, units, bytes int
}

// NewSources indexes each script when it is first used.
func NewSources(p *profile.Profile) *Sources {
	return &Sources{profile: p, scripts: map[profile.SourceID]*script{}}
}

// SplitLines ends a line wherever JavaScript does.
func SplitLines(text string) []string {
	for _, terminator := range []string{"\r\n", "\r", "\u2028", "\u2029"} {
		text = strings.ReplaceAll(text, terminator, "\n")
	}
	return strings.Split(text, "\n")
}

// Line returns a line of a script, cut in two before a column. Both are empty if it is unknown.
func (s *Sources) Line(id profile.SourceID, line, column int32) (before, after string) {
	source := &s.profile.Sources[id]
	if !source.HasText() {
		return "", ""
	}
	sc := s.scripts[id]
	if sc == nil {
		if source.Packed != nil {
			// There may be thousands of these, so only the latest stays unpacked.
			delete(s.scripts, s.unpacked)
			s.unpacked = id
		}
		sc = &script{lines: SplitLines(source.Content())}
		s.scripts[id] = sc
	}
	index, units := int(line)-int(source.LineOffset)-1, int(column)-1
	if index < 0 || index >= len(sc.lines) {
		return "", ""
	}
	if index == 0 {
		units -= int(source.ColumnOffset)
	}
	if index != sc.line || units < sc.units {
		sc.line, sc.units, sc.bytes = index, 0, 0
	}
	text, start := sc.lines[index], sc.bytes
	for at, r := range text[start:] {
		if sc.bytes = start + at; sc.units >= units {
			return text[:sc.bytes], text[sc.bytes:]
		}
		sc.units += utf16.RuneLen(r)
	}
	sc.bytes = len(text)
	return text, ""
}

// fingerprint returns the text that a function starts with, whatever its indentation.
func (s *Sources) fingerprint(id profile.SourceID, line, column int32) string {
	const length, lines = 80, 3
	var text string
	for n := range int32(lines) {
		if len(text) < length {
			_, rest := s.Line(id, line+n, column)
			text, column = text+strings.TrimSpace(rest[:min(len(rest), length)]), 0
		}
	}
	return text
}
