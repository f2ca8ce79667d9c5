package v8

import (
	"strings"

	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/internal/outside/v8/heap"
	"github.com/jsprof/jsprof/profile"
)

const regexpPrefix = "RegExp: "

// regexpSite names a JSRegExp or its IrRegExpData, or is nil.
func (c *catalog) regexpSite(o heap.Value) *site.Site {
	o = c.Follow(o)
	if c.regexpSource == 0 && c.TypeOf(o) == c.types.regexp {
		o = c.Trusted(o, c.regexpData)
	}
	t := c.TypeOf(o)
	var source heap.Slot
	switch t {
	case c.types.regexp:
		source = o.Slot(c.regexpSource)
	case c.types.regexpData:
		source = o.Slot(c.regexpDataSource)
	default:
		return nil
	}
	pattern, _ := c.TextName(source)
	if pattern == "" || c.TypeOf(c.Follow(o)) != t {
		return nil
	}
	return c.isolate.interned(regexpPrefix+pattern, profile.KindRegExp)
}

// regexpOfFrame names the code of a regular expression from the argument that its frame holds, or is nil.
func (c *catalog) regexpOfFrame(code *code, cursor *unwind.Cursor, exit unwind.Exit) *site.Site {
	fp := cursor.Regs[unwind.FP]
	if exit.Kind == unwind.Frameless {
		_, sp := exit.ReturnAddress(cursor)
		fp = sp - 16
	}
	for _, offset := range regexpArguments {
		if argument := c.Follow(heap.Value(cursor.Stack.Word(fp + offset))); code.regexp.name == nil && c.mayRun(argument, code) {
			code.regexp.name = c.regexpSite(argument)
		}
	}
	return code.regexp.name
}

// mayRun checks that a JSRegExp has the code. Each evaluation of a literal makes a new one, and it is young.
func (c *catalog) mayRun(argument heap.Value, code *code) bool {
	if c.TypeOf(argument) != c.types.regexp {
		return true
	}
	const latin1Code, wideCode = 3, 4
	data := c.Field(argument, c.regexpData)
	runs := func(index uint64) bool {
		held := c.Element(data, index)
		return held != 0 && (held == code.object || held == c.Field(code.object, codeWrapper))
	}
	return runs(latin1Code) || runs(wideCode)
}

// runtimeRegexp names the expression that the walk's callee, a runtime function, was called to run.
// That is how a first run goes, and a catastrophic expression has no second.
func (c *catalog) runtimeRegexp(w *engine.Walk) *site.Site {
	callee := w.Callee
	name, _ := engineName(callee.Name)
	if callee.Mangled && (callee.Category != profile.CategoryRegExp || !strings.HasPrefix(name, regexpRuntime+"Exec")) {
		return nil
	}
	// Nothing here ties the JSRegExp to the frame, so its address must still be its own.
	if !c.isolate.youngReused {
		for _, slot := range [...]uint64{40, 32, 24, 16, 48} {
			if s := c.regexpSite(heap.Value(w.Stack.Word(w.Regs[unwind.FP] + slot))); s != nil {
				return s
			}
		}
	}
	if !callee.Mangled {
		return nil
	}
	w.Unnamed = true
	return c.isolate.unknownRegexp()
}

func (i *isolate) unknownRegexp() *site.Site {
	return i.interned(regexpPrefix+profile.NameUnknown, profile.KindRegExp)
}
