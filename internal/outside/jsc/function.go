package jsc

import (
	"cmp"

	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/text/bunexe"
	"github.com/jsprof/jsprof/profile"
)

// The types of the other executables precede that of a function's, by this much.
const evalType, moduleType, programType = 1, 2, 3

// readFunction fills in which function a block is of.
func (t *thread) readFunction(b *block) bool {
	source := b.executable + t.Executable.Source
	start, end := t.number(source, 8), t.number(source, 12)
	var name string
	switch t.Types.Executable - t.typeOf(b.executable) {
	case 0:
		name = t.name(t.pointer(b.executable, t.Executable.Unlinked), t.Executable.Name)
	case evalType:
		name, b.topLevel = profile.NameEval, true
	case moduleType:
		name, b.topLevel = profile.NameModule, true
	case programType:
		name, b.topLevel = profile.NameProgram, true
	default:
		return false
	}
	if b.script = t.scriptOf(t.pointer(source, 0), start, end); b.script == nil {
		return false
	}
	b.start, b.length = int32(start), int32(end-start)
	key := functionKey{name: name, start: b.start}
	if b.function = b.script.functions[key]; b.function == nil {
		b.function = b.script.newFunction(name, b.start)
		b.script.functions[key] = b.function
	}
	return true
}

func (s *script) newFunction(name string, start int32) *site.Function {
	switch {
	case s.Script == nil:
		// The engine's own functions that have no name cannot be called by a program.
		return &site.Function{Name: cmp.Or(name, profile.NameAnonymous), Kind: profile.KindBuiltin, Category: profile.KindBuiltin.Category(), Internal: name == ""}
	case name == "" && s.isFile && s.followsWrapper(start):
		name = profile.NameModule
	case name == "" && bunexe.IsEmbedded(s.url):
		// Names stay in an executable's bytecode until the program asks for them.
		name = s.nameInText(start)
	case name == "*default*", name == "starDefault":
		name = "default"
	}
	return &site.Function{Name: cmp.Or(name, profile.NameAnonymous), Kind: profile.KindJS, Category: profile.KindJS.Category(), Script: s.Script, Start: start}
}

// hostSite names a callee that is written in C++ or in Bun's own language, or is nil.
func (t *thread) hostSite(callee uint64) *site.Site {
	var name string
	switch executable := t.executableOf(callee); {
	case t.typeOf(executable) == t.Types.NativeExecutable:
		name = t.name(executable, t.Executable.NativeName)
	case t.typeOf(callee) == t.Types.InternalFunction:
		name = t.name(t.pointer(callee, t.Callee.InternalName), stringValue)
	default:
		return nil
	}
	if name == "" || name == "anonymous" {
		name = profile.NameHost
	}
	return t.siteNamed(namedKey{name: name, kind: profile.KindHost})
}
