package v8

import (
	"strings"

	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/internal/outside/v8/frame"
	"github.com/jsprof/jsprof/internal/outside/v8/heap"
	"github.com/jsprof/jsprof/profile"
)

// slot returns a value of the current frame, or zero if it has not been pushed yet.
func slot(w *engine.Walk, below uint64) heap.Value { return heap.Value(w.Slot(below)) }

// argument returns a value at a signed distance from the frame pointer.
func argument(w *engine.Walk, at int64) heap.Value {
	return heap.Value(w.Stack.Word(w.Regs[unwind.FP] + uint64(at)))
}

// untyped is the frame type of a JavaScript function's frame.
const untyped = ^uint64(0)

// frameType returns the frame's StackFrame::Type (src/execution/frames.h), or untyped.
func frameType(w *engine.Walk) uint64 {
	if marker := slot(w, frame.Context); marker != 0 && !marker.IsPointer() {
		return uint64(marker >> 1)
	}
	return untyped
}

// StepBuiltin implements [engine.Thread].
func (t *thread) StepBuiltin(w *engine.Walk, place engine.Builtin) unwind.Outcome {
	b := place.(*builtinPlace)
	t.enter(w, b.role != entry)
	interrupted, afterHandler := w.Interrupted, w.Carry&frame.InHandler != 0
	w.Carry &^= frame.InHandler
	switch {
	case b.role == deoptimizer:
		w.Add(b.site)
		return t.leaveDeoptimizer(w)
	case b.role == baselinePrologue && interrupted:
		return t.stepBaselinePrologue(w, b)
	case b.role == baselinePrologue:
		// It has called the runtime, from a frame on top of the one that it built or is about to.
		w.Carry = b.carry()
	case w.Leave(b.exit, b.role == entry, t.process.IsCode):
		w.Add(b.site)
		if b.public != nil {
			w.Add(b.public)
		}
		if b.role == handler && interrupted {
			w.Carry |= frame.InHandler
		}
		return unwind.Stepped
	}
	if outcome := w.CheckFrame(); outcome != unwind.Stepped {
		if outcome == unwind.Broken {
			w.Add(b.site)
		}
		return outcome
	}
	t.addFramedBuiltin(w, b, afterHandler)
	return w.StepFrame()
}

// carry tells the next step whether the baseline prologue has built its caller's frame.
func (b *builtinPlace) carry() engine.Carry {
	if b.buildsFrame {
		return frame.Unbuilt
	}
	return 0
}

func (t *thread) addFramedBuiltin(w *engine.Walk, b *builtinPlace, afterHandler bool) {
	if frameType(w) == untyped && b.role == interpreter && !w.Interrupted {
		t.addInterpreted(w, afterHandler)
		return
	}
	w.Add(b.site)
	c := t.isolate.current
	switch {
	case frameType(w) != untyped:
		if s := t.exitTarget(w, b); s != nil {
			w.Add(s)
		}
	case b.role == interpreter, b.role == baselineEpilogue, b.role == handler:
		t.addBorrowed(w, b)
	case b.known:
		w.Add(b.public)
	default:
		closure := c.Follow(slot(w, frame.Function))
		if s := c.publicSite(closure); s != nil && c.isClosure(closure) {
			w.Add(s)
			if b.site.Function().Name != unnamedBuiltin && t.isolate.state == settled {
				before := b.public
				b.public = s
				if s != before {
					t.isolate.learnt(func() { b.public = before })
				}
			}
		}
	}
}

