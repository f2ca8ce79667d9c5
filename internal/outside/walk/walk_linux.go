package walk

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/jsprof/jsprof/internal/outside/sampler"
	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/internal/outside/v8"
	"github.com/jsprof/jsprof/profile"
)

// maxFrames is more than fit on any stack that V8 runs on; it only stops a walk that loops.
const maxFrames = 1 << 20

// walkState is what one walk has learned so far.
type walkState struct {
	thread *thread
	sample *sampler.Sample
	// isolate is set from the first V8 frame on.
	isolate *v8.Isolate
	// mayCollect is set if the native frames so far may be those of a garbage collection.
	mayCollect bool
	// loopRegs are the registers of the outermost event loop so far, which has loopDepth sites inside it.
	loopRegs  unwind.Regs
	loopDepth int
	// first is the image of the first native frame, and crossed is set once another had one.
	first   *image
	crossed bool
}

// walkStack leaves a sample's frames in r.walk.Sites, and says whether the live stack gave some of them.
func (r *Resolver) walkStack(t *thread, s *sampler.Sample) (spliced bool) {
	w := &r.walk
	w.Reset(&s.Regs, s.Stack)
	if s.InKernel {
		w.Sites = append(w.Sites, r.labels.Kernel)
		// While a process starts, execs or ends, it has no stack to blame.
		if len(s.Stack.Bytes) == 0 && t.isolate == nil || t.process.regionAt(s.Regs[unwind.PC]) == nil {
			return false
		}
	}
	if t.process.stale {
		t.process.reread()
	}
	state := walkState{thread: t, sample: s}
	splice, memo := &r.splicer, &t.memo
	splice.reset()
	memo.compare(s.Stack)
	trail, resumed := r.trail[:0], false
	outcome := unwind.Stepped
	for steps := 0; outcome == unwind.Stepped && steps < maxFrames; steps++ {
		known := len(w.Sites)
		if splice.active() {
			splice.passed(&w.Cursor)
		} else if point := checkpointOf(w); memo.resumes(&point) {
			resumed = true
			break
		} else {
			trail = append(trail, point)
		}
		outcome = r.step(&state)
		if outcome == unwind.PastCopy && !splice.active() {
			r.Urgent = true
			if splice.extend(w, t, trail, known) {
				outcome = unwind.Stepped
			}
		}
		if w.Deoptimizing {
			if outcome = unwind.Stepped; !t.deopt.resume(w) {
				outcome = r.leftEngine(state.isolate.LeaveDeoptimizer(w))
			}
		}
	}
	r.trail = trail
	whole := resumed || outcome == unwind.Outermost
	if splice.active() {
		whole = splice.finish(w, t, whole)
		spliced = whole
	}
	if whole && !resumed {
		t.deep.top = w.Regs[unwind.SP]
	}
	if whole && !spliced && !slices.Contains(w.Sites, r.labels.Unknown) {
		memo.finish(w, trail, resumed)
		r.findLoop(&state)
		return false
	}
	r.Stale = r.Stale || slices.Contains(w.Sites, r.labels.Unknown)
	if resumed {
		memo.finish(w, trail, resumed)
	}
	memo.forget()
	switch {
	case whole:
	case s.InKernel && len(s.Stack.Bytes) == 0:
		w.Sites = w.Sites[:1]
	default:
		w.Sites = append(w.Sites, r.labels.Truncated)
	}
	return spliced
}

// step adds the frame that the cursor is at, and moves to its caller.
func (r *Resolver) step(state *walkState) unwind.Outcome {
	w, p := &r.walk, state.thread.process
	region := p.findRegion(w.Site())
	if region == nil {
		if w.Interrupted {
			w.Sites = append(w.Sites, r.labels.Unknown)
		}
		return unwind.Broken
	}
	if r.isLogged(state.thread, region) {
		if outcome, ok := r.stepLogged(p, region); ok {
			return outcome
		}
	}
	if region.Path == "" {
		if !r.enter(state, true) {
			return r.stepForeign(state)
		}
		outcome := state.isolate.StepGenerated(w)
		return r.leftEngine(outcome)
	}
	r.load(p, region)
	place := region.image.placeOf(w.Regs[unwind.PC]-region.bias, w.Interrupted)
	if place.builtin != nil {
		if !r.enter(state, place.builtin.SetsRoot()) {
			return r.stepForeign(state)
		}
		return r.leftEngine(state.isolate.StepBuiltin(w, place.builtin))
	}
	function := place.site.Function()
	w.Sites, w.Callee = append(w.Sites, place.site), function
	state.mayCollect = state.mayCollect || function.Category == profile.CategoryGC || !function.Mangled && region.image.engine != nil
	if state.thread.loop.address == 0 && function.Name == loopFunction {
		state.loopRegs, state.loopDepth = w.Regs, len(w.Sites)
	}
	return r.stepNative(state, region.image, place)
}

