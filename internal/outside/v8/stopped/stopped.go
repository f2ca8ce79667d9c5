// Package stopped is what can be read of a V8 thread only while it is stopped: the
// microtask that it runs, who awaits that, and the values in its frames.
//
// The thread waits for every read, and each new page costs a few microseconds.
package stopped

import (
	"iter"

	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/internal/outside/v8/frame"
	"github.com/jsprof/jsprof/internal/outside/v8/heap"
	"github.com/jsprof/jsprof/internal/outside/v8/promises"
)

// Thread is a stopped thread. It may be in the middle of a collection, so pointers need [heap.Heap.Follow].
type Thread struct {
	// Reader is a new one after each major collection, which ends what is known of maps by their addresses.
	*promises.Reader
	// Isolate is the address of the thread's isolate.
	Isolate uint64
	// Running is the party of the promise's job that is running, and empty outside one.
	Running promises.Link
	// Awaiters wait for that party, nearest first.
	Awaiters []promises.Link

	Stack unwind.Stack
	// Innermost is the frame pointer of V8's innermost frame, or zero if the thread is outside JavaScript.
	Innermost uint64
	// EntryTypes are the types of the frames through which C++ calls JavaScript.
	EntryTypes [2]uint64
}

// Frame is the frame of a JavaScript function or a built-in. Inlined functions have none. Its values are
// unchecked: the innermost may be half built, and optimized code may have dropped an argument.
type Frame struct {
	FP    uint64
	stack *unwind.Stack
}

// Closure returns the frame's function.
func (f Frame) Closure() heap.Value { return heap.Value(f.stack.Word(f.FP - frame.Function)) }

// Context returns the frame's context.
func (f Frame) Context() heap.Value { return heap.Value(f.stack.Word(f.FP - frame.Context)) }

// Arguments yields the receiver, and then the first arguments.
func (f Frame) Arguments(most int) iter.Seq[heap.Value] {
	const count, receiver = 24, 16
	return func(yield func(heap.Value) bool) {
		for n := range min(uint64(uint32(f.stack.Word(f.FP-count))), uint64(most)+1) {
			if !yield(heap.Value(f.stack.Word(f.FP + receiver + 8*n))) {
				return
			}
		}
	}
}

// Frames yields the thread's frames, innermost first. It reads only the copy of the stack.
func (t *Thread) Frames() iter.Seq[Frame] {
	return func(yield func(Frame) bool) {
		for fp, last := t.Innermost, uint64(0); fp > last && fp < t.Stack.End(); {
			f, next := Frame{FP: fp, stack: &t.Stack}, t.Stack.Word(fp)
			switch marker := f.Context(); {
			case marker.IsPointer():
				if f.Closure().IsPointer() && !yield(f) {
					return
				}
			case uint64(marker>>1) == t.EntryTypes[0], uint64(marker>>1) == t.EntryTypes[1]:
				// The C++ in between need keep no frame pointers.
				next = t.Stack.Word(fp - frame.OuterExit)
			}
			fp, last = next, fp
		}
	}
}
