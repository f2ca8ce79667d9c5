package v8

import (
	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/internal/outside/v8/frame"
	"github.com/jsprof/jsprof/internal/outside/v8/heap"
	"github.com/jsprof/jsprof/internal/outside/v8/tables"
	"github.com/jsprof/jsprof/profile"
)

// deoptimization is the frame that a thread last began to deoptimize. The
// deoptimizer takes it off the stack, so a sample in there cannot find its caller alone.
type deoptimization struct {
	site                   *site.Site
	fp, callerFP, callerPC uint64
}

// Deoptimized implements [engine.Thread]. The arguments of Deoptimizer::New are in the walk's registers.
func (t *thread) Deoptimized(w *engine.Walk) {
	t.enter(w, true)
	i, fp := t.isolate, w.Regs[unwind.FP]
	closure, kind, from := heap.Value(w.Regs[unwind.Arguments[0]]), w.Regs[unwind.Arguments[1]]&0xff, w.Regs[unwind.Arguments[2]]
	finding := engine.Finding{
		Marker: profile.Marker{Kind: profile.MarkerDeopt, Category: profile.CategoryDeopt, Name: profile.NameUnknown, Detail: "eager"},
		Site:   t.process.Labels.Unknown,
	}
	if kind != 0 {
		finding.Marker.Detail = "lazy"
	}
	if o := i.deoptimizedCode(from-1, closure); o != nil {
		i.current.checkClosure(o.function, closure)
		exit, found := i.relocation.DeoptExit(o.relocationInfo, from-o.start)
		s := o.failedSite(exit.Position)
		if i.calibration != nil && len(o.positions.Data) == 0 {
			// Where V8 keeps no positions, the only reasons that it keeps are those for promotions.
			s, found = o.siteInExit(from-deoptExitSize), found && i.relocation.IsOf(exit, from-o.start)
		}
		if s != nil {
			s.Frames[0].Function, finding.Site = i.current.nameFor(o.function, closure), s
			setRealm(s.Frames, i.current.realmOfFrame(o.function, o, heap.Value(w.Stack.Word(fp-frame.Context))))
		}
		if found && kind == 0 {
			finding.Marker.Name = i.deoptReasons.entry(exit.Reason)
		}
	}
	t.deopt = deoptimization{site: finding.Site, fp: fp, callerFP: w.Stack.Word(fp), callerPC: w.Stack.Word(fp + 8)}
	if !isPromotion(finding.Marker.Name) {
		known := len(i.findings)
		i.findings = append(i.findings, finding)
		i.learnt(func() { i.findings = i.findings[:min(known, len(i.findings))] })
	}
}

// deoptimizedCode returns the optimized code at pc, or nil.
func (i *isolate) deoptimizedCode(pc uint64, closure heap.Value) *optimized {
	if code := i.current.codeAt(pc); code != nil && code.optimized != nil {
		if f := code.function(); i.state == settled || i.vouches(witness{closure: closure}, f) || i.knewCode(pc, f) {
			return code.optimized
		}
	}
	if i.previous == nil {
		return nil
	}
	if old, _ := i.previous.knownCode(pc); old != nil && old.optimized != nil && i.vouches(witness{closure: closure}, old.function()) {
		return old.optimized
	}
	return nil
}

// siteInExit returns the frames that the exit at an address would rebuild, or nil. The position table has nothing for exits.
func (o *optimized) siteInExit(pc uint64) *site.Site {
	if pc < o.firstExit {
		return nil
	}
	if o.calibration == nil && o.tier == profile.TierOptimized {
		exit, _ := o.relocation.DeoptExit(o.relocationInfo, pc+deoptExitSize-o.start)
		return o.siteOf(exit.Position)
	}
	return o.exitSite((pc - o.firstExit) / deoptExitSize)
}

// failedSite returns the frames at a position or, if an inlined function can no longer be read, those at its call.
func (o *optimized) failedSite(p tables.Position) *site.Site {
	for range maxInliningDepth {
		if s := o.siteOf(p); s != nil {
			return s
		}
		call, _, ok := o.callOf(p.Inlining())
		if !ok {
			break
		}
		p = call
	}
	return nil
}

// isPromotion tells the ways into and out of a loop's compiled code, which throw nothing away.
func isPromotion(reason string) bool {
	return reason == "prepare for on stack replacement (OSR)" || reason == "exit from OSR'd inner loop"
}

// leaveDeoptimizer continues a walk from the deoptimizer, which takes the frames below it apart.
func (t *thread) leaveDeoptimizer(w *engine.Walk) unwind.Outcome {
	sp, fp := w.Regs[unwind.SP], w.Regs[unwind.FP]
	if d := &t.deopt; d.fp == fp && d.callerPC != 0 {
		w.Add(d.site)
		w.Unnamed = w.Unnamed || d.site == t.process.Labels.Unknown
		w.Regs[unwind.FP] = d.callerFP
		w.Return(d.callerPC, d.fp+16)
		return unwind.Stepped
	}
	// At first the optimized frame is still there, and the end of the exit that it took lies just below it.
	const savedRegisters, reach = 0x100, 4096
	if fp > sp+savedRegisters && fp-sp < reach {
		for at := fp - frame.Function; at > sp+savedRegisters; at -= 8 {
			if pc := w.Stack.Word(at); t.process.IsCode(pc, false) {
				w.Return(pc-deoptExitSize, at+8)
				return unwind.Stepped
			}
		}
	}
	// Then it is gone, and with it the place from which its caller called.
	for fp = sp; fp < sp+reach; fp += 8 {
		if next := w.Stack.Word(fp); next > fp && next < w.Stack.End() && next%8 == 0 && t.process.IsCode(w.Stack.Word(fp+8), false) {
			w.Regs[unwind.FP] = fp
			if frameType(w) == untyped {
				t.addByClosure(w)
			}
			return w.StepFrame()
		}
	}
	return unwind.Broken
}

// addByClosure adds the function of a frame whose program counter is lost.
func (t *thread) addByClosure(w *engine.Walk) {
	c := t.isolate.current
	closure := c.Follow(slot(w, frame.Function))
	if f := c.function(c.sharedOf(closure)); f != nil && c.isClosure(closure) {
		s := site.Of(c.nameFor(f, closure))
		setRealm(s.Frames, c.realmOfFrame(f, nil, slot(w, frame.Context)))
		w.Add(s)
	} else if s := c.publicSite(closure); s != nil {
		w.Add(s)
	} else {
		w.AddUnnamed(t.process.Labels.Unknown)
	}
}
