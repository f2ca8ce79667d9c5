package site

import (
	"hash/maphash"
	"runtime"
	"sync"
	"weak"

	"github.com/jsprof/jsprof/internal/outside/objfile"
	"github.com/jsprof/jsprof/internal/sink"
	"github.com/jsprof/jsprof/profile"
)

// cached is an id that holds for one builder. It counts builders, so that it keeps none alive.
type cached[ID any] struct {
	id         ID
	generation uint32
}

// Describer is the slow stage.
type Describer struct {
	// Admit, if set, sees each sample first. It names the logged sites, and says whether to keep the sample.
	Admit func(event *Event, stack []*Site) bool

	rec        *sink.Recording
	builder    *profile.Builder
	generation uint32
	// texts lets the processes and workers that load one script share its text and lines.
	texts sync.Map // hash to weak.Pointer[indexedText]
	seed  maphash.Seed
	// unfinished are the threads that are in a pause or a turn of their event loop.
	unfinished map[*Thread]bool
}

// NewDescriber returns a describer that adds to rec.
func NewDescriber(rec *sink.Recording) *Describer {
	return &Describer{rec: rec, seed: maphash.MakeSeed(), unfinished: map[*Thread]bool{}}
}

// Add adds a batch's events to the recording.
func (d *Describer) Add(batch *Batch) {
	d.followBuilder()
	for _, note := range batch.Notes {
		d.builder.Note(note)
	}
	start := 0
	for i := range batch.events {
		event := &batch.events[i]
		stack := batch.stacks[start:event.stackEnd]
		start = event.stackEnd
		switch {
		case event.Marker != nil:
			marker := *event.Marker
			marker.Time = event.Time
			d.addMarker(marker, event.Identity, stack)
		case event.Exited:
			d.finish(event.Thread)
		case d.Admit == nil || d.Admit(event, stack):
			d.addSample(event, stack)
		}
	}
}

func (d *Describer) followBuilder() {
	if b := d.rec.Builder(); b != d.builder {
		d.builder = b
		d.generation++
	}
}

func (d *Describer) addMarker(marker profile.Marker, thread *profile.Thread, stack []*Site) {
	if thread != nil {
		marker.Thread = d.builder.Thread(*thread)
	}
	for i := len(stack) - 1; i >= 0; i-- {
		marker.Stack = d.push(marker.Stack, stack[i])
	}
	d.builder.AddMarker(marker)
}

// Name gives a logged site its frames in the present builder, outermost first.
func (d *Describer) Name(s *Site, frames []profile.FrameID) {
	s.ids = cached[[]profile.FrameID]{frames[:len(frames):len(frames)], d.generation}
}

func (d *Describer) push(stack profile.StackID, s *Site) profile.StackID {
	if s.ids.generation != d.generation {
		s.ids.generation, s.ids.id = d.generation, nil
		for i := range s.Frames {
			s.ids.id = append(s.ids.id, d.frame(&s.Frames[i]))
		}
	}
	for _, frame := range s.ids.id {
		stack = d.builder.Stack(stack, frame)
	}
	return stack
}

func (d *Describer) frame(f *Frame) profile.FrameID {
	row := profile.Frame{
		Function: d.function(f.Function), Category: f.Function.Category,
		Address: f.Address, Bytecode: f.Bytecode, Realm: f.Realm, Tier: f.Tier, Flags: f.Flags,
	}
	row.Line, row.Column = f.Function.Script.position(f.Offset)
	return d.builder.Frame(row)
}

func (d *Describer) function(f *Function) profile.FunctionID {
	if f.id.generation == d.generation {
		return f.id.id
	}
	row := profile.Function{Name: f.Name, Kind: f.Kind, Internal: f.Internal}
	if f.Mangled {
		row.Name = objfile.Demangle(f.Name)
	}
	if f.Binary != nil {
		row.Mapping = d.builder.Mapping(*f.Binary)
	}
	if f.Script != nil {
		row.Source = d.source(f.Script)
		row.Line, row.Column = f.Script.position(f.Start)
	}
	f.id = cached[profile.FunctionID]{d.builder.Function(row), d.generation}
	return f.id.id
}

func (d *Describer) source(s *Script) profile.SourceID {
	if s.id.generation != d.generation {
		source := s.Source
		if s.lines == nil && s.Text.Bytes != nil {
			s.lines, s.Text = d.index(s.Text), Text{}
		}
		if s.lines != nil {
			source.Text = s.lines.text
		}
		s.id = cached[profile.SourceID]{d.rec.AddSource(source, s.Files), d.generation}
	}
	return s.id.id
}

func (d *Describer) index(text Text) *indexedText {
	key := maphash.Bytes(d.seed, text.Bytes)
	if known, ok := d.texts.Load(key); ok {
		if index := known.(weak.Pointer[indexedText]).Value(); index != nil {
			return index
		}
	}
	index := indexLines(text)
	pointer := weak.Make(index)
	d.texts.Store(key, pointer)
	runtime.AddCleanup(index, func(key uint64) { d.texts.CompareAndDelete(key, pointer) }, key)
	return index
}

// position is unknown for a script whose text could not be read.
func (s *Script) position(offset int32) (line, column int32) {
	if s == nil || s.lines == nil || offset < 0 {
		return 0, 0
	}
	line, column = s.lines.Position(offset)
	if line == 1 {
		column += s.Source.ColumnOffset
	}
	return max(line+s.Source.LineOffset, 0), max(column, 0)
}
