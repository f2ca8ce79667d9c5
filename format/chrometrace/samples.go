package chrometrace

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/jsprof/jsprof/format/internal/interchange"
	"github.com/jsprof/jsprof/internal/text/jsonscan"
	"github.com/jsprof/jsprof/profile"
)

// stackSample is an element of the top-level samples, as Hermes writes them.
type stackSample struct {
	thread *thread
	time   int64
	weight float64
	frame  nameID
}

// stackFrame names itself and its parent by ids, which are kept with the names of events.
type stackFrame struct {
	id, parent     nameID
	name, category string
	// start is where the function starts, and line and column are the position that ran.
	startLine, startColumn, line, column int32
	// A build without debugging data has the function's address in its bytecode, and an offset from that.
	address, offset int32
	hasAddress      bool
}

func (t *trace) readSamples() {
	s := t.s
	for range s.Elements() {
		sample := stackSample{weight: 1}
		var key threadKey
		for member := range s.Members() {
			switch string(member) {
			case "pid":
				key.pid, _ = interchange.ReadID(s)
			case "tid":
				key.tid, _ = interchange.ReadID(s)
			case "ts":
				sample.time = s.Scaled(jsonscan.Microseconds)
			case "weight":
				sample.weight = max(0, s.Float())
			case "sf":
				sample.frame = t.nameID(s.Bytes())
			}
		}
		sample.thread = t.thread(key)
		t.samples = append(t.samples, sample)
	}
}

func (t *trace) readStackFrames() {
	s := t.s
	for id := range s.Members() {
		f := stackFrame{id: t.nameID(id)}
		for key := range s.Members() {
			switch string(key) {
			case "name":
				f.name = s.Text()
			case "category":
				f.category = s.Text()
			case "parent":
				f.parent = t.nameID(s.Bytes())
			case "line":
				f.line = readPosition(s)
			case "column":
				f.column = readPosition(s)
			case "funcLine":
				f.startLine = readPosition(s)
			case "funcColumn":
				f.startColumn = readPosition(s)
			case "funcVirtAddr":
				f.address, f.hasAddress = readPosition(s), true
			case "offset":
				f.offset = readPosition(s)
			}
		}
		t.stackFrames = append(t.stackFrames, f)
	}
}

// stackFrameID reads Hermes's "name(url:line:column)", whose position is the one that ran.
func (t *trace) stackFrameID(f *stackFrame, scripts *interchange.Scripts) profile.FrameID {
	name := f.name
	if f.category == "root" || name == "[root]" {
		return 0
	}
	function := profile.Function{Name: name, Line: f.startLine, Column: f.startColumn}
	frame := profile.Frame{Line: f.line, Column: f.column, Category: categoryOf(name)}
	switch f.category {
	case "JavaScript":
		function.Kind = profile.KindJS
		if open := strings.IndexByte(name, '('); open >= 0 && strings.HasSuffix(name, ")") {
			if url, line, column := interchange.CutPosition(name[open+1 : len(name)-1]); line > 0 {
				function.Name, function.Source = name[:open], scripts.Source("", profile.Source{URL: url})
				frame.Line, frame.Column = line, column
			}
		}
		switch {
		case f.hasAddress && frame.Line == 0:
			// Hermes' source maps have the bytecode as one line. It gives no offset for the innermost frame.
			function.Source = scripts.Source("", profile.Source{URL: profile.URLBytecode})
			function.Line, function.Column = 1, interchange.Position(int64(f.address)+1)
			if f.offset > 0 {
				frame.Line, frame.Column = 1, interchange.Position(int64(f.address)+int64(f.offset)+1)
			}
		case function.Name == "" && function.Line == 0:
			// Old versions give no start, which leaves only this to tell nameless functions apart.
			function.Line, function.Column = frame.Line, frame.Column
		}
	case "Native":
		function.Kind = profile.KindHost
	case "Metadata":
		function.Kind = profile.KindLabel
	}
	function.Name = cmp.Or(function.Name, profile.NameAnonymous)
	frame.Function, frame.Category = t.b.Function(function), cmp.Or(frame.Category, function.Kind.Category())
	return t.b.Frame(frame)
}

// samplingInterval returns the mean time between sorted samples, and the time in gaps, which do not count.
func samplingInterval(samples []stackSample) (interval, unsampled int64) {
	usual := interchange.UsualGap(len(samples), func(i int) int64 { return samples[i].time })
	var sum, count int64
	for i := 1; i < len(samples); i++ {
		if step := samples[i].time - samples[i-1].time; step/interchange.GapFactor <= usual {
			sum, count = sum+step, count+1
		} else {
			unsampled += step - usual
		}
	}
	return cmp.Or(sum/max(1, count), usual), unsampled
}

// addSamples gives each sample its share of its thread's sampled time. The time since the sample
// before it would not do: Hermes draws its intervals at random, and takes no sample of an idle thread.
func (t *trace) addSamples() (origin int64, err error) {
	// index holds one more than the position of the frame that has an id.
	index := make([]int, len(t.names))
	for i, f := range t.stackFrames {
		index[f.id] = i + 1
	}
	for _, f := range t.stackFrames {
		if f.parent != 0 && index[f.parent] == 0 {
			return 0, fmt.Errorf("a stack frame has the parent %.20q, which does not exist", t.names[f.parent])
		}
	}
	index[0] = 0
	scripts := interchange.NewScripts(t.b)
	stacks, err := interchange.Stacks(t.b, len(t.stackFrames),
		func(i int) int { return index[t.stackFrames[i].parent] - 1 },
		func(i int) profile.FrameID { return t.stackFrameID(&t.stackFrames[i], scripts) })
	if err != nil {
		return 0, err
	}
	stacks = slices.Insert(stacks, 0, 0)
	byThread := map[*thread][]stackSample{}
	for _, sample := range t.samples {
		if sample.frame != 0 && index[sample.frame] == 0 {
			return 0, fmt.Errorf("a sample names the stack frame %.20q, which does not exist", t.names[sample.frame])
		}
		byThread[sample.thread] = append(byThread[sample.thread], sample)
	}
	origin = math.MaxInt64
	for _, th := range t.threads {
		samples := byThread[th]
		if len(samples) == 0 {
			continue
		}
		slices.SortStableFunc(samples, func(a, b stackSample) int { return cmp.Compare(a.time, b.time) })
		period, unsampled := samplingInterval(samples)
		id, start, sampled := t.b.Thread(t.describe(th)), samples[0].time-period, period*int64(len(samples))
		origin, t.b.Meta.Period = min(origin, start), time.Duration(period)
		t.addMarkers(th, id, start)
		total := 0.0
		for _, sample := range samples {
			total += sample.weight
		}
		for _, sample := range samples {
			weight := math.Round(float64(sampled) * (sample.weight / cmp.Or(total, 1)))
			t.b.AddSample(profile.Sample{Time: time.Duration(sample.time), Thread: id, Stack: stacks[index[sample.frame]]}, int64(weight))
		}
		for _, note := range interchange.GapNotes(unsampled, sampled) {
			t.b.Note(note)
		}
	}
	return origin, nil
}
