package host

import "github.com/jsprof/jsprof/profile"

// Engine is one runtime of a JavaScript engine, as the profiler sees it.
type Engine interface {
	// Name names the engine, not the runtime.
	Name() profile.Engine
	// Depth grows with each call and is 0 while nothing runs. It places labels among
	// frames, is called only by the goroutine that runs the script, and must be cheap.
	Depth() int
	// Sample appends the stack to frames, outermost first, and reports whether it is
	// sound. It runs beside the script and must not stop it. No two calls overlap.
	Sample(frames []Frame) ([]Frame, bool)
	// NewResolver returns a function that describes the frames of any runtime of this
	// engine. It may be slow and keep a cache. No two calls of one resolver overlap.
	NewResolver() func(Frame) Location
}

// Frame is a sampled frame that has no name yet.
type Frame struct {
	// Code and Position identify the frame to the resolver. Code must be comparable.
	Code     any
	Position int
	// Depth is what [Engine.Depth] returns while this frame is the innermost.
	Depth int
}

// Location is what a [Frame] stands for.
type Location struct {
	Function *Function
	// Frame has the position, tier, category and flags. Its Function is ignored.
	Frame profile.Frame
}

// Function describes a function as [profile.Function] does. Neither it nor its
// source may change once the profiler has seen it.
type Function struct {
	Name         string
	Source       *profile.Source
	Line, Column int32
	Kind         profile.Kind
}

// Tracer is an [Engine] that can also count calls. Its instrumented code calls [Runtime.Probe].
type Tracer interface {
	Engine
	// OpenCalls returns the traced functions that are running, outermost first, and how
	// many of them are as the previous call left them. It is called from within Probe.
	// Since callers are asked for and not remembered, exceptions need no probe. If
	// fresh is set, probes were skipped since the previous call.
	OpenCalls(fresh bool) (calls []*Function, unchanged int)
	// ProbeCost is the nanoseconds that pass between two probes with no work between them.
	ProbeCost() float64
}