// stepBaselinePrologue leaves the built-in that builds its caller's frame. On the
// way it holds the return address in a register.
func (t *thread) stepBaselinePrologue(w *engine.Walk, b *builtinPlace) unwind.Outcome {
	w.Add(b.site)
	sp, fp := w.Regs[unwind.SP], w.Regs[unwind.FP]
	type place struct{ pc, sp, fp uint64 }
	// The stack check has a frame of its own, while a register may still hold the return address.
	candidates := []place{{pc: w.Stack.Word(sp), sp: sp + 8, fp: fp}, {pc: w.Stack.Word(fp + 8), sp: fp + 16, fp: w.Stack.Word(fp)}}
	for _, reg := range prologueReturns {
		candidates = append(candidates, place{pc: w.Regs[reg], sp: sp, fp: fp})
	}
	for _, candidate := range candidates {
		if !t.process.IsCode(candidate.pc, false) {
			continue
		}
		caller := w.Cursor
		caller.Regs[unwind.FP] = candidate.fp
		caller.Return(candidate.pc, candidate.sp)
		if l := t.isolate.locate(&caller); l != nil && l.prologue {
			w.Cursor, w.Carry = caller, b.carry()
			return unwind.Stepped
		}
	}
	// Its caller cannot be told, and may be the frame that this step passes over.
	w.AddUnnamed(t.process.Labels.Unknown)
	return w.StepFrame()
}

// exitTarget names what a frame that leaves JavaScript has called, or is nil.
func (t *thread) exitTarget(w *engine.Walk, b *builtinPlace) *site.Site {
	const builtinExitTarget = 24
	i, c := t.isolate, t.isolate.current
	var s *site.Site
	switch frameType := frameType(w); {
	case b.role == getter:
		if name, _ := c.Name(argument(w, i.getterName)); name != "" {
			return i.interned("get "+name, profile.KindHost)
		}
	case frameType == i.frames.builtinExit:
		if full, ok := nativeBuiltin(w.Callee); ok {
			return i.interned(full, profile.KindBuiltin)
		}
		return c.publicSite(c.Follow(argument(w, builtinExitTarget)))
	case frameType == i.frames.callbackExit, frameType == i.frames.constructExit:
		callee := argument(w, i.callbackTarget)
		s = c.publicSite(callee)
		if s == nil && (i.calibration != nil || w.Callee != nil && strings.Contains(w.Callee.Name, nodeAPINamespace)) {
			s = c.publicSite(c.sharedOfTemplate(callee))
		}
	case b.role == callback:
	case frameType == i.frames.exit && w.Callee != nil:
		return c.runtimeRegexp(w)
	default:
		return nil
	}
	if s == nil && w.Callee != nil {
		s = i.hostSite(w.Callee)
	}
	return s
}

// addLocation adds a named location of a frame that has this closure and context.
func (t *thread) addLocation(w *engine.Walk, l *location, closure, context heap.Value) {
	if l.function == nil {
		w.Add(l.site)
		return
	}
	c := t.isolate.current
	w.Add(c.siteIn(l, closure, context, !w.InScript))
	if w.Live && !w.Torn {
		shared := c.sharedOf(closure)
		w.Torn = shared != l.function.shared && !c.is(shared, l.function.identity)
	}
	if !w.InScript && l.site.Frames[0].Tier <= profile.TierBaseline {
		c.ranSlowly(l.function)
	}
	w.InScript = true
}

// frameBytecode returns the bytecode of an unoptimized frame. If there is none, it adds an unknown frame.
func (t *thread) frameBytecode(w *engine.Walk) *bytecode {
	b := t.isolate.bytecodeOfFrame(slot(w, frame.Bytecode), t.isolate.current.witnessOf(&w.Cursor))
	if b == nil {
		w.AddUnnamed(t.process.Labels.Unknown)
	}
	return b
}

// offsetBias is what the interpreter's offsets are too high by, since they count from the tagged pointer.
func (b *Binary) offsetBias() int64 { return int64(b.bytecodeData) - 1 }

func (t *thread) addInterpreted(w *engine.Walk, afterHandler bool) {
	b := t.frameBytecode(w)
	if b == nil {
		return
	}
	// The frame's offset is saved only ahead of a call.
	offset, live := int64(t.binary.heap.SmiInFrame(w.Slot(frame.Offset)))-t.binary.offsetBias(), int64(w.Regs[frame.OffsetRegister])-t.binary.offsetBias()
	if afterHandler && w.Regs[frame.BytecodeRegister] == w.Slot(frame.Bytecode) && live >= 0 && live < b.size {
		offset = live
	}
	t.addLocation(w, b.interpreted(offset), slot(w, frame.Function), slot(w, frame.Context))
}

