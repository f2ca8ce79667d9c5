package sampler

import (
	"time"

	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/target"
	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/profile"
)

// Task is a thread and its process.
type Task struct {
	PID, TID int
}

// Kind says what an [Event] reports. The numbers are stored in captures: only append.
type Kind uint8

const (
	// Sample is a thread at one moment.
	Sample Kind = iota
	// Spare is a sample with its whole stack and no weight. It can stand in for samples whose copies were too short.
	Spare
	// Breakpoint is a thread at the address given to Watch. It has a short stack.
	Breakpoint
	// Attached is a process that was running before sampling began.
	Attached
	// Started is a new thread or process, made by Parent.
	Started
	// Renamed gives a thread's new name as Text. Execed does so too, when the name comes from a new program.
	Renamed
	Execed
	// Mapped is new executable memory.
	Mapped
	Exited
	// Note has a sentence for the reader of the recording as Text.
	Note
	// Lost has the Count of records that the sampler had no room for.
	Lost
	// Unsampled is CPU time that was measured and is in no sample. It is the kernel's if InKernel is set.
	Unsampled
	// Queued is time in which a thread waited for a CPU. Its next sample says where.
	Queued
	// Thinned says that over the last Weight, only Count percent of the samples were read.
	Thinned
	// Suspended is a result of a [Survey]: Awaiters have waited for Weight in all.
	Suspended
)

// Event is one report of a sampler. It is valid only during the call that delivers it.
type Event struct {
	Kind Kind
	Task
	// Time is on the clock that Now reads.
	Time time.Duration

	// Weight is the time that a sample stands for. Values and Attrs reach the recording as they are.
	Weight time.Duration
	Values []site.Value
	Attrs  []profile.Attr
	Regs   unwind.Regs
	Stack  unwind.Stack
	// InKernel is set when the thread ran in the kernel. Regs are then those with which it entered.
	InKernel bool
	// Waiting is set when the thread was off the CPU. Of Regs, only the stack pointer and the program counter may be known then.
	Waiting bool
	// Unchanged is set when a thread is waiting as in its previous sample. Regs and Stack are empty.
	Unchanged bool
	// Awaiters is what a [Stopper]'s caller read while the thread was stopped.
	Awaiters any

	Parent  Task
	Text    string
	Mapping target.Mapping
	Count   int64

	// Source and CPU say what took a sample, in the sampler's own terms.
	Source uint64
	CPU    int
}

// HasStack reports whether the event's kind comes with a copy of the stack.
func (e *Event) HasStack() bool { return e.Kind <= Breakpoint }
