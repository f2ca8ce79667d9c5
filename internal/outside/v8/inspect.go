package v8

import (
	"slices"

	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/outside/target"
	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/internal/outside/v8/heap"
	"github.com/jsprof/jsprof/internal/outside/v8/promises"
	"github.com/jsprof/jsprof/internal/outside/v8/spaces"
	"github.com/jsprof/jsprof/internal/outside/v8/stopped"
	"github.com/jsprof/jsprof/profile"
)

// inspector reads a thread while it is stopped. It runs beside the walker, so it shares only the binary's layout with that.
type inspector struct {
	binary   *Binary
	features engine.Features
	target   target.Memory
	memory   target.Cache
	// labeller is nil unless requests are wanted.
	labeller *labeller
	thread   stopped.Thread
	// collections is the count of major collections for which the thread's reader and functions hold.
	collections uint32
	compacting  bool
	functions   map[heap.Value]functionID
	// taskRoot is where the isolate keeps its current microtask, and taskSeen is set once one was found there.
	taskRoot uint64
	taskSeen bool
}

// FindHeap implements [engine.Inspecting]. Of a sleeping thread only the stack is known, on which Node's functions keep their isolate.
func (t *thread) FindHeap(stack unwind.Stack) bool {
	if t.isolate != nil && t.isolate.root != 0 {
		return true
	}
	for at := stack.Base; at < stack.End(); at += 8 {
		if address := stack.Word(at); t.isOwnIsolate(address, stack.Base) {
			t.turnTo(address + rootBias)
			return true
		}
	}
	return false
}

// isOwnIsolate asks for a limit just below this thread's stack pointer, and for a Heap that points back.
func (t *thread) isOwnIsolate(address, sp uint64) bool {
	const largestStack = 1 << 30
	b, memory := t.binary, t.process.Memory
	// Two of the StackGuard's limits are out of reach while an interrupt is pending, and their order differs between versions.
	isLimit := func(offset uint64) bool { return sp-memory.Word(address+offset) <= largestStack }
	if address%8 != 0 || address < 1<<16 || b.collections == 0 || !slices.ContainsFunc([]uint64{8, 16, 24, 32}, isLimit) || !t.hasHeap(address) {
		return false
	}
	// Other structures point back at that distance too.
	_, err := spaces.Open(memory.Memory(), address)
	return err == nil
}

// NewInspector implements [engine.Inspecting].
func (t *thread) NewInspector(memory target.Memory) engine.Inspector {
	return newInspector(t.binary, t.process.Features, memory, t.isolate.root-rootBias).inspect
}

func newInspector(b *Binary, features engine.Features, memory target.Memory, isolate uint64) *inspector {
	in := &inspector{
		binary: b, features: features, target: memory, taskRoot: isolate + b.currentMicrotask,
		thread: stopped.Thread{Isolate: isolate, EntryTypes: [2]uint64{b.frames.entry, b.frames.constructEntry}},
	}
	if features.Requests {
		in.labeller = newLabeller(b)
	}
	return in
}

// begin precedes the reads of each stop.
func (in *inspector) begin() {
	b, t := in.binary, &in.thread
	in.memory.Reset(in.target)
	count := in.memory.Uint32(t.Isolate + b.collections)
	// The count goes up as a collection begins, so nothing is kept that was read during one.
	wasCompacting := in.compacting
	in.compacting = b.collections != 0 && spaces.IsCompacting(&in.memory, t.Isolate+b.collections)
	if t.Reader == nil || wasCompacting || count != in.collections || b.collections == 0 {
		t.Reader, in.collections, in.functions = promises.New(heap.New(b.heap, &in.memory), &b.promises), count, map[heap.Value]functionID{}
	}
}

func (in *inspector) inspect(regs *unwind.Regs, stack unwind.Stack) (seen engine.Awaiters, attrs []profile.Attr) {
	b, t := in.binary, &in.thread
	in.begin()
	if in.memory.Word(t.Isolate+b.outermostEntry) == 0 {
		return nil, nil
	}
	t.Stack, t.Innermost = stack, in.memory.Word(t.Isolate+b.innermostExit)
	if t.Innermost == 0 {
		t.Innermost = regs[unwind.FP]
	}
	var whole bool
	t.Running = t.Job(in.currentTask())
	t.Awaiters, whole = t.Reader.Awaiters(t.Awaiters[:0], t.Running.Promise)
	// A major collection is no one request's work, and moves the maps and names by which one is known.
	if in.labeller != nil && !in.compacting {
		attrs = in.labeller.label(t)
	}
	if in.features.Async {
		if chain := in.chainOf(t.Awaiters, whole); len(chain.awaits) > 0 {
			seen = chain
		}
	}
	return seen, attrs
}

// currentTask returns the microtask that is running, if any. A build's options move it by a few places
// among the roots. No other root is ever a promise's job, so the first one that is found settles the matter.
func (in *inspector) currentTask() heap.Value {
	const reach = 64 * 8
	t := &in.thread
	at := func(root uint64) heap.Value { return t.Follow(heap.Value(in.memory.Word(root))) }
	for root := in.taskRoot - reach; !in.taskSeen && root <= in.taskRoot+reach; root += 8 {
		if t.IsJob(at(root)) {
			in.taskRoot, in.taskSeen = root, true
		}
	}
	return at(in.taskRoot)
}
