package jsc

import (
	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/profile"
)

// fromStub says that the frame called code which builds no frame, and so may not have saved its position.
const fromStub engine.Carry = 1

// header is what a caller puts above the frame of a function of any kind.
type header struct {
	returnAddress, block, callee uint64
	// index is the position that the frame last saved.
	index uint32
}

func headerAt(stack *unwind.Stack, fp uint64) header {
	return header{
		returnAddress: stack.Word(fp + frameReturn), block: stack.Word(fp + frameBlock), callee: stack.Word(fp + frameCallee),
		index: uint32(stack.Word(fp+frameCount) >> 32),
	}
}

// StepBuiltin implements [engine.Thread].
func (t *thread) StepBuiltin(w *engine.Walk, b engine.Builtin) unwind.Outcome {
	exit, _ := b.(unwind.Exit)
	return t.step(w, exit, t.interpreted)
}

// StepGenerated implements [engine.Thread].
func (t *thread) StepGenerated(w *engine.Walk) unwind.Outcome {
	return t.step(w, engine.GeneratedExit(&w.Cursor, t.Cache), t.generated)
}

func (t *thread) step(w *engine.Walk, exit unwind.Exit, name func(*engine.Walk, header) *site.Site) unwind.Outcome {
	t.enter(w)
	if exit.Kind == unwind.Frameless && t.leaveFrameless(w, exit) {
		return unwind.Stepped
	}
	if outcome := w.CheckFrame(); outcome != unwind.Stepped {
		return outcome
	}
	if _, ok := w.Stack.Load(w.Regs[unwind.FP] + frameCount); !ok {
		return unwind.PastCopy
	}
	h := headerAt(&w.Stack, w.Regs[unwind.FP])
	s := name(w, h)
	if s != nil && w.Callee != nil {
		t.addInterpretedRegexp(w, s)
	}
	switch {
	case s == nil:
		w.AddUnnamed(t.process.Labels.Unknown)
		w.Torn = w.Live
	case s.Function().Kind != profile.KindJS:
		w.Add(s)
	default:
		w.Add(t.displayed(s, h))
		if b := t.blocks[h.block]; b != nil && !b.dead {
			b.ranAt = w.Time
		}
		// The code that enters JavaScript cannot be told from other native code.
		if w.InScript = true; !t.process.IsCode(h.returnAddress, false) {
			w.Add(t.siteNamed(namedKey{name: "(entry)", kind: profile.KindBuiltin, internal: true}))
		}
	}
	w.Carry = 0
	return w.StepFrame()
}

// leaveFrameless steps out of a stub, or out of a function that has not built its frame yet or has left it.
func (t *thread) leaveFrameless(w *engine.Walk, exit unwind.Exit) bool {
	pc, sp := exit.ReturnAddress(&w.Cursor)
	if pc < 1<<16 || pc>>addressBits != 0 || w.Stack.Base <= pc && pc < w.Stack.End() {
		return false
	}
	if b := t.blockAt(headerAt(&w.Stack, sp-frameBlock).block, w.Time); b != nil && b.code.holds(w.Regs[unwind.PC]) {
		w.Add(t.entrySite(b, b.code.tier))
	} else {
		w.Carry = fromStub
	}
	w.Return(pc, sp)
	return true
}

// interpreted names a frame of one of the interpreters.
func (t *thread) interpreted(w *engine.Walk, h header) *site.Site {
	if s := t.foreignSite(h); s != nil {
		return s
	}
	b := t.blockAt(h.block, w.Time)
	// A prologue has not stored its block yet, and the slot holds that of an earlier call.
	if w.Interrupted && (b == nil || !t.runs(h.callee, b)) {
		if t.executableOf(h.callee) != 0 {
			return t.stubSite()
		}
		return nil
	}
	if b == nil {
		return nil
	}
	if b.code.tier > baselineTier {
		return t.entrySite(b, b.code.tier)
	}
	if live := w.Regs[bytecodeRegister]; w.Interrupted && live < longestBytecode {
		h.index = uint32(live)
	}
	return t.bytecodeSite(b, h.index, interpreterTier)
}

// generated names a frame whose code is in no file.
func (t *thread) generated(w *engine.Walk, h header) *site.Site {
	b, pc := t.blockAt(h.block, w.Time), w.Site()
	if b != nil && b.code.holds(pc) {
		return t.compiledSite(b, pc, h.index, w.Interrupted || w.Carry == fromStub, w.Callee != nil)
	}
	// The code of a regular expression has a frame without a header, and is mostly called from C++.
	fromNative := !t.process.IsCode(h.returnAddress, false)
	if s := t.regexpSite(w, fromNative); s != nil {
		return s
	}
	if s := t.foreignSite(h); s != nil {
		return s
	}
	if b != nil && t.runs(h.callee, b) {
		return t.stubCaller(w, b, h)
	}
	if s := t.regexpSite(w, !fromNative); s != nil {
		return s
	}
	// A function whose block is gone is unknown. Any other frame is a thunk's, such as the one that links a call.
	if b == nil && (t.blocks[h.block] != nil || t.wasBlock(h.block)) {
		return nil
	}
	w.Torn = w.Live
	return t.stubSite()
}

// stubCaller names a function that is running an inline cache or a thunk, on its own frame.
func (t *thread) stubCaller(w *engine.Walk, b *block, h header) *site.Site {
	const nearTop = 4 * 8
	for at := w.Regs[unwind.SP]; at < min(w.Regs[unwind.SP]+nearTop, w.Regs[unwind.FP]) && w.Interrupted; at += 8 {
		if pc := w.Stack.Word(at); b.code.holds(pc) {
			return t.compiledSite(b, pc-1, h.index, true, false)
		}
	}
	return t.savedSite(b, h.index, w.Interrupted)
}

// runs reports whether a block is of a callee. Only a function's callee tells.
func (t *thread) runs(callee uint64, b *block) bool {
	if b.topLevel {
		return t.typeOf(callee) != 0 && t.typeOf(callee) != t.Types.Function
	}
	return t.executableOf(callee) == b.executable
}

// foreignSite names a frame of WebAssembly or of the host, or is nil.
func (t *thread) foreignSite(h header) *site.Site {
	if h.block == 0 {
		return t.hostSite(h.callee)
	}
	return t.wasmSite(h.callee)
}

func (t *thread) stubSite() *site.Site {
	return t.siteNamed(namedKey{name: "(stub)", kind: profile.KindBuiltin, internal: true})
}
