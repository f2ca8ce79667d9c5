package route

import (
	"path/filepath"
	"time"

	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/internal/sink"
	"github.com/jsprof/jsprof/internal/text/jstext"
	"github.com/jsprof/jsprof/profile"
)

type appendOptions struct {
	// start is the clock time from which the profile's times count.
	start time.Time
	// wall keeps the samples of threads that were waiting.
	wall bool
	// keep selects samples and markers, by the profile's own ids; nil keeps all.
	keep func(profile.ThreadID, time.Duration, profile.StackID) bool
	// files opens the scripts that the profile names; nil if they may be on another machine.
	files sink.Files
}

// appender copies the rows of a profile as its samples need them.
type appender struct {
	appendOptions
	rec     *sink.Recording
	from    *profile.Profile
	sources []profile.SourceID
	frames  []profile.FrameID
	stacks  []profile.StackID
}

// appendProfile adds a profile that an engine has written whole to a recording.
func appendProfile(rec *sink.Recording, p *profile.Profile, options appendOptions) {
	a := &appender{
		appendOptions: options, rec: rec, from: p,
		sources: make([]profile.SourceID, len(p.Sources)),
		frames:  make([]profile.FrameID, len(p.Frames)),
		stacks:  make([]profile.StackID, len(p.Stacks)),
	}
	b := rec.Builder()
	offset := max(options.start.Sub(b.Meta.Start), 0)
	weights, measured := p.Column(b.Meta.ValueTypes[0]), true
	if weights == nil {
		weights, measured = p.Samples.Values[0], false
	}
	categories := analysis.Categories(p)
	for i, stack := range p.Samples.Stack {
		thread := p.Samples.Thread[i]
		idle := categories[stack] == profile.CategoryIdle || p.FunctionOf(stack).Name == profile.NameIdle
		if a.keep != nil && !a.keep(thread, p.Samples.Time[i], stack) || !a.wall && (idle || measured && weights[i] == 0) {
			continue
		}
		sample := profile.Sample{Time: p.Samples.Time[i] + offset, Thread: b.Thread(p.Threads[thread]), Stack: a.stack(stack)}
		if idle {
			sample.Attrs = b.AttrSet(profile.Waiting)
		}
		b.AddSample(sample, weights[i])
	}
	for _, marker := range p.Markers {
		if a.keep == nil || a.keep(marker.Thread, marker.Time+marker.Duration, marker.Stack) {
			marker.Time, marker.Thread, marker.Stack = max(marker.Time+offset, 0), b.Thread(p.Threads[marker.Thread]), a.stack(marker.Stack)
			b.AddMarker(marker)
		}
	}
}

func (a *appender) stack(id profile.StackID) profile.StackID {
	var missing []profile.StackID
	for at := id; at != 0 && a.stacks[at] == 0; at = a.from.Stacks[at].Parent {
		missing = append(missing, at)
	}
	for i := len(missing) - 1; i >= 0; i-- {
		row := a.from.Stacks[missing[i]]
		a.stacks[missing[i]] = a.rec.Builder().Stack(a.stacks[row.Parent], a.frame(row.Frame))
	}
	return a.stacks[id]
}

func (a *appender) frame(id profile.FrameID) profile.FrameID {
	if a.frames[id] == 0 {
		b, frame := a.rec.Builder(), a.from.Frames[id]
		function := a.from.Functions[frame.Function]
		function.Source, function.Mapping = a.source(function.Source), b.Mapping(a.from.Mappings[function.Mapping])
		frame.Function = b.Function(function)
		a.frames[id] = b.Frame(frame)
	}
	return a.frames[id]
}

func (a *appender) source(id profile.SourceID) profile.SourceID {
	if id != 0 && a.sources[id] == 0 {
		source := a.from.Sources[id]
		if source.Text == "" && a.files != nil && filepath.IsAbs(jstext.LocalPath(source.URL)) {
			source = loadSource(source.URL)
		}
		a.sources[id] = a.rec.AddSource(source, a.files)
	}
	return a.sources[id]
}
