// Package sampler says what a source of raw samples gives: registers and a copy of
// the stack, and the changes to processes that are needed to make sense of them.
package sampler

import (
	"time"

	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/internal/system/proc"
)

// Task is a thread and its process.
type Task struct {
	PID, TID int
}

// Sample is a thread at one moment. Its stack is valid only during the call that delivers it.
type Sample struct {
	Task
	// Time is on the clock that Now reads.
	Time   time.Duration
	Weight time.Duration
	Regs   unwind.Regs
	Stack  unwind.Stack
	// InKernel is set when the thread ran in the kernel. Regs are then those with which it entered.
	InKernel bool
	// Waiting is set when the thread was off the CPU. Of Regs, only the stack pointer and the program counter are known then.
	Waiting bool
	// Unchanged is set when a thread is waiting as in its previous sample. Regs and Stack are empty.
	Unchanged bool
}

// Handler takes a sampler's events, in time order.
type Handler interface {
	Sample(s *Sample)
	// Breakpoint reports that a thread reached the address given to Watch. It has a short stack.
	Breakpoint(s *Sample)
	// Attached reports a process that was running before sampling began.
	Attached(pid int)
	// Started reports a new thread or process.
	Started(child, parent Task)
	// Renamed reports a thread's new name, which comes from a new program if exec is set.
	Renamed(task Task, name string, exec bool)
	Mapped(pid int, m proc.Mapping)
	Exited(task Task)
	// Note passes on a sentence for the reader of the recording.
	Note(text string)
	// Lost reports records that the sampler had no room for.
	Lost(at time.Duration, count int64)
	// Unsampled reports time in the kernel that could be measured but not sampled.
	Unsampled(at, weight time.Duration)
}

// Sampler samples processes and all that they start. Only Wake may be called from another goroutine.
type Sampler interface {
	// Name is the sampler's name for --sampler.
	Name() string
	// Attach starts to sample a running process.
	Attach(pid int) error
	// Wait returns after at most d: sooner if events are piling up, or on Wake.
	Wait(d time.Duration)
	Wake()
	// Drain delivers the events up to now, and returns their number. last is set on the final call.
	Drain(h Handler, last bool) int
	// Watch reports each time that a thread runs the instruction at an address, without stopping it.
	Watch(task Task, address uint64) error
	SetPaused(paused bool)
	// SetPeriod changes the period. Each process must then be attached to again.
	SetPeriod(period time.Duration)
	Close()
}
