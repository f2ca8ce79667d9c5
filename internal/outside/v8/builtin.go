package v8

import (
	"bytes"
	"strings"

	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/internal/system/proc"
	"github.com/jsprof/jsprof/profile"
)

// role is how a built-in treats the stack, where that is out of the ordinary.
type role uint8

const (
	ordinary role = iota
	// interpreter is the code that an interpreted function's frame returns to.
	interpreter
	// handler runs one bytecode on the interpreter's frame.
	handler
	// baselinePrologue builds the frame of the Sparkplug function that called it.
	baselinePrologue
	// baselineEpilogue is jumped to by a Sparkplug function, to take down its frame.
	baselineEpilogue
	// deoptimizer takes the stack apart.
	deoptimizer
	callback
	getter
	// entry is called from C++, before the root register is set.
	entry
)

var rolesByPrefix = []struct {
	prefix string
	role   role
}{
	{"InterpreterEnt", interpreter},
	{"BaselineOutOfLinePrologueDeopt", baselineEpilogue},
	{"BaselineOutOfLinePrologue", baselinePrologue},
	{"BaselineLeaveFrame", baselineEpilogue},
	{"DeoptimizationEntry", deoptimizer},
	{"CallApiCallback", callback},
	{"CallApiGetter", getter},
	{"JSEntry", entry},
	{"JSConstructEntry", entry},
	{"JSRunMicrotasksEntry", entry},
}

// builtin is one function of V8's embedded code.
type builtin struct {
	role role
	site *site.Site
	// public is the name under which JavaScript was last seen to call it.
	public *site.Site
}

// Builtin is one address in V8's embedded code.
type Builtin struct {
	*builtin
	exit unwind.Exit
	// buildsFrame is set in the baseline prologue while its caller has no frame yet.
	buildsFrame bool
}

// SetsRoot reports whether the root register can be trusted in this frame.
func (b *Builtin) SetsRoot() bool { return b.role != entry }

// Builtin describes a frame that is at pc: interrupted there, or waiting to return to it.
func (b *Binary) Builtin(pc uint64, interrupted bool, mapping *profile.Mapping) *Builtin {
	at := pc
	if !interrupted {
		at--
	}
	symbol, named := b.file.FunctionAt(at)
	key, name := symbol.Address, "(builtin)"
	if !named {
		key = 0
		if bytes.HasPrefix(b.file.Bytes(pc-uint64(len(dispatch))), dispatch) {
			key, name = pc, "InterpreterEntryTrampoline"
		}
	}
	if b.builtins[key] == nil {
		if named {
			name = strings.TrimPrefix(b.file.Name(symbol), "Builtins_")
		}
		function := &site.Function{Name: name, Kind: profile.KindBuiltin, Internal: true, Category: builtinCategory(name), Binary: mapping}
		b.builtins[key] = &builtin{role: roleOf(name), site: site.Of(function)}
	}
	result := &Builtin{builtin: b.builtins[key], exit: unwind.Exit{Kind: unwind.Framed}}
	// A frame that waits in the interpreter is whole; elsewhere, even a caller may have none.
	if interrupted || result.role != interpreter {
		result.exit = unwind.FindExit(b.file.Bytes, pc, unwind.AnyPath)
	}
	if result.role == baselinePrologue {
		result.buildsFrame = b.aheadOfFrame(symbol.Address, pc)
	}
	return result
}

// aheadOfFrame reports whether the baseline prologue at pc has yet to build its caller's
// frame. Of its slow paths only the stack check, which comes last, has the frame.
func (b *Binary) aheadOfFrame(start, pc uint64) bool {
	code := b.file.Bytes(start)[:pc-start]
	setFrame := []byte{0x55, 0x48, 0x89, 0xe5} // push rbp; mov rbp, rsp
	switch last := bytes.LastIndex(code, setFrame); {
	case last < 0:
		return true
	case last == bytes.Index(code, setFrame):
		return false
	default:
		// Only the stack check first pushes the return address that it had popped.
		return last < 2 || code[last-2] != 0x41
	}
}

func roleOf(name string) role {
	for _, r := range rolesByPrefix {
		if strings.HasPrefix(name, r.prefix) && (r.role != baselinePrologue || lateBaselineFrame) {
			return r.role
		}
	}
	if strings.HasSuffix(name, "Handler") {
		return handler
	}
	return ordinary
}

// publicSite names a built-in or native function that JavaScript called, from its
// closure or template. It is nil for anything else.
func (i *Isolate) publicSite(target object) *site.Site {
	if i.isClosure(target) {
		target = i.sharedOf(target)
	}
	if s, known := i.current.named[target]; known {
		return s
	}
	var name string
	kind := profile.KindHost
	switch i.typeOf(target) {
	case i.types.template:
		name = i.name(i.field(target, i.templateName))
	case i.types.shared:
		if i.scriptOf(target) == 0 {
			name = i.name(i.field(target, i.sharedName))
		}
		if !i.isCallback(target) {
			kind = profile.KindBuiltin
		}
	default:
		return nil
	}
	var s *site.Site
	if name != "" {
		s = site.Named(name, kind)
	}
	i.current.named[target] = s
	return s
}

// isCallback looks at both data fields, since later versions keep a template in the second.
func (i *Isolate) isCallback(shared object) bool {
	return i.typeOf(i.field(shared, sharedData)) == i.types.template || i.typeOf(i.field(shared, sharedData+8)) == i.types.template
}

// FindCopy looks whether an address lies in a copy of the built-ins. V8 puts them beside its generated
// code, and copies them if it cannot map the file again, as on some containers' file systems.
// It returns the copy's range, and its distance from the binary's own addresses.
func (b *Binary) FindCopy(memory *proc.Cache, address uint64) (start, end, bias uint64, ok bool) {
	const pageSize = 4096
	page := memory.Rest(address &^ (pageSize - 1))
	if len(page) < pageSize {
		return 0, 0, 0, false
	}
	first := (b.builtinsStart + pageSize - 1) &^ (pageSize - 1)
	for at := first; at < b.builtinsEnd; at += pageSize {
		// The last page is only partly built-ins, and one that is all padding would match anywhere.
		const enough = 512
		if bytes.HasPrefix(b.file.Bytes(at), page[:enough]) && !bytes.Equal(page[:enough/2], page[enough/2:enough]) {
			bias = address&^(pageSize-1) - at
			return first + bias, b.builtinsEnd + bias, bias, true
		}
	}
	return 0, 0, 0, false
}
