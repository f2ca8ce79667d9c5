package v8

import (
	"strings"

	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/profile"
)

// Walk is one sample on its way outwards.
type Walk struct {
	unwind.Cursor
	// Sites are the frames so far, innermost first.
	Sites []*site.Site
	// Callee is the native function that the current frame called, if it called one.
	Callee *site.Function
	// Deoptimizing is set when the walk ended in the deoptimizer, which has taken the frames below it apart.
	Deoptimizing bool
	// Live is set while the frames come from a stack that the thread may have rewritten, and
	// Torn once one of those runs other code than its function's.
	Live, Torn bool

	// sawScript is set after the innermost JavaScript frame.
	sawScript bool
	// frameless is set when the next frame, a Sparkplug function, has not been built yet.
	frameless bool
	// inHandler is set while the interpreter's registers are those of the next frame.
	inHandler bool
}

// Reset starts a walk at an interrupted frame.
func (w *Walk) Reset(regs *unwind.Regs, stack unwind.Stack) {
	*w = Walk{Cursor: unwind.Cursor{Regs: *regs, Stack: stack, Interrupted: true}, Sites: w.Sites[:0]}
}

// AtCall reports whether the walk is at a plain call, so that the frames from here on depend on the stack alone.
func (w *Walk) AtCall() bool { return !w.Interrupted && !w.frameless && !w.inHandler }

func (w *Walk) add(s *site.Site) { w.Sites = append(w.Sites, s) }

// slot returns a word of the current frame, below the frame pointer, or zero if it has not been pushed yet.
func (w *Walk) slot(below uint64) object {
	if at := w.Regs[unwind.FP] - below; at >= w.Regs[unwind.SP] {
		return object(w.Stack.Word(at))
	}
	return 0
}

// argument returns a word at a signed distance from the frame pointer.
func (w *Walk) argument(at int64) object { return object(w.Stack.Word(w.Regs[unwind.FP] + uint64(at))) }

// frameType returns the marker of a frame that is not a JavaScript function's, or noType.
func (w *Walk) frameType() uint64 {
	if marker := w.slot(frameContext); marker != 0 && !marker.isPointer() {
		return uint64(marker >> 1)
	}
	return noType
}

// leave steps out of a frame that has no frame pointer of its own, if the return address is plausible.
func (i *Isolate) leave(w *Walk, exit unwind.Exit, native bool) bool {
	return w.leave(exit, native, i.process.IsCode)
}

func (w *Walk) leave(exit unwind.Exit, native bool, isCode func(uint64, bool) bool) bool {
	if exit.Kind == unwind.Frameless {
		if pc, sp := exit.ReturnAddress(&w.Cursor); native && pc != 0 || isCode(pc, true) {
			w.Return(pc, sp)
			return true
		}
	}
	if exit.Kind == unwind.Framed || !w.Interrupted && exit.Kind == unwind.Undecided {
		return false
	}
	// Arguments are being moved about. The first address of code on the stack is the way back.
	const reach = 1024
	top := min(w.Regs[unwind.FP]-frameFunction, w.Regs[unwind.SP]+reach)
	if exit.Kind == unwind.Undecided {
		top = min(top, w.Regs[unwind.SP]+8)
	}
	for at := w.Regs[unwind.SP]; at < top; at += 8 {
		if pc := w.Stack.Word(at); isCode(pc, false) {
			w.Return(pc, at+8)
			return true
		}
	}
	return false
}

// StepBuiltin adds the frame of a built-in and moves to its caller.
func (i *Isolate) StepBuiltin(w *Walk, b *Builtin) unwind.Outcome {
	interrupted, afterHandler := w.Interrupted, w.inHandler
	w.inHandler = false
	switch {
	case b.role == deoptimizer:
		w.add(b.site)
		w.Deoptimizing = true
		return unwind.Broken
	case b.role == baselinePrologue && interrupted:
		return i.stepBaselinePrologue(w, b)
	case b.role == baselinePrologue:
		// It has called the runtime, from a frame on top of the one that it built or is about to.
		w.frameless = b.buildsFrame
	case i.leave(w, b.exit, b.role == entry):
		w.add(b.site)
		if b.public != nil {
			w.add(b.public)
		}
		w.inHandler = b.role == handler && interrupted
		return unwind.Stepped
	}
	if outcome := w.CheckFrame(); outcome != unwind.Stepped {
		if outcome == unwind.Broken {
			w.add(b.site)
		}
		return outcome
	}
	frameType := w.frameType()
	switch {
	case frameType != noType:
		w.add(b.site)
		if s := i.exitTarget(w, b, frameType); s != nil {
			w.add(s)
		}
	case b.role == interpreter && !interrupted:
		i.addInterpreted(w, afterHandler)
	case b.role == interpreter, b.role == baselineEpilogue, b.role == handler:
		w.add(b.site)
		i.addBorrowed(w, b)
	default:
		w.add(b.site)
		if s := i.publicSite(i.follow(w.slot(frameFunction))); s != nil && i.isClosure(i.follow(w.slot(frameFunction))) {
			if w.add(s); b.site.Function().Name != "(builtin)" {
				b.public = s
			}
		}
	}
	return w.StepFrame()
}

