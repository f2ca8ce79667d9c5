package v8

import (
	"strings"

	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/profile"
)

const regexpPrefix = "RegExp: "

// regexpSite names a JSRegExp or its data, or is nil.
func (i *Isolate) regexpSite(o object) *site.Site {
	var source object
	switch o = i.follow(o); i.typeOf(o) {
	case i.types.regexp:
		source = i.field(o, regexpSource)
	case i.types.regexpData:
		source = i.field(o, regexpDataSource)
	}
	name := i.name(source)
	if name == "" {
		return nil
	}
	// The string may be young, so that another takes its address.
	s := i.current.named[source]
	if s == nil || s.Function().Name[min(len(regexpPrefix), len(s.Function().Name)):] != name {
		s = site.Named(regexpPrefix+name, profile.KindRegExp)
		i.current.named[source] = s
	}
	return s
}

// regexpOfFrame names the code of a regular expression from the argument that its frame holds, or is nil.
func (i *Isolate) regexpOfFrame(code *code, c *unwind.Cursor, exit unwind.Exit) *site.Site {
	fp := c.Regs[unwind.FP]
	if exit.Kind == unwind.Frameless {
		_, sp := exit.ReturnAddress(c)
		fp = sp - 16
	}
	for _, offset := range regexpArguments {
		if s := i.compiledRegexp(code, object(c.Stack.Word(fp+offset))); s != nil {
			return s
		}
	}
	return nil
}

func (i *Isolate) compiledRegexp(c *code, argument object) *site.Site {
	if c.name != nil {
		return c.name
	}
	if argument = i.follow(argument); i.typeOf(argument) == i.types.regexp {
		// Each evaluation of a literal makes a new JSRegExp, so check that this one has the code.
		const latin1Code, wideCode = 3, 4
		data := i.field(argument, regexpData)
		runs := func(index uint64) bool {
			code := i.element(data, index)
			return code == c.object || code == i.field(c.object, codeWrapper)
		}
		if !runs(latin1Code) && !runs(wideCode) {
			return nil
		}
	}
	c.name = i.regexpSite(argument)
	return c.name
}

// runtimeRegexp names the expression that the runtime function callee was called to run.
// That is how a first run goes, and a catastrophic expression has no second.
func (i *Isolate) runtimeRegexp(c *unwind.Cursor, callee *site.Function) *site.Site {
	if name, _ := engineName(callee.Name); callee.Mangled && (callee.Category != profile.CategoryRegExp || !strings.HasPrefix(name, regexpRuntime+"Exec")) {
		return nil
	}
	for _, slot := range [...]uint64{40, 32, 24, 16, 48} {
		if s := i.regexpSite(object(c.Stack.Word(c.Regs[unwind.FP] + slot))); s != nil {
			return s
		}
	}
	return nil
}
