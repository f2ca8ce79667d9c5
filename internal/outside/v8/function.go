package v8

import (
	"errors"

	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/v8/heap"
	"github.com/jsprof/jsprof/profile"
)

// identity is a function of a script, wherever its objects lie.
type identity struct {
	*site.Function
	script *script
	// literal is its function_literal_id: its number within the script.
	literal int32
	// renamed is the name that all its closures have been seen with, if that is not its own, or severalNames.
	renamed  string
	variants map[string]*site.Function
	// disabled is set once it was reported as never to be optimized.
	disabled    bool
	slowSamples int
}

// function is a SharedFunctionInfo that has a script.
type function struct {
	*identity
	shared heap.Value
	// closureSeen is set once a closure has been checked for a name of its own.
	closureSeen bool
	// realmSeen is set once the realm of one of its frames is known.
	realmSeen bool
	// bytecode is nil until it is read, and if it has been flushed.
	bytecode *bytecode
}

func (f *identity) same(other *identity) bool {
	return f.script.id == other.script.id && f.literal == other.literal
}

func (c *catalog) literalOf(shared heap.Value) int32 {
	return int32(c.Uint32(shared, c.sharedFlags+4))
}

// is reports whether the object at shared is the function f.
func (c *catalog) is(shared heap.Value, f *identity) bool {
	failures := c.Memory.Failures
	return c.As(shared, c.types.shared) != 0 && c.literalOf(shared) == f.literal &&
		c.Field(c.scriptOf(shared), c.scriptID).Smi() == f.script.id && c.Memory.Failures == failures
}

// function returns nil for a built-in, for what is no shared function, and for what cannot be read now.
func (c *catalog) function(shared heap.Value) *function {
	shared = shared.Strong()
	i := c.isolate
	if f := c.functions[shared]; f != nil && (i.state == settled || c.is(shared, f.identity)) {
		return f
	}
	failures := c.Memory.Failures
	scriptObject, literal := c.scriptOf(c.As(shared, c.types.shared)), c.literalOf(shared)
	if scriptObject == 0 || c.Memory.Failures != failures {
		return nil
	}
	s := c.script(scriptObject)
	if s == nil {
		return nil
	}
	f := &function{identity: s.functions[literal], shared: shared}
	if f.identity == nil {
		f.identity = c.readIdentity(shared, s, literal)
	}
	if f.identity == nil {
		return nil
	}
	c.functions[shared] = f
	c.checkDisabled(f)
	return f
}

func (c *catalog) readIdentity(shared heap.Value, s *script, literal int32) *identity {
	i := c.isolate
	if i.sawCollection() {
		// The collection may be under way, and a pointer must not be newer than the page that it leads to.
		c.Memory.Forget()
	}
	failures := c.Memory.Failures
	scope, ok := c.readScope(c.Field(shared, c.sharedName))
	if !ok || c.Memory.Failures != failures {
		return nil
	}
	name := scope.name
	switch {
	case literal == 0 && s.eval:
		name = profile.NameEval
	case literal == 0 && scope.module, literal <= 1 && s.wrapped && name == "":
		name = profile.NameModule
	case literal == 0:
		name = profile.NameProgram
	case name == "":
		name = profile.NameAnonymous
	}
	f := &identity{
		Function: &site.Function{Name: name, Kind: profile.KindJS, Category: profile.CategoryJS, Script: s.Script, Start: scope.start},
		script:   s, literal: literal,
	}
	if !i.sawCollection() {
		s.functions[literal] = f
		i.learnt(func() { delete(s.functions, literal) })
	}
	return f
}

// scopeInfo is what a function's ScopeInfo says of the function.
type scopeInfo struct {
	name   string
	start  int32
	module bool
}

const (
	// scopeHasName is the part of a ScopeInfo's flags that says where a function keeps its own name.
	scopeHasName = 3 << 12
	// From this many locals on, one hash table stands for their names.
	inlinedLocals = 75
)

// scopeLocals is the start of a ScopeInfo (src/objects/scope-info.tq): where it has the names and properties of its context's variables.
type scopeLocals struct {
	flags                    uint32
	module                   bool
	count, names, properties uint64
}

func (c *catalog) scopeLocals(o heap.Value) scopeLocals {
	const typeMask = 15
	flagsField := c.TaggedSize
	l := scopeLocals{flags: uint32(c.Field(o, flagsField).Smi()), count: uint64(uint32(c.Field(o, c.scopeLocalCount).Smi())), names: c.scopeVariables}
	if c.scopeStart != 0 {
		l.flags = c.Uint32(o, flagsField)
	}
	if l.module = l.flags&typeMask == c.moduleScope; l.module {
		l.names += c.moduleSlot
	}
	if l.properties = l.names + c.TaggedSize; l.count < inlinedLocals {
		l.properties = l.names + c.TaggedSize*l.count
	}
	return l
}

