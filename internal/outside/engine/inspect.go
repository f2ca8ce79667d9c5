package engine

import (
	"time"

	"github.com/jsprof/jsprof/internal/outside/target"
	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/profile"
)

// NeedsStops reports whether the features read what is true only while a thread is stopped.
func (f Features) NeedsStops() bool { return f.Async || f.Requests }

// Inspecting is a [Thread] that can tell who awaits a sample, which request it serves, and what else is waiting.
type Inspecting interface {
	// FindHeap reports whether the thread's heap is known, as the other methods need. If no walk has shown it, it searches a stack.
	FindHeap(stack unwind.Stack) bool
	NewInspector(memory target.Memory) Inspector
	NewCensus(memory target.Memory) (Census, error)
	// AddAwaiters puts them among the frames of a finished walk, or makes them those of a new one.
	AddAwaiters(w *Walk, awaiters Awaiters)
}

// Inspector reads a thread that is stopped for a sample. It runs on the sampler's goroutine, and the thread waits for it.
type Inspector func(regs *unwind.Regs, stack unwind.Stack) (Awaiters, []profile.Attr)

// Awaiters is a chain of suspended functions, or nil. The walker only keeps it for [Inspecting.AddAwaiters].
type Awaiters = any

// Census finds all that is waiting in a thread's heap. It may run on another goroutine than the walker.
type Census interface {
	// Alive reports whether the heap is still there.
	Alive() bool
	// Count returns the chains of suspended functions, or false if a collection got in its way.
	// What it has not read of a steady thread after about as long as patience, it reads while that runs.
	Count(steady Steady, patience time.Duration) ([]Pending, bool)
	// Timers is like Count.
	Timers(steady Steady, patience time.Duration) ([]Timer, bool)
}

// Steady calls read while a thread does not run, perhaps twice, and reports whether it could.
type Steady = func(read func()) bool

// Pending is a number of equal chains.
type Pending struct {
	Awaiters Awaiters
	Attrs    []profile.Attr
	Count    int
}

// Timer is a number of equal timers that have yet to fire. Its chain is its callback, or those that await it.
type Timer struct {
	Pending
	Delay                 time.Duration
	Repeats, Unreferenced bool
}