func (r *Resolver) stepNative(state *walkState, im *image, place *place) unwind.Outcome {
	w := &r.walk
	isCode := func(pc uint64) bool { return state.thread.process.regionAt(pc) != nil }
	state.first = cmp.Or(state.first, im)
	state.crossed = state.crossed || im != state.first
	if place.hasRule {
		if state.sample.Waiting && w.Regs[unwind.FP] == 0 && place.rule.NeedsFramePointer() {
			w.RecoverFramePointer(im.file.Bytes(place.start), isCode)
		}
		// Without its link register, a leaf's caller is lost, and the walk goes on from that one's frame.
		if state.sample.Waiting && w.Interrupted && place.rule.NeedsLinkRegister() && w.RecoverFramePointer(nil, isCode) {
			return w.StepFrame()
		}
		outcome := place.rule.Step(&w.Cursor)
		if outcome == unwind.Broken && w.Interrupted {
			outcome = place.rule.StepWithoutRedZone(&w.Cursor, isCode)
		}
		return outcome
	}
	if caller := w.Cursor; place.inferred && place.rule.Step(&caller) == unwind.Stepped && isCode(caller.Regs[unwind.PC]) {
		w.Cursor = caller
		return unwind.Stepped
	}
	// musl starts a program or a thread from code that never returns, and so tells nothing of its frame.
	if w.Regs[unwind.FP] == 0 || !w.Interrupted && strings.Contains(im.mapping.Path, "musl") && state.crossed {
		return unwind.Outermost
	}
	return w.StepFrame()
}

func (r *Resolver) leftEngine(outcome unwind.Outcome) unwind.Outcome {
	if outcome == unwind.Stepped {
		r.walk.Callee = nil
	}
	return outcome
}

// stepForeign passes code that nothing here can name.
func (r *Resolver) stepForeign(state *walkState) unwind.Outcome {
	w := &r.walk
	if state.thread.forked {
		// The frames beyond are the parent's.
		return unwind.Outermost
	}
	if n := len(w.Sites); n == 0 || w.Sites[n-1] != r.labels.Unknown {
		w.Sites = append(w.Sites, r.labels.Unknown)
	}
	return w.StepFrame()
}

// enter finds the isolate at a walk's first V8 frame. hasRoot says that the root register is set there.
func (r *Resolver) enter(state *walkState, hasRoot bool) bool {
	if state.isolate != nil {
		return true
	}
	t := state.thread
	if t.forked || r.findEngine(t.process) != nil {
		return false
	}
	root := r.walk.Regs[v8.RootRegister]
	if t.isolate != nil && (!hasRoot || root == 0) {
		root = t.isolate.Root()
	}
	state.isolate = r.isolateOf(t, root)
	state.isolate.Begin(r.round, state.sample.Time, !state.mayCollect)
	return true
}

func (r *Resolver) isolateOf(t *thread, root uint64) *v8.Isolate {
	if t.isolate != nil && t.isolate.Root() == root {
		return t.isolate
	}
	engine := t.process.engine
	// An addon may run isolates of its own, or code that uses the register for something else.
	const remembered = 4
	if t.isolate != nil {
		t.others = append(t.others[max(len(t.others)-remembered, 0):], t.isolate)
	}
	if i := slices.IndexFunc(t.others, func(other *v8.Isolate) bool { return other.Root() == root }); i >= 0 {
		t.isolate = t.others[i]
		t.others = slices.Delete(t.others, i, i+1)
	} else {
		t.isolate = v8.NewIsolate(engine, root)
	}
	if t.watched || r.Snapshot {
		return t.isolate
	}
	identity := *t.identity
	identity.Engine, t.identity, t.watched = profile.V8, &identity, true
	const notRecorded = "Deoptimizations were not recorded: %v."
	if engine.Binary.DeoptEntry == 0 {
		r.Note(fmt.Sprintf(notRecorded, "this build of Node.js is stripped of its symbols"))
	} else if err := r.watch(sampler.Task{PID: identity.PID, TID: identity.TID}, engine.Bias+engine.Binary.DeoptEntry); err != nil {
		r.Note(fmt.Sprintf(notRecorded, fmt.Errorf("no hardware breakpoint could be set (%w)", err)))
	}
	return t.isolate
}
