package host

import (
	"fmt"
	"time"

	"github.com/jsprof/jsprof/profile"
)

// maxLogRows bounds the samples, markers and stacks of a profile that nobody drains
// or stops, at about 200 MB.
const maxLogRows = 1 << 22

// log is what a session has gathered, with no frame resolved yet.
type log struct {
	// rows has the stacks, threads and events, with times since the epoch. Its frame ids index frames.
	rows     *profile.Builder
	frames   []rawFrame
	frameIDs map[rawFrame]profile.FrameID
	threads  map[int]*loggedThread
	engines  map[profile.Engine]Engine
	lost     int64
}

type loggedThread struct {
	id profile.ThreadID
	// path has the previous stack and its ancestors, outermost first. The next stack
	// shares most of them.
	path []profile.StackID
}

func newLog() *log {
	return &log{
		rows:     profile.NewBuilder(profile.Meta{ValueTypes: Sample.ValueTypes()}),
		frames:   make([]rawFrame, 1),
		frameIDs: map[rawFrame]profile.FrameID{},
		threads:  map[int]*loggedThread{},
		engines:  map[profile.Engine]Engine{},
	}
}

func (l *log) full() bool {
	return l.rows.Samples.Len()+len(l.rows.Markers)+len(l.rows.Stacks) >= maxLogRows
}

func (l *log) addSample(r *Runtime, stack []rawFrame, at, weight time.Duration) {
	if l.full() {
		l.lost++
		return
	}
	sample := profile.Sample{Time: at, Attrs: l.rows.AttrSet(r.titles...)}
	sample.Thread, sample.Stack = l.intern(r, stack)
	l.rows.AddSample(sample, int64(weight))
}

// addMarker takes a nil runtime for a marker that belongs to no thread.
func (l *log) addMarker(r *Runtime, stack []rawFrame, marker profile.Marker) {
	if l.full() {
		return
	}
	if r != nil {
		marker.Thread, marker.Stack = l.intern(r, stack)
	}
	l.rows.AddMarker(marker)
}

func (l *log) intern(r *Runtime, stack []rawFrame) (profile.ThreadID, profile.StackID) {
	thread := l.threads[r.thread.TID]
	if thread == nil {
		thread = &loggedThread{id: l.rows.Thread(r.thread)}
		l.threads[r.thread.TID], l.engines[r.thread.Engine] = thread, r.engine
	}
	var id profile.StackID
	for i, frame := range stack {
		if i == len(thread.path) || l.frames[l.rows.Stacks[thread.path[i]].Frame] != frame {
			thread.path = append(thread.path[:i], l.rows.Stack(id, l.frameID(frame)))
		}
		id = thread.path[i]
	}
	return thread.id, id
}

func (l *log) frameID(frame rawFrame) profile.FrameID {
	id, ok := l.frameIDs[frame]
	if !ok {
		id = profile.FrameID(len(l.frames))
		l.frames, l.frameIDs[frame] = append(l.frames, frame), id
	}
	return id
}

// resolvers keeps each engine's resolver, and so its cache, from one drain to the next.
type resolvers map[profile.Engine]func(Frame) Location

// resolve names the frames and adds all rows to out. Times count from zero, itself a
// time since the epoch.
func (l *log) resolve(out Sink, zero time.Duration, known resolvers) {
	b, rows := out.Builder, l.rows
	frames := l.resolveFrames(out, known)
	stacks := make([]profile.StackID, len(rows.Stacks))
	for i, stack := range rows.Stacks[1:] {
		stacks[i+1] = b.Stack(stacks[stack.Parent], frames[stack.Frame])
	}
	threads := make([]profile.ThreadID, len(rows.Threads))
	for i, thread := range rows.Threads {
		threads[i] = b.Thread(thread)
	}
	s := &rows.Samples
	for i, at := range s.Time {
		attrs := b.AttrSet(rows.AttrSets[s.Attrs[i]]...)
		b.AddSample(profile.Sample{Time: at - zero, Thread: threads[s.Thread[i]], Stack: stacks[s.Stack[i]], Attrs: attrs}, s.Values[0][i])
	}
	for _, marker := range rows.Markers {
		if marker.Time -= zero; marker.Time < 0 {
			marker.Time, marker.Duration = 0, max(0, marker.Duration+marker.Time)
		}
		marker.Thread, marker.Stack = threads[marker.Thread], stacks[marker.Stack]
		b.AddMarker(marker)
	}
	if l.full() {
		b.AddMarker(profile.Marker{Kind: profile.MarkerLost, Time: b.Meta.Duration, Count: l.lost})
		b.Note(fmt.Sprintf("The profile filled its %d rows of memory, and later samples and markers were lost. Drain a long profile as it runs.", maxLogRows))
	}
}

func (l *log) resolveFrames(out Sink, known resolvers) []profile.FrameID {
	for name, engine := range l.engines {
		if known[name] == nil {
			known[name] = engine.NewResolver()
		}
	}
	b := out.Builder
	sources := map[*profile.Source]profile.SourceID{nil: 0}
	frames := make([]profile.FrameID, len(l.frames))
	for i, raw := range l.frames[1:] {
		var at Location
		if raw.engine == "" {
			at = raw.label.location()
		} else {
			at = known[raw.engine](Frame{Code: raw.code, Position: raw.position})
		}
		f := at.Function
		if _, ok := sources[f.Source]; !ok {
			sources[f.Source] = out.AddSource(*f.Source)
		}
		at.Frame.Function = b.Function(profile.Function{Name: f.Name, Source: sources[f.Source], Line: f.Line, Column: f.Column, Kind: f.Kind})
		frames[i+1] = b.Frame(at.Frame)
	}
	return frames
}

func (l Label) location() Location {
	kind := profile.KindLabel
	if l.Name == profile.NameUnknown {
		kind = profile.KindUnknown
	}
	return Location{&Function{Name: l.Name, Kind: kind}, profile.Frame{Line: l.Line, Category: l.Category}}
}
