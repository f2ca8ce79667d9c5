package engine

import (
	"github.com/jsprof/jsprof/internal/outside/target"
	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/profile"
)

// NeedsStops reports whether the features read what is true only while a thread is stopped.
func (f Features) NeedsStops() bool { return f.Async || f.Requests }

// Inspecting is a [Thread] that can tell who awaits a sample, and which request it serves.
type Inspecting interface {
	// NewInspector returns nil until a walk has shown enough of the thread.
	NewInspector(memory target.Memory) Inspector
	// AddAwaiters puts them among the frames of a finished walk.
	AddAwaiters(w *Walk, awaiters Awaiters)
}

// Inspector reads a thread that is stopped for a sample. It runs on the sampler's goroutine, and the thread waits for it.
type Inspector func(regs *unwind.Regs, stack unwind.Stack) (Awaiters, []profile.Attr)

// Awaiters is a result of an [Inspector], or nil. The walker only keeps it for [Inspecting.AddAwaiters].
type Awaiters = any
