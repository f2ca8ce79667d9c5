// Package site is what the two stages of the outside sampler hand over. The fast
// stage pins each frame to a Site, copying whatever it needs from the target. The
// slow stage turns sites into rows of a profile, and never reads the target.
//
// Exported fields are fixed once a value is handed over. The others belong to the slow stage.
package site

import (
	"time"

	"github.com/jsprof/jsprof/internal/sink"
	"github.com/jsprof/jsprof/profile"
)

// Script is JavaScript source as the engine held it.
type Script struct {
	// Source has everything but the text.
	Source profile.Source
	Text   Text
	Files  sink.Files

	lines *indexedText
	id    cached[profile.SourceID]
}

// Function is a function of any kind.
type Function struct {
	Name string
	// Mangled is set when Name is a linker's symbol.
	Mangled bool
	Kind    profile.Kind
	// Internal marks engine machinery.
	Internal bool
	Category profile.Category
	// Pause names the garbage collection for which this function stops its thread, if it does.
	Pause string
	// Script and Start, an offset into it, locate a JavaScript function.
	Script *Script
	Start  int32
	Binary *profile.Mapping

	id cached[profile.FunctionID]
}

// As returns a function that differs from f in name and kind only.
func (f *Function) As(name string, kind profile.Kind) *Function {
	return &Function{
		Name: name, Mangled: f.Mangled && name == f.Name, Kind: kind, Category: kind.Category(),
		Script: f.Script, Start: f.Start, Binary: f.Binary,
	}
}

// Frame is one position in a function.
type Frame struct {
	Function *Function
	Address  uint64
	// Offset is the position in the function's script.
	Offset   int32
	Bytecode uint32
	Realm    uint32
	Tier     profile.Tier
	Flags    profile.FrameFlags
}

// Site is one address in machine code, or one bytecode.
type Site struct {
	// Frames are the compiled function and then those inlined there, outermost first.
	Frames []Frame
	// Logged is set if only the engine's log can name the site. Frames are then for when it does not.
	Logged *Logged

	ids cached[[]profile.FrameID]
}

// Logged is a frame as it was found on the stack, to be looked up in a log of code.
type Logged struct {
	// Address is the instruction that was running: for a caller, within its call.
	Address uint64
	// Bytecode is the address that was being interpreted, should this be V8's interpreter.
	Bytecode uint64
	// Generated is set if the code lies in no file.
	Generated bool
}

// Of returns a site that is a function as a whole.
func Of(f *Function) *Site { return &Site{Frames: []Frame{{Function: f, Offset: f.Start}}} }

// Named returns a site that has a name and no address.
func Named(name string, kind profile.Kind) *Site {
	return Of(&Function{Name: name, Kind: kind, Category: kind.Category()})
}

// Function returns the site's outermost function.
func (s *Site) Function() *Function { return s.Frames[0].Function }

// Labels are the sites that stand for no code. Each recording has its own.
type Labels struct {
	Unknown, Truncated, Kernel, Idle *Site
}

// NewLabels returns a set of labels.
func NewLabels() *Labels {
	return &Labels{
		Unknown:   Named(profile.NameUnknown, profile.KindUnknown),
		Truncated: Named(profile.NameTruncated, profile.KindLabel),
		Kernel:    Named(profile.NameKernel, profile.KindKernel),
		Idle:      Of(&Function{Name: profile.NameIdle, Kind: profile.KindLabel, Category: profile.CategoryIdle}),
	}
}

// Thread is a thread of the target.
type Thread struct {
	timeline
}

// Event is a sample or, if Marker is set, a marker.
type Event struct {
	Thread *Thread
	// Identity is the thread's id and names at the time.
	Identity *profile.Thread
	// Time counts from the start of the recording.
	Time, Weight     time.Duration
	Waiting, Spliced bool
	// Exited is set for the end of a thread, which is no sample.
	Exited bool
	// Turn numbers the turn of the thread's event loop; 0 if unknown.
	Turn uint32
	// Marker has all fields but the time, thread and stack.
	Marker *profile.Marker

	stackEnd int
}

// Batch is a run of events in time order.
type Batch struct {
	Notes []string

	events []Event
	stacks []*Site
}

// Add appends an event and its stack, innermost first.
func (b *Batch) Add(event Event, stack ...*Site) {
	b.stacks = append(b.stacks, stack...)
	event.stackEnd = len(b.stacks)
	b.events = append(b.events, event)
}

// Empty reports whether there is nothing to hand over.
func (b *Batch) Empty() bool { return len(b.events) == 0 && len(b.Notes) == 0 }

// Reset empties the batch for reuse.
func (b *Batch) Reset() {
	clear(b.events)
	clear(b.stacks)
	b.Notes, b.events, b.stacks = nil, b.events[:0], b.stacks[:0]
}
