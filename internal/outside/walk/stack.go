package walk

import (
	"cmp"
	"strings"

	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/outside/libuv"
	"github.com/jsprof/jsprof/internal/outside/sampler"
	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/profile"
)

// maxFrames is more than fit on any stack that an engine runs on; it only stops a walk that loops.
const maxFrames = 1 << 20

// ending is how far a walk came.
type ending uint8

const (
	// whole stacks reach the outermost frame within their copy.
	whole ending = iota
	// spliced stacks reach it with the help of the thread's live stack.
	spliced
	// cut stacks go on beyond their copy.
	cut
	// broken stacks make no sense from some frame on.
	broken
)

// walkState is what one walk has learned so far.
type walkState struct {
	thread *thread
	sample *sampler.Event
	// loopRegs are the registers of the outermost event loop so far, which has loopDepth sites inside it.
	loopRegs   unwind.Regs
	loopDepth  int
	loopRegion *region
	// first is the image of the first native frame, and crossed is set once another had one.
	first   *image
	crossed bool
}

// walkStack leaves a sample's frames in w.walk.Sites.
func (w *Walker) walkStack(t *thread, e *sampler.Event) ending {
	walk := &w.walk
	walk.Reset(&e.Regs, e.Stack, e.Time, w.round)
	if e.InKernel {
		walk.Add(w.labels.Kernel)
		// While a process starts, execs or ends, it has no stack to blame.
		if len(e.Stack.Bytes) == 0 && t.reader == nil || t.process.regionAt(e.Regs[unwind.PC]) == nil {
			return whole
		}
	}
	if t.process.stale {
		t.process.reread()
	}
	state := walkState{thread: t, sample: e}
	end, resumed := w.stepOutwards(&state)
	if end <= spliced && !resumed {
		t.deep.top = walk.Regs[unwind.SP]
	}
	w.Stale = w.Stale || walk.Unnamed
	if resumed || end == whole && !walk.Unnamed {
		t.memo.finish(walk, w.trail, resumed)
	}
	// A program that does little but collect may have no stack in which every frame is named.
	if end == whole {
		w.findLoop(&state)
	}
	if end == whole && !walk.Unnamed {
		return whole
	}
	t.memo.forget()
	switch {
	case end <= spliced:
	case e.InKernel && len(e.Stack.Bytes) == 0:
		walk.Sites = walk.Sites[:1]
		return whole
	default:
		walk.Add(w.labels.Truncated)
	}
	return end
}

// stepOutwards walks until the stack ends, or until the thread's previous stack has the rest and so is resumed.
func (w *Walker) stepOutwards(state *walkState) (end ending, resumed bool) {
	t, walk, splice := state.thread, &w.walk, &w.splicer
	splice.reset()
	if reusing, ok := t.reader.(engine.Reusing); ok && reusing.FreedSince(t.lastTime, w.round) {
		t.memo.forget()
	}
	t.memo.compare(walk.Stack)
	w.trail = w.trail[:0]
	outcome := unwind.Stepped
	for steps := 0; outcome == unwind.Stepped && steps < maxFrames; steps++ {
		known := len(walk.Sites)
		if splice.active() {
			splice.passed(&walk.Cursor)
		} else {
			point := checkpointOf(walk)
			if t.memo.resumes(&point) {
				return whole, true
			}
			w.trail = append(w.trail, point)
		}
		outcome = w.step(state)
		if outcome == unwind.PastCopy && !splice.active() && !w.stopping[t] {
			w.Urgent = true
			if splice.extend(walk, t, w.trail, known) {
				outcome = unwind.Stepped
			}
		}
	}
	switch {
	case splice.active() && splice.finish(walk, t, outcome == unwind.Outermost):
		return spliced, false
	case splice.active(), outcome == unwind.PastCopy:
		return cut, false
	case outcome == unwind.Outermost:
		return whole, false
	}
	return broken, false
}

