// Package safari reads the timeline recordings that Safari's Web Inspector exports.
package safari

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/jsprof/jsprof/format/internal/interchange"
	"github.com/jsprof/jsprof/internal/text/jsonscan"
	"github.com/jsprof/jsprof/profile"
)

// JSONPaths lists the members that only this format has.
func JSONPaths() []string {
	return []string{"recording.displayName", "recording.records", "recording.sampleStackTraces", "recording.sampleDurations", "recording.samples", "recording.discontinuities"}
}

// Read reads a recording's JavaScript samples, and its script and layout records as markers.
func Read(r io.Reader) (*profile.Profile, error) {
	b := profile.NewBuilder(profile.Meta{Sampler: "safari", Period: time.Millisecond, ValueTypes: []profile.ValueType{profile.WallTime}})
	rec := recording{s: jsonscan.New(r), b: b, scripts: interchange.NewScripts(b)}
	rec.page = b.Thread(profile.Thread{Name: "main", Engine: profile.JavaScriptCore})
	for key := range rec.s.Members() {
		if string(key) == "recording" {
			rec.read()
		}
	}
	leftover, err := rec.s.Finish()
	if err != nil {
		return nil, err
	}
	b.Notes = leftover
	b.Samples.SortByTime()
	interchange.Rebase(b.Profile, rec.start)
	b.Meta.Duration = max(b.Meta.Duration, rec.end-rec.start)
	return b.Profile, b.Validate()
}

type recording struct {
	s          *jsonscan.Scanner
	b          *profile.Builder
	scripts    *interchange.Scripts
	page       profile.ThreadID
	start, end time.Duration
	memo       jsonscan.Memo[profile.FrameID]
	frames     []profile.FrameID
}

// target holds the samples of the page or of one worker.
type target struct {
	samples   []profile.Sample
	durations []int64
}

func (r *recording) time() time.Duration { return time.Duration(r.s.Scaled(jsonscan.Seconds)) }

func (r *recording) read() {
	var page target
	for key := range r.s.Members() {
		switch string(key) {
		case "startTime":
			r.start = r.time()
		case "endTime":
			r.end = r.time()
		case "records":
			for range r.s.Elements() {
				r.readRecord()
			}
		case "markers":
			r.readMarkers(profile.MarkerEvent)
		case "discontinuities":
			r.readMarkers(profile.MarkerPause)
		case "sampleStackTraces":
			page.samples = r.readSamples()
		case "sampleDurations":
			page.durations = r.s.Column(jsonscan.Seconds)
		case "samples": // newer versions have the samples of each target
			for i := range r.s.Elements() {
				r.readTarget(i)
			}
		}
	}
	r.add(&page, r.page)
}

func (r *recording) readTarget(index int) {
	var t target
	thread := r.page
	for key := range r.s.Members() {
		switch string(key) {
		case "stackTraces":
			t.samples = r.readSamples()
		case "durations":
			t.durations = r.s.Column(jsonscan.Seconds)
		}
	}
	if index > 0 {
		thread = r.b.Thread(profile.Thread{TID: index, Name: fmt.Sprint("worker ", index), Engine: profile.JavaScriptCore})
	}
	r.add(&t, thread)
}

func (r *recording) add(t *target, thread profile.ThreadID) {
	if t.durations != nil && len(t.durations) != len(t.samples) {
		r.s.Fail("%d samples have %d durations", len(t.samples), len(t.durations))
		return
	}
	r.b.Samples.Grow(len(t.samples))
	for i, sample := range t.samples {
		weight := int64(r.b.Meta.Period)
		if t.durations != nil {
			weight = max(0, t.durations[i])
		}
		sample.Thread = thread
		r.b.AddSample(sample, weight)
	}
}

func (r *recording) readSamples() (samples []profile.Sample) {
	for range r.s.Elements() {
		var sample profile.Sample
		for key := range r.s.Members() {
			switch string(key) {
			case "timestamp":
				sample.Time = r.time()
			case "stackFrames":
				sample.Stack = r.readStack()
			}
		}
		samples = append(samples, sample)
	}
	return samples
}

func (r *recording) readStack() (stack profile.StackID) {
	r.frames = r.frames[:0]
	for range r.s.Elements() {
		r.frames = append(r.frames, r.memo.Read(r.s, r.readFrame))
	}
	for _, frame := range slices.Backward(r.frames) {
		stack = r.b.Stack(stack, frame)
	}
	return stack
}

func (r *recording) readFrame() profile.FrameID {
	s := r.s
	var function profile.Function
	var frame profile.Frame
	var id, url string
	for key := range s.Members() {
		switch string(key) {
		case "name":
			function.Name = s.Text()
		case "sourceID":
			id = s.Text()
		case "url":
			url = s.Text()
		case "expressionLocation":
			for key := range s.Members() {
				readPosition(s, key, &frame.Line, &frame.Column)
			}
		default:
			readPosition(s, key, &function.Line, &function.Column)
		}
	}
	// A host function has -1 for its script and position, and a built-in one has no URL.
	if function.Kind = profile.KindHost; function.Line > 0 || url != "" {
		function.Kind, function.Source = profile.KindJS, r.scripts.Source(id, profile.Source{URL: url})
	}
	function.Name = cmp.Or(function.Name, profile.NameAnonymous)
	frame.Function, frame.Category = r.b.Function(function), function.Kind.Category()
	return r.b.Frame(frame)
}

func readPosition(s *jsonscan.Scanner, key []byte, line, column *int32) {
	switch string(key) {
	case "line":
		*line = interchange.Position(s.Int())
	case "column":
		*column = interchange.Position(s.Int())
	}
}

func (r *recording) readRecord() {
	s := r.s
	m := profile.Marker{Thread: r.page}
	var end time.Duration
	for key := range s.Members() {
		switch string(key) {
		case "type":
			if kind := string(s.Bytes()); kind == "timeline-record-type-script" {
				m.Category = profile.CategoryJS
			} else if kind == "timeline-record-type-layout" {
				m.Category = profile.CategoryCSS
			}
		case "eventType":
			m.Name = s.Text()
		case "startTime":
			m.Time = r.time()
		case "endTime":
			end = r.time()
		case "details":
			if s.Peek() == '"' {
				m.Detail = s.Text()
			}
		}
	}
	if m.Category == profile.CategoryOther {
		return
	}
	if m.Duration = max(0, end-m.Time); m.Name == "garbage-collected" {
		m.Kind, m.Category = profile.MarkerGC, profile.CategoryGC
	}
	r.b.AddMarker(m)
}

// readMarkers reads instants such as the load event, or the spans in which recording was stopped.
func (r *recording) readMarkers(kind profile.MarkerKind) {
	for range r.s.Elements() {
		m := profile.Marker{Thread: r.page, Kind: kind}
		var end time.Duration
		for key := range r.s.Members() {
			switch string(key) {
			case "type":
				m.Name = r.s.Text()
			case "time", "startTime":
				m.Time = r.time()
			case "endTime":
				end = r.time()
			}
		}
		m.Duration = max(0, end-m.Time)
		r.b.AddMarker(m)
	}
}
