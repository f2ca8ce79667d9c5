package sourcemap

import (
	"errors"
	"slices"
	"strings"

	"github.com/jsprof/jsprof/internal/text/jstext"
)

// A map has no checksum of its script. But its mappings point at tokens, and
// those of a map from another build point into the middle of words and past the ends of lines.

var errStale = errors.New("it was made for another build of the script")

// tally counts the checks that failed.
type tally struct{ failed, all int }

func (t *tally) add(failed bool) {
	if t.all++; failed {
		t.failed++
	}
}

func (t tally) above(percent int) bool { return 100*t.failed > percent*t.all }

// fitsText reports whether the script's map was made for its text.
func (s *script) fitsText() bool {
	if id := directive(s.text.String(), "debugId"); id != "" && s.DebugID != "" {
		return id == s.DebugID
	}
	if s.sections == nil {
		return s.fitsPart(section{Map: s.Map}, sampledRuns)
	}
	// The sections of an index map come from many tools, and a bad one says little of the others.
	// An edit shifts all that follows it, so the last ones show it however late it is.
	const lastSections = 3
	var all, last tally
	s.fitting = map[*Map]bool{}
	filled := slices.DeleteFunc(slices.Clone(s.sections), section.isEmpty)
	for _, i := range spread(len(filled), sampledRuns) {
		all.add(!s.fitsSection(filled[i]))
	}
	for _, part := range filled[max(len(filled)-lastSections, 0):] {
		last.add(!s.fitsSection(part))
	}
	return !all.above(50) && !last.above(99)
}

const sampledRuns = 24

// fitsSection reports whether one section of the script's map can be used.
func (s *script) fitsSection(part section) bool {
	fits, known := s.fitting[part.Map]
	if !known {
		const runs = 2
		fits = s.fitsPart(part, runs)
		s.fitting[part.Map] = fits
	}
	return fits
}

func (s *script) fitsPart(part section, runs int) bool {
	var all, last tally
	for _, run := range part.runs(runs) {
		last = tally{}
		for i, at := range run {
			// Some tools map every character, and the second half of a word tells nothing.
			if i > 0 && (run[i-1] == at || run[i-1] == Position{Line: at.Line, Column: at.Column - 1}) {
				continue
			}
			misplaced := s.text.Misplaced(part.shift(at))
			// Turbopack keeps the columns of a library's own map on the lines that it rewrites.
			if misplaced && strings.Contains(strings.ToUpper(s.text.Near(part.shift(at))), "TURBOPACK") {
				continue
			}
			all.add(misplaced)
			last.add(misplaced)
		}
	}
	// An edit shifts all that follows it, so the end shows one however late it is.
	return !all.above(10) && !last.above(15)
}

// fitsOriginal reports whether the mappings that lead up to m suit a text that was read from disk.
func (s *script) fitsOriginal(m Mapping, original *jstext.Text) bool {
	const mappings = 32
	var checks tally
	file := m.File
	for n, ok := 0, true; ok && n < mappings; n++ {
		previous, more := s.Find(Position{Line: m.Generated.Line, Column: m.Generated.Column - 1})
		if m.File == file && (!more || previous.Generated.Column != m.Generated.Column-1) {
			checks.add(original.Misplaced(m.Original))
		}
		if !more {
			previous, more = s.Find(Position{Line: m.Generated.Line - 1, Column: 1<<31 - 1})
		}
		m, ok = previous, more
	}
	return !checks.above(20)
}

// fitsFunctions reports whether the named functions of a profile start where the script, or else its
// originals, have functions. Nameless ones prove little: compilers make them out of loops and async code.
func (l *loader) fitsFunctions(s *script, starts []Position) bool {
	const sampled = 100
	var checks tally
	for _, i := range spread(len(starts), sampled) {
		at := place{s, starts[i]}
		if s.text == nil {
			// Bundlers add helpers that have no original, and cheap maps have only lines.
			m, ok := s.Find(at.Position)
			if !ok || m.Generated.Column == 0 {
				continue
			}
			if at = (place{l.original(s, m, 0), m.Original}); at.text == nil {
				continue
			}
		}
		_, declared := at.text.HeadAt(at.Position)
		checks.add(!declared && (at.script != s || !s.text.MayInitialize(at.Position, "")))
	}
	return !checks.above(20)
}