// LeaveDeoptimizer continues a walk that ended in the deoptimizer, without knowing how that began.
func (i *Isolate) LeaveDeoptimizer(w *Walk) unwind.Outcome {
	const savedRegisters, reach = 0x100, 4096
	sp, fp := w.Regs[unwind.SP], w.Regs[unwind.FP]
	// At first the optimized frame is still there, and its return address lies just below it.
	if fp > sp+savedRegisters && fp-sp < reach {
		for at := fp - frameFunction; at > sp+savedRegisters; at -= 8 {
			if pc := w.Stack.Word(at); i.process.IsCode(pc, false) {
				w.Return(pc, at+8)
				return unwind.Stepped
			}
		}
	}
	// Then it is gone, and with it the place from which its caller called.
	for fp = sp; fp < sp+reach; fp += 8 {
		if next := w.Stack.Word(fp); next > fp && next < w.Stack.End() && next%8 == 0 && i.process.IsCode(w.Stack.Word(fp+8), false) {
			w.Regs[unwind.FP] = fp
			if w.frameType() == noType {
				i.addByClosure(w)
			}
			return w.StepFrame()
		}
	}
	return unwind.Broken
}

// addByClosure adds the function of a frame whose program counter is lost.
func (i *Isolate) addByClosure(w *Walk) {
	closure := i.follow(w.slot(frameFunction))
	if f := i.function(i.sharedOf(closure)); f != nil && i.isClosure(closure) {
		w.add(site.Of(i.nameFor(f, closure)))
	} else if s := i.publicSite(closure); s != nil {
		w.add(s)
	}
}

// stepBaselinePrologue leaves the built-in that builds its caller's frame. On the
// way it holds the return address in a register.
func (i *Isolate) stepBaselinePrologue(w *Walk, b *Builtin) unwind.Outcome {
	w.add(b.site)
	sp := w.Regs[unwind.SP]
	type place struct{ pc, sp uint64 }
	candidates := []place{{w.Stack.Word(sp), sp + 8}}
	for _, reg := range prologueReturns {
		candidates = append(candidates, place{w.Regs[reg], sp})
	}
	for _, candidate := range candidates {
		if !i.process.IsCode(candidate.pc, false) {
			continue
		}
		caller := w.Cursor
		caller.Return(candidate.pc, candidate.sp)
		if l := i.locate(&caller); l != nil && l.prologue {
			w.Cursor, w.frameless = caller, b.buildsFrame
			return unwind.Stepped
		}
	}
	return w.StepFrame()
}

// exitTarget names what a frame that leaves JavaScript has called, or is nil.
func (i *Isolate) exitTarget(w *Walk, b *Builtin, frameType uint64) *site.Site {
	var s *site.Site
	switch {
	case b.role == getter:
		if name := i.name(w.argument(i.getterName)); name != "" {
			return i.interned("get "+name, profile.KindHost)
		}
	case frameType == i.frames.builtinExit:
		return i.publicSite(i.follow(w.argument(24)))
	case frameType == i.frames.callbackExit, frameType == i.frames.constructExit:
		s = i.publicSite(w.argument(i.callbackTarget))
	case b.role == callback:
	case frameType == i.frames.exit && w.Callee != nil:
		return i.runtimeRegexp(&w.Cursor, w.Callee)
	default:
		return nil
	}
	if s == nil && w.Callee != nil {
		s = i.hostSite(w.Callee)
	}
	return s
}

func (i *Isolate) interned(name string, kind profile.Kind) *site.Site {
	if i.byName[name] == nil {
		i.byName[name] = site.Named(name, kind)
	}
	return i.byName[name]
}

// hostSite names a callback after its native function, where V8 keeps no name for it.
func (i *Isolate) hostSite(callee *site.Function) *site.Site {
	if !callee.Mangled {
		return i.interned(profile.NameHost, profile.KindHost)
	}
	if i.byName[callee.Name] == nil {
		i.byName[callee.Name] = site.Of(callee.As(callee.Name, profile.KindHost))
	}
	return i.byName[callee.Name]
}

