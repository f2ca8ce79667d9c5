// Package chrometrace reads and writes the Trace Event Format: the traces of
// Chrome and its DevTools, Node.js, Hermes and many build tools.
package chrometrace

import (
	"io"
	"time"

	"github.com/jsprof/jsprof/format/internal/interchange"
	"github.com/jsprof/jsprof/format/internal/v8cpu"
	"github.com/jsprof/jsprof/internal/text/jsonscan"
	"github.com/jsprof/jsprof/profile"
)

// JSONPaths lists the members that only this format has.
func JSONPaths() []string {
	return []string{"traceEvents", "stackFrames", "samples[].sf", "[].ph", "[].pid", "[].args"}
}

// Read reads a trace. Its weights are those of its CPU profiles if it has any,
// else of its samples, else the self times of its duration events. In the first
// two cases the events of the sampled threads become markers.
func Read(r io.Reader) (*profile.Profile, error) { return read(r, false) }

// ReadTotals is [Read] with one row for each stack of a CPU profile in place of one for each sample.
func ReadTotals(r io.Reader) (*profile.Profile, error) { return read(r, true) }

func read(r io.Reader, totals bool) (*profile.Profile, error) {
	t := newTrace(jsonscan.New(r))
	if t.s.Peek() == '[' {
		t.s.OpenEnded(t.eventLoop())
	} else {
		t.readObject()
	}
	leftover, err := t.s.Finish()
	if err != nil {
		return nil, err
	}
	t.b.Notes = leftover
	build := t.addDurations
	switch {
	case t.hasProfileSamples():
		build, t.totals = t.addProfiles, totals
	case len(t.samples) > 0:
		build = t.addSamples
	}
	origin, err := build()
	if err != nil {
		return nil, err
	}
	interchange.Rebase(t.b.Profile, time.Duration(origin))
	if interchange.SetStart(&t.b.Meta, origin); t.b.Meta.Start.IsZero() {
		t.b.Meta.Start = t.date
	}
	t.attachSourceMaps()
	t.own.Restore(t.b)
	t.b.Meta.Duration = max(t.b.Meta.Duration, t.sampled)
	t.b.Meta.Untimed = t.b.Meta.Untimed || t.totals
	return t.b.Profile, t.b.Validate()
}

type trace struct {
	*eventReader
	s *jsonscan.Scanner
	b *profile.Builder

	divider jsonscan.Divider[*eventReader]
	// userNames are those that the program chose.
	userNames map[nameID]bool
	threads   []*thread
	last      *thread
	byID      map[threadKey]*thread
	// processes holds the names of processes.
	processes map[int]string
	// maps holds the text of source maps, by the URLs of their scripts.
	maps map[string][]byte
	date time.Time
	own  *interchange.Extension

	// A chunk says which process it is of only after its frames, so they are read into a builder of their own.
	chunkTables *profile.Builder
	chunks      []chunk
	// totals is set if their samples are added up, which loses the time that they span: sampled.
	totals  bool
	sampled time.Duration

	samples     []stackSample
	stackFrames []stackFrame
}

type nameID uint32

type threadKey struct{ pid, tid int }

type thread struct {
	threadKey
	name   string
	engine profile.Engine
	events []event
	// own holds the markers of jsprof's exports.
	own []v8cpu.Marker
}

// event has its times in nanoseconds.
type event struct {
	start, end int64
	name       nameID
	place      placeID
	// id is a hash of what ties the start of an asynchronous event to its end.
	id    uint32
	phase byte
}

func newTrace(s *jsonscan.Scanner) *trace {
	return &trace{
		eventReader: newEventReader(),
		s:           s,
		b:           profile.NewBuilder(profile.Meta{Sampler: "chrome-trace", ValueTypes: []profile.ValueType{profile.WallTime}}),
		divider:     jsonscan.Divider[*eventReader]{New: newEventReader, Read: (*eventReader).readEvent},
		userNames:   map[nameID]bool{},
		byID:        map[threadKey]*thread{}, processes: map[int]string{}, maps: map[string][]byte{},
		chunkTables: profile.NewBuilder(profile.Meta{}),
	}
}

func (t *trace) readObject() {
	s := t.s
	for key := range s.Members() {
		switch string(key) {
		case "traceEvents":
			next := t.eventLoop()
			for range s.Elements() {
				next()
			}
		case "samples":
			t.readSamples()
		case "stackFrames":
			t.readStackFrames()
		case "metadata":
			t.readMetadata()
		case interchange.ExtensionKey:
			t.own = interchange.ReadExtension(s)
		}
	}
}

func (t *trace) readMetadata() {
	if t.s.Peek() != '{' {
		return
	}
	for key := range t.s.Members() {
		if string(key) == "startTime" && t.s.Peek() == '"' {
			t.date, _ = time.Parse(time.RFC3339, t.s.Text()) // stays zero if it is no date
		} else if string(key) == "sourceMaps" && t.s.Peek() == '[' {
			t.readSourceMaps()
		}
	}
}

func (t *trace) thread(key threadKey) *thread {
	if t.last == nil || t.last.threadKey != key {
		if t.last = t.byID[key]; t.last == nil {
			t.last = &thread{threadKey: key}
			t.byID[key], t.threads = t.last, append(t.threads, t.last)
		}
	}
	return t.last
}

func (t *trace) describe(th *thread) profile.Thread {
	return profile.Thread{PID: th.pid, TID: th.tid, Name: th.name, Process: t.processes[th.pid], Engine: th.engine}
}
