// Package site is what the two stages of the outside sampler hand over. The fast stage, in
// package walk, pins each frame to a Site and copies whatever it needs from the target. The slow
// stage, in package describe, turns sites into rows of a profile and never reads the target.
//
// A value's fields are fixed once it is handed over, except for those that belong to the slow stage.
package site

import (
	"github.com/jsprof/jsprof/internal/outside/target"
	"github.com/jsprof/jsprof/internal/text/jstext"
	"github.com/jsprof/jsprof/profile"
)

// Row is where the slow stage has put a value. It holds for one profile builder, which it
// knows by number so as to keep none alive.
type Row[ID any] struct {
	ID      ID
	Builder uint32
}

// Script is JavaScript source as the engine held it.
type Script struct {
	// Source has everything but the text.
	Source profile.Source
	Files  target.Files
	// MakeMap, if set, gives the source its MapURL. That takes too long for the fast stage.
	MakeMap func() string

	// The rest belongs to the slow stage, which turns Text into Indexed.
	Text    Text
	Indexed *IndexedText
	Row     Row[profile.SourceID]
}

// IndexedText is a script's text in UTF-8, with its lines.
type IndexedText struct {
	jstext.Lines
	Text string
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
	// Compacts is set if that collection may move or free code.
	Compacts bool
	// Housekeeping marks the function that runs an engine's background tasks.
	Housekeeping bool
	// Script and Start, an offset into it, locate a JavaScript function.
	Script *Script
	Start  int32
	Binary *profile.Mapping

	Row Row[profile.FunctionID]
}

// AnyPause is the Pause of a function that collects garbage in one of several ways.
const AnyPause = "GC"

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
	// Unplaced is set if the target keeps no position for Bytecode. Offset is then the function's own.
	Unplaced Unplaced
}

// Unplaced finds positions by other means than the target, which takes time. Only the slow stage calls it.
type Unplaced interface {
	// Want announces a call of Offset, so that many scripts are dealt with at once. text is the script's.
	Want(text string)
	Offset(bytecode uint32) (offset int32, found bool)
}

// Site is one address in machine code, or one bytecode.
type Site struct {
	// Frames are the compiled function and then those inlined there, outermost first.
	Frames []Frame
	// Logged is set if only the engine's log can name the site. Frames are then for when it does not.
	Logged *Logged

	Rows Row[[]profile.FrameID]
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
	Unknown, Truncated, Kernel, Idle, Queued, Unsampled *Site
}

// NameUnsampled stands for CPU time that the kernel counted and no sample shows.
const NameUnsampled = "(not sampled)"

// NewLabels returns a set of labels.
func NewLabels() *Labels {
	return &Labels{
		Unknown:   Named(profile.NameUnknown, profile.KindUnknown),
		Truncated: Named(profile.NameTruncated, profile.KindLabel),
		Kernel:    Named(profile.NameKernel, profile.KindKernel),
		Queued:    Named(profile.NameQueued, profile.KindLabel),
		Unsampled: Named(NameUnsampled, profile.KindLabel),
		Idle:      Of(&Function{Name: profile.NameIdle, Kind: profile.KindLabel, Category: profile.CategoryIdle}),
	}
}
