// Package perfscript reads the text that `perf script` and simpleperf print.
package perfscript

import (
	"bytes"
	"errors"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/jsprof/jsprof/format/internal/lines"
	"github.com/jsprof/jsprof/internal/jitlog/codelog"
	"github.com/jsprof/jsprof/profile"
)

// sideBandPrefix starts the events that are not samples, which options such as --show-task-events print.
const sideBandPrefix = "PERF_RECORD_"

// Detect reports whether head has a sample's header that is followed by a frame.
func Detect(head []byte) bool {
	inSample := false
	for line := range lines.Of(head) {
		if len(line) == 0 || line[0] == '#' {
			continue
		}
		if _, ok := parseFrame(line); ok && inSample && isBlank(line[0]) {
			return true
		}
		var h header
		if h, inSample = parseHeader(line); inSample {
			if f, ok := parseFrame(h.rest); ok && len(f.module) > 0 {
				return true
			}
		}
	}
	return false
}

// Read reads samples. If all are of one event, each weighs its period; otherwise each counts once.
func Read(r io.Reader) (*profile.Profile, error) {
	rd := reader{
		Builder: profile.NewBuilder(profile.Meta{Sampler: "perf-script", Untimed: true, ValueTypes: []profile.ValueType{profile.SampleCount}}),
		frames:  map[string]profile.FrameID{}, threads: map[threadKey]profile.ThreadID{}, events: map[string]profile.AttrSetID{},
	}
	if err := lines.Each(r, rd.readLine); err != nil {
		return nil, err
	}
	rd.endSample()
	if rd.Samples.Len() == 0 {
		return nil, errors.New("it holds no sample")
	}
	rd.Notes = rd.skipped.Notes("part of a sample")
	rd.setWeights()
	rd.setTimes()
	return rd.Profile, rd.Validate()
}

type reader struct {
	*profile.Builder
	frames  map[string]profile.FrameID
	threads map[threadKey]profile.ThreadID
	events  map[string]profile.AttrSetID
	skipped lines.Skipped

	inSample bool
	sample   profile.Sample
	period   int64
	// stack is innermost first. ownFrame is the one on the header's line, if any.
	stack    []profile.FrameID
	ownFrame profile.FrameID
}

type threadKey struct {
	pid, tid int
	name     string
}

func (rd *reader) readLine(line []byte) error {
	if len(line) == 0 || line[0] == '#' {
		return nil
	}
	indented := isBlank(line[0])
	if indented && rd.inSample {
		if frame, ok := rd.frames[string(line)]; ok {
			rd.stack = append(rd.stack, frame)
			return nil
		}
	}
	// Without call stacks the headers are indented too, and a command such as "dd" looks like an address.
	if h, ok := parseHeader(line); ok && (!indented || h.timed && line[0] != '\t') {
		rd.startSample(h)
	} else if frame := rd.frame(line); frame != 0 && rd.inSample {
		rd.stack = append(rd.stack, frame)
	} else if !indented || !rd.inSample {
		// Other indented lines are source lines and such, which belong to the frame above.
		rd.skipped.Add(line)
	}
	return nil
}

func (rd *reader) startSample(h header) {
	rd.endSample()
	if bytes.HasPrefix(h.event, []byte(sideBandPrefix)) {
		// These end in "lost N".
		_, last := lastWord(h.rest)
		if count, ok := number(last); ok && count > 0 && bytes.HasPrefix(h.event, []byte(sideBandPrefix+"LOST")) {
			rd.AddMarker(profile.Marker{Kind: profile.MarkerLost, Time: h.time, Count: count})
		}
		return
	}
	thread, ok := rd.threads[threadKey{h.pid, h.tid, string(h.command)}]
	if !ok {
		name := string(h.command)
		thread = rd.Thread(profile.Thread{PID: h.pid, TID: h.tid, Name: name})
		rd.threads[threadKey{h.pid, h.tid, name}] = thread
	}
	event, ok := rd.events[string(h.event)]
	if !ok {
		event = rd.AttrSet(profile.Attr{Key: "event", Value: string(h.event)})
		rd.events[string(h.event)] = event
	}
	rd.Meta.Untimed = rd.Meta.Untimed && !h.timed
	rd.inSample, rd.sample, rd.period = true, profile.Sample{Time: h.time, Thread: thread, Attrs: event}, h.period
	rd.ownFrame = rd.frame(h.rest)
}

