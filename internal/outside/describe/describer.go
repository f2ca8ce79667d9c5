// Package describe is the slow stage of the outside sampler. Once for each site it finds lines,
// demangles names and adds rows to a recording. It also derives markers for pauses and stalls.
package describe

import (
	"hash/maphash"
	"runtime"
	"sync"
	"weak"

	"github.com/jsprof/jsprof/internal/outside/objfile"
	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/sink"
	"github.com/jsprof/jsprof/internal/text/jstext"
	"github.com/jsprof/jsprof/profile"
)

// Describer is the slow stage.
type Describer struct {
	// Admit, if set, sees each sample first. It names the logged sites, and says whether to keep the sample.
	Admit func(event *site.Event, stack []*site.Site) bool

	rec        *sink.Recording
	builder    *profile.Builder
	generation uint32
	// texts lets the processes and workers that load one script share its text and lines.
	texts   sync.Map // hash to weak.Pointer[site.IndexedText]
	seed    maphash.Seed
	threads map[uint64]*timeline
	// values is a sample's row of them.
	values []int64
}

// New returns a describer that adds to rec.
func New(rec *sink.Recording) *Describer {
	return &Describer{rec: rec, seed: maphash.MakeSeed(), threads: map[uint64]*timeline{}}
}

// Add adds a batch's events to the recording.
func (d *Describer) Add(batch *site.Batch) {
	d.followBuilder()
	for _, note := range batch.Notes {
		d.builder.Note(note)
	}
	d.announce(batch)
	for event, stack := range batch.Events() {
		switch {
		case event.Marker != nil && event.Turn != 0:
			d.addStall(event)
		case event.Marker != nil:
			marker := *event.Marker
			marker.Time = event.Time
			d.addMarker(marker, event.Identity, stack)
		case event.Exited:
			d.finish(event.Thread, true)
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

func (d *Describer) addMarker(marker profile.Marker, thread *profile.Thread, stack []*site.Site) {
	if thread != nil {
		marker.Thread = d.builder.Thread(*thread)
	}
	for i := len(stack) - 1; i >= 0; i-- {
		marker.Stack = d.push(marker.Stack, stack[i])
	}
	d.builder.AddMarker(marker)
}

// Name gives a logged site its frames in the present builder, outermost first.
func (d *Describer) Name(s *site.Site, frames []profile.FrameID) {
	s.Rows = site.Row[[]profile.FrameID]{ID: frames[:len(frames):len(frames)], Builder: d.generation}
}

func (d *Describer) push(stack profile.StackID, s *site.Site) profile.StackID {
	if s.Rows.Builder != d.generation {
		s.Rows.Builder, s.Rows.ID = d.generation, nil
		for i := range s.Frames {
			s.Rows.ID = append(s.Rows.ID, d.frame(&s.Frames[i]))
		}
	}
	for _, frame := range s.Rows.ID {
		stack = d.builder.Stack(stack, frame)
	}
	return stack
}

func (d *Describer) frame(f *site.Frame) profile.FrameID {
	row := profile.Frame{
		Function: d.function(f.Function), Category: f.Function.Category,
		Address: f.Address, Bytecode: f.Bytecode, Realm: f.Realm, Tier: f.Tier, Flags: f.Flags,
	}
	row.Line, row.Column = position(f.Function.Script, d.offsetOf(f))
	return d.builder.Frame(row)
}

func (d *Describer) function(f *site.Function) profile.FunctionID {
	if f.Row.Builder == d.generation {
		return f.Row.ID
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
		row.Line, row.Column = position(f.Script, f.Start)
	}
	f.Row = site.Row[profile.FunctionID]{ID: d.builder.Function(row), Builder: d.generation}
	return f.Row.ID
}

func (d *Describer) source(s *site.Script) profile.SourceID {
	if s.Row.Builder != d.generation {
		source := s.Source
		source.Text = d.textOf(s)
		if s.MakeMap != nil {
			source.MapURL = s.MakeMap()
		}
		s.Row = site.Row[profile.SourceID]{ID: d.rec.AddSource(source, s.Files), Builder: d.generation}
	}
	return s.Row.ID
}

func (d *Describer) textOf(s *site.Script) string {
	if s.Indexed == nil && s.Text.Bytes != nil {
		s.Indexed, s.Text = d.index(s.Text), site.Text{}
	}
	if s.Indexed == nil {
		return s.Source.Text
	}
	return s.Indexed.Text
}

func (d *Describer) index(text site.Text) *site.IndexedText {
	key := maphash.Bytes(d.seed, text.Bytes)
	if known, ok := d.texts.Load(key); ok {
		if index := known.(weak.Pointer[site.IndexedText]).Value(); index != nil {
			return index
		}
	}
	index := indexLines(text)
	pointer := weak.Make(index)
	d.texts.Store(key, pointer)
	runtime.AddCleanup(index, func(key uint64) { d.texts.CompareAndDelete(key, pointer) }, key)
	return index
}

func indexLines(t site.Text) *site.IndexedText {
	text := t.String()
	return &site.IndexedText{Lines: jstext.IndexLines(text), Text: text}
}

// position is unknown for a script whose text could not be read.
func position(s *site.Script, offset int32) (line, column int32) {
	if s == nil || s.Indexed == nil || offset < 0 {
		return 0, 0
	}
	line, column = s.Indexed.Position(offset)
	if line == 1 {
		column += s.Source.ColumnOffset
	}
	return max(line+s.Source.LineOffset, 0), max(column, 0)
}
