// Package profile is the model that every engine, sampler and file format
// shares: flat, append-only tables joined by typed ids.
//
// Row 0 of every table is the zero value and means "none". Lines and columns
// start at 1, with 0 for unknown, and columns count UTF-16 units. Use a
// [Builder] to fill a profile.
package profile

import (
	"time"

	"github.com/jsprof/jsprof/internal/system/bulk"
)

// Indexes into the tables of a [Profile].
type (
	// SourceID indexes Profile.Sources.
	SourceID uint32
	// MappingID indexes Profile.Mappings.
	MappingID uint32
	// FunctionID indexes Profile.Functions.
	FunctionID uint32
	// FrameID indexes Profile.Frames.
	FrameID uint32
	// StackID indexes Profile.Stacks.
	StackID uint32
	// ThreadID indexes Profile.Threads. It is not the system's thread id.
	ThreadID uint32
	// AttrSetID indexes Profile.AttrSets.
	AttrSetID uint32
)

// Profile is one recording, or several merged.
type Profile struct {
	Meta      Meta
	Sources   []Source
	Mappings  []Mapping
	Functions []Function
	Frames    []Frame
	Stacks    []Stack
	Threads   []Thread
	AttrSets  [][]Attr
	Samples   Samples
	Markers   []Marker
	// Notes are sentences for the reader: what this profile cannot show, and why.
	Notes []string
}

// Meta says how a profile was made.
type Meta struct {
	// Program is the profiled program's name and script, never its other arguments.
	Program string
	// Sampler is the route that took the samples, or the format that they came from.
	Sampler string
	// Start is the clock time that all other times count from; zero if unknown.
	Start time.Time
	// Uptime is what the machine's monotonic clock read at the start; zero if
	// unknown. It aligns the profiles of formats that have no clock time.
	Uptime time.Duration
	// Duration runs from Start to the end of the recording.
	Duration time.Duration
	// Period is the interval between samples that was asked for; zero if unknown.
	Period time.Duration
	// Untimed is set when samples are aggregates whose times mean nothing.
	Untimed bool
	// ValueTypes describes the columns of Samples.Values. The first is the weight
	// that reports show.
	ValueTypes []ValueType
	// Crash is why the program ended before its work was done, such as "SIGSEGV" or
	// "SIGKILL, out of memory"; empty if it exited, ran on, or its end is not known.
	// A merged profile has the first crash of its parts.
	Crash string
}

// CrashNote returns the sentence that tells a reader of m.Crash, or "" if there was none.
func (m *Meta) CrashNote() string {
	if m.Crash == "" {
		return ""
	}
	return "The program crashed (" + m.Crash + "), so the profile shows only the work that it had done by then."
}

// ValueType is what one column of sample values measures.
type ValueType struct {
	Name string
	Unit string
}

// Units of a [ValueType]. Time is always in nanoseconds.
const (
	Nanoseconds = "nanoseconds"
	Count       = "count"
	Bytes       = "bytes"
	Percent     = "percent"
)

// Value types that reports and exporters know.
var (
	CPUTime  = ValueType{"cpu", Nanoseconds}
	WallTime = ValueType{"wall", Nanoseconds}
	Calls    = ValueType{"calls", Count}
	// AllocBytes is memory that was allocated, whether or not it was freed.
	AllocBytes = ValueType{"alloc", Bytes}
	// AwaitTime is time for which an async function was suspended.
	AwaitTime = ValueType{"await", Nanoseconds}
	// SampleCount says how many samples a row stands for. Without this column it is one.
	SampleCount = ValueType{"samples", Count}
)

// Source is one script. Two scripts with one URL and different text are two sources.
type Source struct {
	// URL is a path for a local file, and otherwise what the engine calls the script.
	URL string
	// Text is what ran, in UTF-8; empty if unknown.
	Text string
	// Packed stands in for Text, in a profile whose reader was asked to keep near-identical texts packed.
	Packed PackedText
	// LineOffset and ColumnOffset place Text inside a larger document. Positions
	// in functions and frames include them; ColumnOffset applies to the first line.
	LineOffset, ColumnOffset int32
	// MapURL is the source map that the script names.
	MapURL string
	// Package is the npm package or workspace that holds the file, if that was looked up.
	Package string
	// Ignored is set when a source map lists the file as third-party code.
	Ignored bool
	// Origin decides what an export shows of the script's names.
	Origin Origin
}

// PackedText is a text that takes little memory until it is asked for. Its value must be comparable.
type PackedText interface {
	// Unpack makes the text anew with each call.
	Unpack() string
}

// Content returns the script's text, packed or not.
func (s *Source) Content() string {
	if s.Packed != nil {
		return s.Packed.Unpack()
	}
	return s.Text
}

// HasText reports whether the script's text is known.
func (s *Source) HasText() bool { return s.Text != "" || s.Packed != nil }

// Mapping is an executable or a shared library.
type Mapping struct {
	Path    string
	BuildID string
}