// readScope steps through the optional parts of a ScopeInfo.
func (c *catalog) readScope(o heap.Value) (scope scopeInfo, ok bool) {
	const savedClass, hasInferredName = 1 << 10, 1 << 14
	if c.TypeOf(o) != c.types.scopeInfo {
		return scope, false
	}
	locals := c.scopeLocals(o)
	flags, at := locals.flags, locals.properties+c.TaggedSize*locals.count
	scope.module = locals.module
	if flags&savedClass != 0 {
		at += c.TaggedSize
	}
	ok = true
	readName := func() {
		if name := c.Field(o, at); scope.name == "" && name.IsPointer() {
			var err error
			scope.name, err = c.Name(name)
			// A name that cannot be read is not an empty one.
			ok = ok && !errors.Is(err, heap.ErrMoved)
			if errors.Is(err, heap.ErrUncached) {
				scope.name = profile.NameUnknown
			}
		}
	}
	if flags&scopeHasName != 0 {
		readName()
		at += 2 * c.TaggedSize
	}
	if flags&hasInferredName != 0 {
		readName()
		at += c.TaggedSize
	}
	if c.scopeStart != 0 {
		at = c.scopeStart
	}
	scope.start = c.Field(o, at).Smi()
	return scope, ok
}

// checkDisabled reports, once, that V8 has given up optimizing a function.
func (c *catalog) checkDisabled(f *function) {
	const reasonMask = 15
	i, reason := c.isolate, c.Uint32(f.shared, c.sharedFlags)>>c.bailoutShift&reasonMask
	if reason == 0 || f.disabled || c.bailoutShift == 0 || i.sawCollection() {
		return
	}
	f.disabled = true
	marker := profile.Marker{Kind: profile.MarkerOptDisabled, Category: profile.CategoryCompile, Name: c.bailoutReasons.entry(uint64(reason))}
	i.findings = append(i.findings, engine.Finding{Marker: marker, Site: site.Of(f.usual())})
	i.learnt(func() { f.disabled, i.findings = false, nil })
}

// ranSlowly looks again now and then, since V8 gives up only when it first tries to optimize.
func (c *catalog) ranSlowly(f *function) {
	const every = 16
	f.slowSamples++
	if f.slowSamples%every == 0 && c.is(f.shared, f.identity) {
		c.checkDisabled(f)
	}
}

// sharedOf reads a closure without checking its map, which a scavenge overwrites
// while the rest stays. The caller must check what it gets.
func (c *catalog) sharedOf(closure heap.Value) heap.Value {
	return c.Field(closure, c.functionShared)
}

func (c *catalog) isClosure(o heap.Value) bool {
	t := c.TypeOf(o)
	return t >= c.types.function && t <= c.types.lastFunction
}

// publicSite names a built-in or native function that JavaScript called, from its
// closure or template. It is nil for anything else.
func (c *catalog) publicSite(callee heap.Value) *site.Site {
	if c.isClosure(callee) {
		callee = c.sharedOf(callee)
	}
	if s, known := c.named[callee]; known {
		return s
	}
	failures := c.Memory.Failures
	var name heap.Slot
	kind := profile.KindHost
	switch c.TypeOf(callee) {
	case c.types.template:
		if c.templateName != 0 {
			name = callee.Slot(c.templateName)
		}
	case c.types.shared:
		if c.scriptOf(callee) == 0 {
			name = callee.Slot(c.sharedName)
		}
		if !c.isCallback(callee) {
			kind = profile.KindBuiltin
		}
	default:
		return nil
	}
	var s *site.Site
	if name != 0 {
		text, err := c.Name(c.Load(name))
		if !c.IsInternalized(c.Load(name)) {
			// An addon can give its function a name that is young.
			text, err = c.TextName(name)
		}
		if errors.Is(err, heap.ErrMoved) {
			return nil
		}
		if kind == profile.KindBuiltin {
			text = c.fullName(callee, text)
		}
		if text != "" {
			s = site.Named(text, kind)
		}
	}
	if c.Memory.Failures != failures {
		return nil
	}
	c.named[callee] = s
	return s
}

// nodeAPINamespace is in the symbol of the function through which Node calls each function of an addon.
const nodeAPINamespace = "v8impl"

// sharedOfTemplate returns a FunctionTemplateInfo's shared_function_info, which has the name that an addon gave its function.
func (c *catalog) sharedOfTemplate(template heap.Value) heap.Value {
	const fields = 11
	for n := uint64(1); n <= fields && c.TypeOf(template) == c.types.template; n++ {
		// The template may be smaller, so the shared function must lead back to it.
		if shared := c.As(c.Field(template, c.TaggedSize*n), c.types.shared); shared != 0 && (c.Field(shared, c.sharedData) == template || c.Field(shared, c.sharedUntrusted) == template) {
			return shared
		}
	}
	return 0
}

// isCallback looks at both data fields, since later versions keep a template in the second.
func (c *catalog) isCallback(shared heap.Value) bool {
	return c.TypeOf(c.Field(shared, c.sharedData)) == c.types.template || c.TypeOf(c.Field(shared, c.sharedUntrusted)) == c.types.template
}