// step adds the frame that the cursor is at, and moves to its caller.
func (w *Walker) step(state *walkState) unwind.Outcome {
	walk, t := &w.walk, state.thread
	region := t.process.findRegion(walk.Site())
	if region == nil {
		if walk.Interrupted {
			walk.AddUnnamed(w.labels.Unknown)
		}
		return unwind.Broken
	}
	if w.isLogged(t, region) {
		if outcome, ok := w.stepLogged(t, region); ok {
			return outcome
		}
	}
	var at *place
	if region.Path != "" {
		w.load(t.process, region)
		at = region.image.placeOf(walk.Regs[unwind.PC]-region.bias, walk.Interrupted)
		if at.builtin == nil {
			return w.stepNative(state, region, at)
		}
	}
	var outcome unwind.Outcome
	switch reader := w.readerOf(t); {
	case reader == nil:
		return w.stepForeign(t)
	case at == nil:
		outcome = reader.StepGenerated(walk)
	default:
		outcome = reader.StepBuiltin(walk, at.builtin)
	}
	if outcome == unwind.Stepped {
		walk.Callee = nil
	}
	return outcome
}

func (w *Walker) stepNative(state *walkState, in *region, at *place) unwind.Outcome {
	walk, function, im := &w.walk, at.site.Function(), in.image
	walk.Add(at.site)
	walk.Callee = function
	walk.MayCollect = walk.MayCollect || function.Category == profile.CategoryGC || !function.Mangled && im.engine != nil
	walk.Compacts = walk.Compacts || function.Compacts
	if state.thread.loop.address == 0 && function.Name == libuv.RunFunction {
		state.loopRegs, state.loopDepth, state.loopRegion = walk.Regs, len(walk.Sites), in
	}
	state.first = cmp.Or(state.first, im)
	state.crossed = state.crossed || im != state.first

	isCode := func(pc uint64) bool { return state.thread.process.regionAt(pc) != nil }
	if at.hasRule {
		if state.sample.Waiting && walk.Regs[unwind.FP] == 0 && at.rule.NeedsFramePointer() {
			walk.RecoverFramePointer(im.file.Instruction, at.start, isCode)
		}
		// Without its link register, a leaf's caller is lost, and the walk goes on from that one's frame.
		if state.sample.Waiting && walk.Interrupted && at.rule.NeedsLinkRegister() && walk.RecoverFramePointer(nil, 0, isCode) {
			return walk.StepFrame()
		}
		outcome := at.rule.Step(&walk.Cursor)
		if outcome == unwind.Broken && walk.Interrupted {
			outcome = at.rule.StepWithoutRedZone(&walk.Cursor, isCode)
		}
		return outcome
	}
	if at.framed != nil && at.framed.Kind == unwind.Frameless {
		// A switch looks like a tail call, so the return address must be one, and of the engine's own.
		pc, sp := at.framed.ReturnAddress(&walk.Cursor)
		if p := state.thread.process; w.isReturnAddress(p, pc) && (p.regionAt(pc).image == im || p.regionAt(pc).Path == "") {
			walk.Return(pc, sp)
			return unwind.Stepped
		}
	}
	for i := range at.inferred {
		if caller := walk.Cursor; at.inferred[i].Step(&caller) == unwind.Stepped && w.isReturnAddress(state.thread.process, caller.Regs[unwind.PC]) {
			walk.Cursor = caller
			return unwind.Stepped
		}
	}
	if caller := walk.Cursor; len(at.inferred) > 0 && at.inferred[0].Step(&caller) == unwind.PastCopy {
		return unwind.PastCopy
	}
	// musl starts a program or a thread from code that never returns, and so tells nothing of its frame.
	if walk.Regs[unwind.FP] == 0 || !walk.Interrupted && strings.Contains(im.mapping.Path, "musl") && state.crossed {
		return unwind.Outermost
	}
	return walk.StepFrame()
}

// isReturnAddress tells one from the other addresses of code that lie about on a stack.
func (w *Walker) isReturnAddress(p *process, address uint64) bool {
	region := p.regionAt(address)
	if region == nil || region.Path == "" {
		return region != nil
	}
	w.load(p, region)
	return region.image.file == nil || unwind.FollowsCall(region.image.file.Instruction, address-region.bias)
}

// stepForeign passes code that nothing here can name.
func (w *Walker) stepForeign(t *thread) unwind.Outcome {
	walk := &w.walk
	if t.forked {
		// The frames beyond are the parent's.
		return unwind.Outermost
	}
	if n := len(walk.Sites); n == 0 || walk.Sites[n-1] != w.labels.Unknown {
		walk.AddUnnamed(w.labels.Unknown)
	}
	return walk.StepFrame()
}
