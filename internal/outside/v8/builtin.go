package v8

import (
	"bytes"
	"strings"

	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/target"
	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/internal/outside/v8/frame"
	"github.com/jsprof/jsprof/internal/text/v8names"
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
	{prefix: "InterpreterEnt", role: interpreter},
	{prefix: "BaselineOutOfLinePrologueDeopt", role: baselineEpilogue},
	{prefix: "BaselineOutOfLinePrologue", role: baselinePrologue},
	{prefix: "BaselineLeaveFrame", role: baselineEpilogue},
	{prefix: "DeoptimizationEntry", role: deoptimizer},
	{prefix: "CallApiCallback", role: callback},
	{prefix: "CallApiGetter", role: getter},
	{prefix: "JSEntry", role: entry},
	{prefix: "JSConstructEntry", role: entry},
	{prefix: "JSRunMicrotasksEntry", role: entry},
}

// builtin is one function of V8's embedded code.
type builtin struct {
	role role
	site *site.Site
	// public is the name under which JavaScript calls it. Unless it is known by its symbol, it is the one last seen.
	public *site.Site
	known  bool
}

// builtinPlace is one address in V8's embedded code.
type builtinPlace struct {
	*builtin
	exit unwind.Exit
	// buildsFrame is set in the baseline prologue while its caller has no frame yet.
	buildsFrame bool
}

// unnamedBuiltin stands for all built-ins of a stripped binary.
const unnamedBuiltin = "(builtin)"

// Builtin implements [engine.Binary].
func (b *Binary) Builtin(pc uint64, interrupted bool, mapping *profile.Mapping) engine.Builtin {
	start, readName := b.builtinAt(pc)
	// The deoptimizer makes frames that return to the very start of a built-in. No call does, since padding follows each.
	if !interrupted && start != pc {
		start, readName = b.builtinAt(pc - 1)
	}
	key, name := start, unnamedBuiltin
	if start == 0 && b.file.Holds(pc-uint64(len(frame.Dispatch)), frame.Dispatch) {
		key, name = pc, "InterpreterEntryTrampoline"
	}
	if b.builtins[key] == nil {
		if start != 0 {
			name = readName()
		}
		function := &site.Function{Name: name, Kind: profile.KindBuiltin, Internal: true, Category: v8names.Category(name), Binary: mapping}
		b.builtins[key] = &builtin{role: roleOf(name), site: site.Of(function)}
		if full, ok := v8names.FullName(name); ok {
			b.builtins[key].public, b.builtins[key].known = site.Named(full, profile.KindBuiltin), true
		}
	}
	result := &builtinPlace{builtin: b.builtins[key], exit: unwind.Exit{Kind: unwind.Framed}}
	// A frame that waits in the interpreter is whole; elsewhere, even a caller may have none.
	if interrupted || result.role != interpreter {
		result.exit = unwind.FindExit(b.file.Instruction, pc, unwind.AnyPath)
	}
	if result.role == baselinePrologue {
		result.buildsFrame = b.aheadOfFrame(start, pc)
	}
	return result
}

// aheadOfFrame reports whether the baseline prologue at pc has yet to build its caller's
// frame. Of its slow paths only the stack check, which comes last, has the frame.
func (b *Binary) aheadOfFrame(start, pc uint64) bool {
	// These are push rbp; mov rbp, rsp, as V8 encodes that up to version 14 and after it.
	setFrame, laterForm := []byte{0x55, 0x48, 0x89, 0xe5}, []byte{0x55, 0x48, 0x8b, 0xec}
	code := bytes.ReplaceAll(b.file.Bytes(start, pc-start), laterForm, setFrame)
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

// FindCopy implements [engine.Binary]. V8 puts the built-ins beside its generated code, and
// copies them if it cannot map the file again, as on some containers' file systems.
func (b *Binary) FindCopy(memory *target.Cache, address uint64) (engine.Copy, bool) {
	// The last page is only partly built-ins, and one that is all padding would match anywhere.
	const pageSize, enough = 4096, 512
	page := memory.Rest(address &^ (pageSize - 1))
	if len(page) < enough || bytes.Equal(page[:enough/2], page[enough/2:enough]) {
		return engine.Copy{}, false
	}
	first := (b.builtinsStart + pageSize - 1) &^ (pageSize - 1)
	for at := first; at < b.builtinsEnd; at += pageSize {
		if b.file.Holds(at, page[:enough]) {
			bias := address&^(pageSize-1) - at
			return engine.Copy{Start: first + bias, End: b.builtinsEnd + bias, Bias: bias}, true
		}
	}
	return engine.Copy{}, false
}
