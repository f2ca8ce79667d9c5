package sourcemap

import (
	"cmp"
	"math"
	"strings"

	"github.com/jsprof/jsprof/internal/text/jstext"
	"github.com/jsprof/jsprof/profile"
)

// script is a text that ran, or that one which ran was made from. If it has a
// map, it was in turn made from other scripts.
type script struct {
	url     string
	ignored bool
	// text is nil if it is not known. It is private if it must stay out of the profile.
	text    *jstext.Text
	private bool
	// unindexed becomes text once a map is found.
	unindexed string

	*Map
	// mapURL is what the map's own URLs are relative to.
	mapURL    string
	originals map[*File]*script
	// wrapper is how many columns a loader has put before the code that the map is of.
	wrapper int32
	// self is the file of the map that has the script's own name, as when a loader compiled it.
	self *File
	// fitting says which sections of an index map suit the text. It is nil if they are not checked.
	fitting map[*Map]bool
}

// place is a position in a script.
type place struct {
	*script
	Position
}

// function is a function as one script has it.
type function struct {
	place
	name string
}

// original returns the script that a mapping points into.
func (l *loader) original(s *script, m Mapping, depth int) *script {
	o := s.originals[m.File]
	if o == nil {
		o = l.loadOriginal(s, m, depth)
		s.originals[m.File] = o
	}
	return o
}

// trace follows a position through every map to the script that it began in.
func (l *loader) trace(from place) (to place, ok bool) {
	for depth := 0; from.Map != nil; depth++ {
		m, found := from.find(from.Position)
		if !found {
			break
		}
		from, ok = place{l.original(from.script, m, depth), m.Original}, true
	}
	return from, ok
}

// noColumn stands for the column of a profile that has only lines.
const noColumn = -1

func (s *script) find(at Position) (Mapping, bool) {
	if part, ok := s.sectionAt(Position{Line: at.Line, Column: max(at.Column, 0)}); ok && s.fitting != nil && !s.fitsSection(part) {
		return Mapping{}, false
	}
	if at.Column != noColumn {
		return s.Find(at)
	}
	// A line alone is enough only where the line is not minified.
	const maxMappings = 64
	last, ok := s.Find(Position{Line: at.Line, Column: math.MaxInt32})
	for first, n := last, 0; ok && n < maxMappings; n++ {
		previous, more := s.Find(Position{Line: at.Line, Column: first.Generated.Column - 1})
		if !more {
			first.Original.Column = noColumn
			return first, true
		}
		first, ok = previous, previous.File == last.File && previous.Original.Line == last.Original.Line
	}
	return Mapping{}, false
}

// traceFunction is trace for the start of a function, which also recovers its name.
func (l *loader) traceFunction(f function) (_ function, ok bool) {
	for depth := 0; f.Map != nil; depth++ {
		f.Position = f.text.HeadOfBody(f.Position)
		m, found := f.find(f.Position)
		if !found {
			break
		}
		original := function{place{l.original(f.script, m, depth), m.Original}, f.name}
		if f.Column != noColumn {
			original.advance(f.Column - m.Generated.Column)
			original.rename(f)
		}
		f, ok = original, true
	}
	return f, ok
}

// advance moves f to its head, if a coarse map has left it at its name or so many columns short.
func (f *function) advance(columns int32) {
	if _, declared := f.text.HeadAt(f.Position); declared || columns <= 0 {
		return
	}
	// Types may lie between a name and its function.
	const longestType = 200
	for distance := int32(1); distance <= longestType; distance++ {
		ahead := Position{Line: f.Line, Column: f.Column + distance}
		if head, ok := f.text.HeadAt(ahead); ok && head.Start == ahead {
			if distance == columns || head.Name != "" && head.NameAt == f.Position {
				f.Position = ahead
			}
			return
		}
	}
}

// rename gives f the name and start of its declaration. The original text says
// best what that is; failing that, the map may name the token that named generated.
func (f *function) rename(generated function) {
	own, declared := f.text.HeadAt(f.Position)
	if declared {
		f.Position = own.Start
	}
	accessor, owner, name := splitName(generated.name)
	switch written, at := generated.nameToken(name); {
	case strings.HasPrefix(name, "<"):
		// The engine's own, such as <static_initializer>.
	case written != "" && name != "" && name != written && written[0] != '[':
		// The program named the function as it ran, as with displayName.
	case declared && own.Name != "":
		if own.IsMethod && owner != "" {
			own.Owner = cmp.Or(f.text.ClassOf(own), strings.TrimSuffix(owner, ".")) + "."
		}
		f.name = own.FullName()
	case written != "":
		if m, ok := generated.Find(at); ok && m.Generated == at && m.Name != "" && m.Name != name {
			// The owner is as minified as the name was.
			f.name = accessor + m.Name
		}
	case generated.text != nil || name == "":
	case declared:
		f.name = profile.NameAnonymous
	default:
		if original := generated.guessName(name); original != "" && original != name {
			f.name = accessor + original
		}
	}
}

// nameToken returns the token that gave f its name, if the text is known.
func (f function) nameToken(name string) (string, Position) {
	head, ok := f.text.HeadAt(f.Position)
	if ok && head.Name == "" {
		if at, found := f.text.InferredFrom(head, name); found {
			return name, at
		}
	}
	return head.Name, head.NameAt
}

// guessName looks for a named mapping just where name would stand in each way of declaring a function.
func (f function) guessName(name string) string {
	for _, between := range []string{"", "=", "=function", "=async function", " = ", " = function "} {
		at := Position{Line: f.Line, Column: f.Column - int32(jstext.UTF16Len(name)+len(between))}
		if m, ok := f.Find(at); ok && m.Generated == at {
			return m.Name
		}
	}
	return ""
}

// splitName takes apart a name such as "get Point.x".
func splitName(full string) (accessor, owner, name string) {
	if full == profile.NameAnonymous {
		return "", "", ""
	}
	if strings.HasPrefix(full, "get ") || strings.HasPrefix(full, "set ") {
		accessor, full = full[:4], full[4:]
	}
	dot := strings.LastIndexByte(full, '.')
	if strings.HasSuffix(full, "]") {
		dot = strings.LastIndexByte(full[:max(strings.IndexByte(full, '['), 0)], '.')
	}
	return accessor, full[:dot+1], full[dot+1:]
}
