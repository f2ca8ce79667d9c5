// Package engine is what the walker needs of a JavaScript engine: to recognise a
// binary, to step over one of the engine's frames, and to pin that frame to a site.
package engine

import (
	"time"

	"github.com/jsprof/jsprof/internal/outside/objfile"
	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/target"
	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/profile"
)

// Engine is one engine, in all the versions that can be read.
type Engine interface {
	// Recognise returns the engine in a file. It returns nil and no error if the file has none.
	Recognise(file *objfile.File, frames *unwind.Table, host Host) (Binary, error)
	// Classify sets the category of a native function of the engine or its host, by its symbol.
	Classify(f *site.Function)
}

// Host is the process in which a file was first found.
type Host struct {
	target.Target
	// Bias is how far the file was loaded from its own addresses.
	Bias uint64
	// Prober is never nil, but may refuse to run anything.
	Prober target.Prober
}

// Binary is a file that holds an engine. Its addresses are the file's own.
type Binary interface {
	Engine() profile.Engine
	Version() string
	// IsBuiltin reports whether an address is in code that only the engine's reader can step over.
	IsBuiltin(address uint64) bool
	// Builtin describes a frame in such code: interrupted at pc, or waiting to return to it.
	Builtin(pc uint64, interrupted bool, mapping *profile.Mapping) Builtin
	// FindCopy looks whether an address in anonymous memory lies in a copy of that code.
	FindCopy(memory *target.Cache, address uint64) (Copy, bool)
	// DeoptEntry returns the function that every deoptimization calls first, or zero.
	DeoptEntry() uint64
	// NewThread starts to read one thread of a process that runs this binary.
	NewThread(p *Process) Thread
}

// Limited is a [Binary] of which no [Features] may be readable.
type Limited interface {
	// Lacks says why they are not, or is "".
	Lacks() string
}

// Hosted is a [Binary] that several runtimes embed.
type Hosted interface {
	// IsNode reports whether it is Node.js. Only that one's event loop is libuv's.
	IsNode() bool
	// IsBrowser reports whether it is Chromium, whose pages run in processes that are forked and never run exec.
	IsBrowser() bool
}

// Framed is a [Binary] whose native code may have frame pointers in place of call-frame tables.
type Framed interface {
	// DescribeNative is like [Logged.Describe]. The site is nil if the code is not of that kind.
	DescribeNative(pc uint64, interrupted bool, function FunctionAt) (*site.Site, unwind.Exit)
}

// FunctionAt returns the function at an address, which starts at start, and whether this is the first that is heard of it.
type FunctionAt = func(address, start uint64) (*site.Function, bool)

// Builtin is a result of [Binary.Builtin]. The walker only keeps it for [Thread.StepBuiltin].
type Builtin any

// Copy is a range of a process's addresses, and its distance from the binary's own.
type Copy struct {
	Start, End, Bias uint64
}

// Features are what a recording holds only on request.
type Features struct {
	// Alloc samples allocations, Async finds who awaits a sample, and Requests which request it serves.
	Alloc, Async, Requests bool
}

// Process is what the walker lends to the readers of one process's threads.
type Process struct {
	Features Features
	// Bias is how far the binary was loaded from its own addresses.
	Bias uint64
	// Memory is shared by all processes, and turned to this one whenever its readers are called.
	Memory *target.Cache
	Files  target.Files
	Prober target.Prober
	Labels *site.Labels
	// Now reads the clock that samples are stamped with.
	Now func() time.Duration
	// IsCode reports whether an address is in the engine's built-ins or its generated code.
	IsCode IsCode
	// FindBuiltins reports whether an address that is in no generated code has just turned out to be in a built-in.
	FindBuiltins func(address uint64) bool
}

// IsCode reports whether an address is in an engine's code. expected says that this is more than a guess.
type IsCode func(address uint64, expected bool) bool

// Thread reads the engine's frames on one thread. Each step adds the sites of the
// frame that the walk is at, and moves to its caller.
type Thread interface {
	StepBuiltin(w *Walk, b Builtin) unwind.Outcome
	StepGenerated(w *Walk) unwind.Outcome
	// Deoptimized takes a walk that stands at [Binary.DeoptEntry], and adds a finding for it.
	Deoptimized(w *Walk)
	// Disturbed reports whether the target has changed so that the last walk must be made again.
	Disturbed() bool
	// TakeFindings returns the markers that have come up since the last call.
	TakeFindings() []Finding
}

// Counting is a [Thread] that has counters. They are read a few times a second, so that must be cheap.
type Counting interface {
	Counters(add target.Count)
}

// Reusing is a [Thread] whose engine puts new code at the addresses of old, so that two equal stacks can be of different functions.
type Reusing interface {
	// FreedSince reports whether any code may have been freed between a time and the start of a round.
	FreedSince(at time.Duration, round uint64) bool
}

// Finding is a marker and its stack.
type Finding struct {
	Marker profile.Marker
	Site   *site.Site
}

// Logged steps over the frames of engines that cannot be read, which only their logs can name.
type Logged interface {
	// Describe looks at a frame in a file that has no call-frame table for it.
	Describe(file *objfile.File, pc uint64, interrupted bool, function FunctionAt) (*site.Site, unwind.Exit)
	// Step adds a frame, which is unnamed if the log does not know it, and moves to its caller.
	Step(w *Walk, unnamed *site.Site, generated bool, exit unwind.Exit, isCode IsCode) unwind.Outcome
}