// addBorrowed adds the function whose frame a built-in is building or taking down.
func (t *thread) addBorrowed(w *engine.Walk, builtin *builtinPlace) {
	switch {
	case slot(w, frame.Bytecode) == 0:
	case builtin.role != baselineEpilogue:
		t.addInterpreted(w, false)
	default:
		if b := t.frameBytecode(w); b != nil {
			t.addLocation(w, b.returning(), slot(w, frame.Function), slot(w, frame.Context))
		}
	}
}

// StepGenerated implements [engine.Thread].
func (t *thread) StepGenerated(w *engine.Walk) unwind.Outcome {
	t.enter(w, true)
	carry := w.Carry
	unbuilt := carry&frame.Unbuilt != 0
	w.Carry = 0
	if !w.Interrupted && !unbuilt && w.CheckFrame() == unwind.PastCopy {
		return unwind.PastCopy
	}
	l := t.isolate.locate(&w.Cursor)
	if l == nil && t.process.FindBuiltins(w.Site()) {
		// The walk stays where it is, to take this frame for what it is.
		w.Carry = carry
		return unwind.Stepped
	}
	// Optimized code calls some of Node's functions directly, with no frame in between.
	if w.Callee != nil && strings.HasPrefix(w.Callee.Name, "_ZN4node") {
		w.Add(t.isolate.hostSite(w.Callee))
	}
	if l == nil || l.site == nil {
		return t.stepUnnamed(w, l, unbuilt)
	}
	closure, context := slot(w, frame.Function), slot(w, frame.Context)
	if t.leaveGenerated(w, l, unbuilt) {
		t.addLocation(w, l, heap.Value(w.Regs[frame.ClosureRegister]), heap.Value(w.Regs[frame.ContextRegister]))
		return unwind.Stepped
	}
	if l.interpreter {
		t.addInterpreted(w, carry&frame.InHandler != 0)
	} else {
		t.addLocation(w, l, closure, context)
	}
	return w.StepFrame()
}

// leaveGenerated steps out of code whose frame is not built yet, or no longer there.
func (t *thread) leaveGenerated(w *engine.Walk, l *location, unbuilt bool) bool {
	if lateBaselineFrame && l.prologue && (unbuilt || w.Interrupted) {
		// The frame pointer may have been pushed already.
		for _, at := range [...]uint64{w.Regs[unwind.SP], w.Regs[unwind.SP] + 8} {
			if pc := w.Stack.Word(at); t.process.IsCode(pc, at == w.Regs[unwind.SP]) {
				w.Return(pc, at+8)
				return true
			}
			if !unbuilt {
				break
			}
		}
		return false
	}
	// Only a regular expression is called from C++.
	return w.Leave(l.exit, l.code != nil && l.code.regexp != nil, t.process.IsCode)
}

func (t *thread) stepUnnamed(w *engine.Walk, l *location, unbuilt bool) unwind.Outcome {
	i := t.isolate
	if l == nil {
		l = &location{exit: engine.GeneratedExit(&w.Cursor, t.process.Memory)}
	}
	switch {
	case l.wasm || frameType(w) == i.frames.wasm && l.exit.Kind == unwind.Framed:
		w.AddUnnamed(i.interned(profile.NameWasm, profile.KindWasm))
	case l.code != nil && l.code.regexp != nil:
		// The argument has moved on. A later sample will bring the name.
		w.AddUnnamed(i.unknownRegexp())
	default:
		w.AddUnnamed(t.process.Labels.Unknown)
	}
	if t.leaveGenerated(w, l, unbuilt) {
		return unwind.Stepped
	}
	return w.StepFrame()
}