func (rd *reader) endSample() {
	if !rd.inSample {
		return
	}
	if len(rd.stack) == 0 {
		if rd.ownFrame == 0 {
			rd.ownFrame = rd.Label(profile.NameUnknown, profile.CategoryOther)
		}
		rd.stack = append(rd.stack, rd.ownFrame)
	}
	for _, frame := range slices.Backward(rd.stack) {
		rd.sample.Stack = rd.Stack(rd.sample.Stack, frame)
	}
	rd.AddSample(rd.sample, rd.period)
	rd.inSample, rd.stack = false, rd.stack[:0]
}

// frame returns the frame that a line describes, or 0.
func (rd *reader) frame(line []byte) profile.FrameID {
	if len(line) == 0 {
		return 0
	}
	id, ok := rd.frames[string(line)]
	if !ok {
		if parsed, ok := parseFrame(line); ok {
			id = rd.Frame(rd.describe(parsed))
			rd.frames[string(line)] = id
		}
	}
	return id
}

func (rd *reader) describe(line frameLine) profile.Frame {
	const unknown, kernelSpace = "[unknown]", 0xffff << 48
	symbol, module := string(line.symbol), string(line.module)
	if frame, ok := codelog.PerfMapFrame(rd.Builder, symbol); ok {
		return frame
	}
	frame := profile.Frame{Address: line.address}
	f := profile.Function{Name: symbol, Kind: profile.KindNative}
	switch base := path.Base(module); {
	case module == "inlined":
		module, frame.Flags = "", profile.Inlined
	case module == unknown:
		module = ""
	case strings.HasPrefix(base, "[kernel"), strings.HasPrefix(base, "vmlinux"), line.address >= kernelSpace:
		f.Kind = profile.KindKernel
	}
	if symbol == "" || symbol == unknown {
		if module == "" {
			return rd.Frames[rd.Label(profile.NameUnknown, profile.CategoryOther)]
		}
		f.Name = "[" + strings.Trim(path.Base(module), "[]") + "]"
	}
	f.Mapping = rd.Mapping(profile.Mapping{Path: module})
	frame.Function, frame.Category = rd.Function(f), f.Kind.Category()
	return frame
}

func (rd *reader) setWeights() {
	periods := rd.Samples.Values[0]
	if len(rd.events) > 1 {
		rd.Note("The file mixes several events, so each sample counts once, whatever its period.")
	} else {
		clear(rd.Samples.Attrs)
	}
	if len(rd.events) > 1 || slices.Min(periods) <= 0 {
		rd.Samples.Values[0] = slices.Repeat([]int64{1}, len(periods))
		return
	}
	for event := range rd.events {
		switch {
		case strings.HasPrefix(event, "cpu-clock"), strings.HasPrefix(event, "task-clock"):
			rd.Meta.ValueTypes[0], rd.Meta.Period = profile.CPUTime, time.Duration(periods[0])
		case event == "":
			rd.Meta.ValueTypes[0].Name = "events"
		default:
			rd.Meta.ValueTypes[0].Name = event
		}
	}
}

// setTimes counts from the first sample, since perf counts from boot.
func (rd *reader) setTimes() {
	s := &rd.Samples
	s.SortByTime()
	start := s.Time[0] - rd.Meta.Period
	for i := range s.Time {
		s.Time[i] -= start
	}
	rd.Meta.Duration = s.Time[s.Len()-1]
	for i := range rd.Markers {
		rd.Markers[i].Time = min(max(0, rd.Markers[i].Time-start), rd.Meta.Duration)
	}
}
