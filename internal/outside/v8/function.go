package v8

import (
	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/profile"
)

// function is a shared function that has a script.
type function struct {
	*site.Function
	shared  object
	script  *script
	literal int32 // its number within the script
	// closureSeen is set once a closure has been checked for a name of its own.
	closureSeen bool
	variants    map[string]*site.Function

	bytecode     *bytecode
	bytecodeRead bool
	slowSamples  int
}

// Finding is a marker and its stack.
type Finding struct {
	Marker profile.Marker
	Site   *site.Site
}

func (f *function) same(other *function) bool {
	return f.script.id == other.script.id && f.literal == other.literal
}

func (i *Isolate) literalOf(shared object) int32 { return int32(i.field32(shared, i.sharedFlags+4)) }

// stillAt reports whether the object at shared is the function f.
func (i *Isolate) stillAt(f *function, shared object) bool {
	return i.as(shared, i.types.shared) != 0 && i.literalOf(shared) == f.literal &&
		i.field(i.scriptOf(shared), scriptID).smi() == f.script.id
}

// function returns nil for a built-in, and for what is no shared function.
func (i *Isolate) function(shared object) *function {
	shared = object(shared.address() + 1)
	if f := i.current.functions[shared]; f != nil {
		return f
	}
	scriptObject := i.scriptOf(i.as(shared, i.types.shared))
	scope := i.as(i.field(shared, i.sharedName), i.types.scopeInfo)
	if scriptObject == 0 || scope == 0 {
		return nil
	}
	s := i.script(scriptObject)
	if s == nil {
		return nil
	}
	f := &function{shared: shared, script: s, literal: i.literalOf(shared)}
	name, start, module, ok := i.readScope(scope)
	if !ok {
		return nil
	}
	switch {
	case f.literal == 0 && s.eval:
		name = profile.NameEval
	case f.literal == 0 && module, f.literal <= 1 && s.wrapped && name == "":
		name = profile.NameModule
	case f.literal == 0:
		name = profile.NameProgram
	case name == "":
		name = profile.NameAnonymous
	}
	f.Function = &site.Function{Name: name, Kind: profile.KindJS, Category: profile.CategoryJS, Script: s.Script, Start: start}
	i.current.functions[shared] = f
	i.checkDisabled(f)
	return f
}

// readScope steps through the optional parts of a ScopeInfo to the function's name and start.
func (i *Isolate) readScope(scope object) (name string, start int32, module, ok bool) {
	const (
		typeMask        = 15
		savedClass      = 1 << 10
		hasName         = 3 << 12
		hasInferredName = 1 << 14
		// From this many locals on, one hash table stands for their names.
		inlinedLocals = 75
	)
	flags := uint32(i.field(scope, 8).smi())
	if i.scopeStart != 0 {
		flags = i.field32(scope, 8)
	}
	at := i.scopeVariables
	if module = flags&typeMask == i.moduleScope; module {
		at += i.moduleSlot
	}
	if locals := uint64(uint32(i.field(scope, i.scopeLocalCount).smi())); locals < inlinedLocals {
		at += 16 * locals
	} else {
		at += 8 + 8*locals
	}
	if flags&savedClass != 0 {
		at += 8
	}
	// A name that cannot be read is not an empty one.
	ok = true
	readName := func() {
		if o := i.field(scope, at); name == "" && o.isPointer() {
			text, read := i.text(o, maxName)
			name, ok = text.String(), ok && (read || i.typeOf(o) >= firstNonString && i.typeOf(o) != noType)
		}
	}
	if flags&hasName != 0 {
		readName()
		at += 16
	}
	if flags&hasInferredName != 0 {
		readName()
		at += 8
	}
	if i.scopeStart != 0 {
		at = i.scopeStart
	}
	return name, i.field(scope, at).smi(), module, ok && i.mem.Rest(scope.address()+at) != nil
}

// checkDisabled reports, once, that V8 has given up optimizing a function.
func (i *Isolate) checkDisabled(f *function) {
	const reasonShift, reasonMask = 19, 15
	reason := i.field32(f.shared, i.sharedFlags) >> reasonShift & reasonMask
	if reason == 0 || f.script.disabled[f.literal] {
		return
	}
	if f.script.disabled == nil {
		f.script.disabled = map[int32]bool{}
	}
	f.script.disabled[f.literal] = true
	marker := profile.Marker{Kind: profile.MarkerOptDisabled, Category: profile.CategoryCompile, Name: i.entry(i.bailoutReasons, uint64(reason))}
	i.Findings = append(i.Findings, Finding{marker, site.Of(f.usual())})
}

// ranSlowly looks again now and then, since V8 gives up only when it first tries to optimize.
func (i *Isolate) ranSlowly(f *function) {
	const every = 16
	if f.slowSamples++; f.slowSamples%every == 0 && i.stillAt(f, f.shared) {
		i.checkDisabled(f)
	}
}

// sharedOf reads a closure without checking its map, which a scavenge overwrites
// while the rest stays. The caller must check what it gets.
func (i *Isolate) sharedOf(closure object) object { return i.field(closure, i.functionShared) }

func (i *Isolate) isClosure(o object) bool {
	t := i.typeOf(o)
	return t >= i.types.function && t <= i.types.lastFunction
}