func (i *Isolate) addScript(w *Walk, l *location, closure, context object) {
	w.add(i.siteIn(l, closure, context, !w.sawScript))
	if l.function != nil {
		if w.Live && !w.Torn {
			shared := i.sharedOf(closure)
			w.Torn = shared != l.function.shared && !i.stillAt(l.function, shared)
		}
		if !w.sawScript && l.site.Frames[0].Tier <= profile.TierBaseline {
			i.ranSlowly(l.function)
		}
		w.sawScript = true
	}
}

func (i *Isolate) addInterpreted(w *Walk, afterHandler bool) {
	array, closure := w.slot(frameBytecode), w.slot(frameFunction)
	b := i.frameBytecode(array, &w.Stack, w.Regs[unwind.FP], closure)
	if b == nil {
		w.add(i.process.Labels.Unknown)
		return
	}
	// Offsets count from the tagged pointer. The frame's is saved only ahead of a call.
	bias := int64(i.bytecodeData) - 1
	offset := int64(w.slot(frameOffset).smi()) - bias
	if live := int64(w.Regs[offsetRegister]) - bias; afterHandler && object(w.Regs[bytecodeRegister]) == array && live >= 0 && live < b.size {
		offset = live
	}
	i.addScript(w, b.interpreted(offset), closure, w.slot(frameContext))
}

// addBorrowed adds the function whose frame a built-in is building or taking down.
func (i *Isolate) addBorrowed(w *Walk, builtin *Builtin) {
	array, closure := w.slot(frameBytecode), w.slot(frameFunction)
	if array == 0 {
		return
	}
	b := i.frameBytecode(array, &w.Stack, w.Regs[unwind.FP], closure)
	switch {
	case b == nil:
		w.add(i.process.Labels.Unknown)
	case builtin.role == baselineEpilogue:
		if b.leaving == nil {
			b.leaving = &location{function: b.function, site: &site.Site{Frames: []site.Frame{b.frameAt(b.size-1, profile.TierBaseline)}}}
		}
		i.addScript(w, b.leaving, closure, w.slot(frameContext))
	default:
		i.addScript(w, b.interpreted(int64(w.slot(frameOffset).smi())-int64(i.bytecodeData)+1), closure, w.slot(frameContext))
	}
}

// StepGenerated adds a frame of generated code and moves to its caller.
func (i *Isolate) StepGenerated(w *Walk) unwind.Outcome {
	frameless, afterHandler := w.frameless, w.inHandler
	w.frameless, w.inHandler = false, false
	if !w.Interrupted && !frameless {
		if outcome := w.CheckFrame(); outcome == unwind.PastCopy {
			return outcome
		}
	}
	l := i.locate(&w.Cursor)
	if l == nil && i.process.FindBuiltins(w.Site()) {
		// The walk stays where it is, to take this frame for what it is.
		w.frameless, w.inHandler = frameless, afterHandler
		return unwind.Stepped
	}
	// Optimized code calls some of Node's functions directly, with no frame in between.
	if w.Callee != nil && strings.HasPrefix(w.Callee.Name, "_ZN4node") {
		w.add(i.hostSite(w.Callee))
	}
	if l == nil || l.site == nil {
		return i.stepUnnamed(w, l, frameless)
	}
	closure, context := w.slot(frameFunction), w.slot(frameContext)
	if i.leaveGenerated(w, l, frameless) {
		i.addScript(w, l, object(w.Regs[closureRegister]), object(w.Regs[contextRegister]))
		return unwind.Stepped
	}
	if l.interpreter {
		i.addInterpreted(w, afterHandler)
	} else {
		i.addScript(w, l, closure, context)
	}
	return w.StepFrame()
}

// leaveGenerated steps out of code whose frame is not built yet, or no longer there.
func (i *Isolate) leaveGenerated(w *Walk, l *location, frameless bool) bool {
	if lateBaselineFrame && l.prologue && (frameless || w.Interrupted) {
		// The frame pointer may have been pushed already.
		for _, at := range [...]uint64{w.Regs[unwind.SP], w.Regs[unwind.SP] + 8} {
			if pc := w.Stack.Word(at); i.process.IsCode(pc, at == w.Regs[unwind.SP]) {
				w.Return(pc, at+8)
				return true
			}
			if !frameless {
				break
			}
		}
		return false
	}
	// Only a regular expression is called from C++.
	return i.leave(w, l.exit, l.code != nil && l.code.kind == regexpCode)
}

func (i *Isolate) stepUnnamed(w *Walk, l *location, frameless bool) unwind.Outcome {
	if l == nil {
		l = &location{exit: i.exitAt(&w.Cursor)}
	}
	if w.frameType() == i.frames.wasm && l.exit.Kind == unwind.Framed {
		w.add(i.interned(profile.NameWasm, profile.KindWasm))
	} else {
		w.add(i.process.Labels.Unknown)
	}
	if i.leaveGenerated(w, l, frameless) {
		return unwind.Stepped
	}
	return w.StepFrame()
}
