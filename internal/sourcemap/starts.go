package sourcemap

import (
	"strings"
	"time"

	"github.com/jsprof/jsprof/internal/text/jstext"
	"github.com/jsprof/jsprof/profile"
)

// starts compares where a profile has the functions of a script with where a text has them.
type starts struct {
	source profile.SourceID
	frames []profile.FrameID
	// modified is when the text's file was written.
	modified time.Time

	all       []start
	topLevels []profile.FunctionID
	// headless counts the functions that start where the text has none, and misses also those with another's name.
	headless, misses tally
	// inexact counts the functions that start in their heads, but not where V8 would say, and onNames those at their names.
	inexact, onNames int

	text *jstext.Text
	// sampled counts the profile's functions by name.
	sampled map[string]int
	// functions and names are filled when they are first needed.
	functions jstext.Functions
	names     jstext.Names
}

type start struct {
	id   profile.FunctionID
	head jstext.Head
	// declared is set if head was found, and fits if a function starts there and may be this one.
	declared, isNamedSo, fits bool
	// isUnproven is set if the text cannot show either way.
	isUnproven bool
}

func (r *reconciler) check(source profile.SourceID, frames []profile.FrameID, text *jstext.Text) *starts {
	c := &starts{source: source, frames: frames, text: text, sampled: map[string]int{}}
	seen := map[profile.FunctionID]bool{}
	for _, frame := range frames {
		id := r.Frames[frame].Function
		f := &r.Functions[id]
		at := inText(&r.Sources[f.Source], f.Line, f.Column)
		if seen[id] || f.Line == 0 {
			continue
		}
		if seen[id] = true; isTopLevel(f, at) {
			c.topLevels = append(c.topLevels, id)
			continue
		}
		if r.isBun {
			at = text.HeadOfBody(at)
		}
		c.sampled[ownName(f.Name)]++
		s := start{id: id}
		s.head, s.declared = text.HeadAt(at)
		// The functions that set a class's fields have no head, and a line alone proves nothing.
		if strings.HasPrefix(f.Name, "<") || f.Column == 0 || !s.declared && text.MayInitialize(at, ownName(f.Name)) && !c.isInMethod(at) {
			s = start{id: id, isUnproven: true}
			c.all = append(c.all, s)
			continue
		}
		s.isNamedSo = s.head.Name == "" || s.head.Name[0] == '[' || strings.HasSuffix(f.Name, s.head.Name)
		hasHead := s.declared || c.hasFunctionAt(at)
		s.fits = hasHead && (s.isNamedSo || f.Name == profile.NameAnonymous)
		// A minifier's name is no other function's.
		c.headless.add(!hasHead || !s.fits && c.hasName(f.Name))
		c.all = append(c.all, s)
		if c.misses.add(!s.fits); s.declared && s.head.Start != at {
			c.inexact++
			if s.head.NameAt == at {
				c.onNames++
			}
		}
	}
	return c
}

// fits allows for a few heads that were misread.
func (c *starts) fits() bool { return c.text != nil && !c.misses.above(5) }

// hasHeads is fits for functions that may have been renamed.
func (c *starts) hasHeads() bool { return c.text != nil && !c.headless.above(5) }

func (c *starts) hasName(name string) bool {
	c.index()
	_, found := c.names.Only(ownName(name))
	return found
}

// holds reports whether a function that starts in the text spans a line of it.
func (c *starts) holds(f *profile.Function, line int32) bool {
	c.index()
	offset, _ := c.text.OffsetOf(Position{Line: f.Line - 1, Column: f.Column - 1})
	extent, found := c.functions.After(offset)
	return f.Name == profile.NameProgram || found && f.Line-1 <= line && line <= c.text.PositionOf(extent.End).Line
}

func (c *starts) index() {
	if c.names == nil && c.text != nil {
		c.functions = jstext.FindFunctions(c.text.String())
		c.names = c.text.NamesOf(c.functions)
	}
}

// hasFunctionAt is for heads that are too long or odd to be read on their own.
func (c *starts) hasFunctionAt(at Position) bool {
	if c.index(); c.text == nil {
		return false
	}
	offset, ok := c.text.OffsetOf(at)
	f, found := c.functions.After(offset)
	return ok && found && f.Start == offset
}

func (c *starts) isInMethod(at Position) bool {
	c.index()
	offset, _ := c.text.OffsetOf(at)
	f, found := c.functions.Around(offset)
	return found && f.Class != ""
}

// byName returns the start of the function that has a name, if neither the profile nor the text has another.
func (c *starts) byName(name string) (Position, bool) {
	if c.sampled[ownName(name)] != 1 {
		return Position{}, false
	}
	c.index()
	offset, ok := c.names.Only(ownName(name))
	if !ok {
		return Position{}, false
	}
	head, _ := c.text.HeadAt(c.text.PositionOf(offset))
	return head.Start, true
}

// ownName drops the owner from a name such as "get Point.x".
func ownName(full string) string {
	accessor, _, name := splitName(full)
	return accessor + name
}
