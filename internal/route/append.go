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

// appendProfile adds a profile that an engine has written whole to a recording.
func appendProfile(rec *sink.Recording, p *profile.Profile, options appendOptions) {
	b := rec.Builder()
	rows := b.CopierFrom(p)
	rows.AddSource = func(source profile.Source) profile.SourceID {
		if source.Text == "" && options.files != nil && filepath.IsAbs(jstext.LocalPath(source.URL)) {
			source = loadSource(source.URL)
		}
		return rec.AddSource(source, options.files)
	}
	offset := max(options.start.Sub(b.Meta.Start), 0)
	weights, measured := p.Column(b.Meta.ValueTypes[0]), true
	if weights == nil {
		weights, measured = p.Samples.Values[0], false
	}
	categories := analysis.Categories(p)
	for i, stack := range p.Samples.Stack {
		thread := p.Samples.Thread[i]
		idle := categories[stack] == profile.CategoryIdle || p.FunctionOf(stack).Name == profile.NameIdle
		if options.keep != nil && !options.keep(thread, p.Samples.Time[i], stack) || !options.wall && (idle || measured && weights[i] == 0) {
			continue
		}
		sample := profile.Sample{Time: p.Samples.Time[i] + offset, Thread: rows.Thread(thread), Stack: rows.Stack(stack)}
		if idle {
			sample.Attrs = b.AttrSet(profile.Waiting)
		}
		b.AddSample(sample, weights[i])
	}
	for _, marker := range p.Markers {
		if options.keep == nil || options.keep(marker.Thread, marker.Time+marker.Duration, marker.Stack) {
			marker.Time = max(marker.Time+offset, 0)
			b.AddMarker(rows.Marker(marker))
		}
	}
}