// Function is identified by all of its fields, so two on one line stay apart.
type Function struct {
	Name   string
	Source SourceID
	// Mapping holds a native function.
	Mapping MappingID
	// Line and Column are where the function starts: for V8, its parameter list.
	Line, Column int32
	Kind         Kind
	// Internal marks engine machinery that JavaScript cannot name, such as a
	// bytecode handler or an inline-cache stub.
	Internal bool
}

// Frame is one position in one compilation of a function.
type Frame struct {
	// Address is a native frame's address as its ELF file numbers it.
	Address  uint64
	Function FunctionID
	// Line and Column are the position that was running.
	Line, Column int32
	// Bytecode is the offset that was running, if Flags has HasBytecode.
	Bytecode uint32
	// Realm tells the global objects of one thread apart; 0 is its main one.
	Realm    uint32
	Tier     Tier
	Category Category
	Flags    FrameFlags
}

// FrameFlags qualify a [Frame].
type FrameFlags uint8

const (
	// Inlined frames are compiled into the nearest caller that is not inlined.
	Inlined FrameFlags = 1 << iota
	// OSR frames run compiled code that was entered in mid-loop.
	OSR
	// HasBytecode says that Frame.Bytecode is known.
	HasBytecode
	// Awaiting frames are not on the machine's stack: they wait for the frame above them to settle a promise.
	Awaiting
	// Estimated frames are in optimized code that keeps no position for the sampled instruction. The compiled
	// function is certain; the position, and which inlined functions were running, are those of a place nearby.
	Estimated
)

// Stack is a frame and its callers. A parent always precedes its children.
type Stack struct {
	Frame  FrameID
	Parent StackID
}

// Thread is a thread under one name. One that was renamed, or that ran exec,
// has several rows with the same PID and TID.
type Thread struct {
	PID, TID int
	Name     string
	Process  string
	Engine   Engine
}

// Attr is a key and value on a sample. A key may repeat within a set.
type Attr struct {
	Key, Value string
}

// AttrTitle is the key under which a sample names each titled profile that saw it.
const AttrTitle = "title"

// Keys of the attributes that say which request a sample served.
const (
	// AttrRoute is a method and a route's template, such as "GET /orders/:id".
	AttrRoute    = "route"
	AttrTraceID  = "trace_id"
	AttrSpanID   = "span_id"
	AttrSpanName = "span_name"
)

// Attributes that reports know.
var (
	// Waiting marks a sample of a thread that was off the CPU.
	Waiting = Attr{"state", "waiting"}
	// Spliced marks a stack whose outer part was read after the sample was taken.
	Spliced = Attr{"stack", "spliced"}
)

// Samples holds one column for each field, all of one length. The samples of
// one thread are in time order. A value covers the time that leads up to its sample.
type Samples struct {
	Time   []time.Duration
	Thread []ThreadID
	Stack  []StackID
	Attrs  []AttrSetID
	// Values has one column for each of Meta.ValueTypes.
	Values [][]int64
}

// Len returns the number of rows.
func (s *Samples) Len() int { return len(s.Time) }

// Grow makes room for n more rows.
func (s *Samples) Grow(n int) {
	s.Time, s.Thread = bulk.Reserved(s.Time, n), bulk.Reserved(s.Thread, n)
	s.Stack, s.Attrs = bulk.Reserved(s.Stack, n), bulk.Reserved(s.Attrs, n)
	for i := range s.Values {
		s.Values[i] = bulk.Reserved(s.Values[i], n)
	}
}

// Marker is an event on a thread's timeline. Its kind says what the fields hold.
type Marker struct {
	Time, Duration time.Duration
	Name, Detail   string
	Count          int64
	Thread         ThreadID
	Stack          StackID
	Kind           MarkerKind
	Category       Category
}

// FunctionOf returns the innermost function of a stack.
func (p *Profile) FunctionOf(stack StackID) *Function {
	return &p.Functions[p.Frames[p.Stacks[stack].Frame].Function]
}

// AppendFrames appends a stack's frames to dst, innermost first.
func (p *Profile) AppendFrames(dst []FrameID, stack StackID) []FrameID {
	for ; stack != 0; stack = p.Stacks[stack].Parent {
		dst = append(dst, p.Stacks[stack].Frame)
	}
	return dst
}

// File returns a function's script or, for a native one, its binary.
func (p *Profile) File(f *Function) string {
	if f.Source != 0 {
		return p.Sources[f.Source].URL
	}
	return p.Mappings[f.Mapping].Path
}

// Lost returns how many samples were taken but never arrived.
func (p *Profile) Lost() (count int64) {
	for i := range p.Markers {
		if m := &p.Markers[i]; m.Kind == MarkerLost {
			count += m.Count
		}
	}
	return count
}

// Column returns the sample values of one type, or nil if the profile has none.
func (p *Profile) Column(t ValueType) []int64 {
	for i, have := range p.Meta.ValueTypes {
		if have == t {
			return p.Samples.Values[i]
		}
	}
	return nil
}
