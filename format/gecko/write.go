package gecko

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/jsprof/jsprof/format/internal/interchange"
	"github.com/jsprof/jsprof/format/internal/mozilla"
	"github.com/jsprof/jsprof/internal/text/jsonwrite"
	"github.com/jsprof/jsprof/profile"
)

// Columns that jsprof adds to its exports, and that viewers ignore.
const (
	weightColumn = "jsprofWeight"
	countColumn  = "jsprofCount"
	kindColumn   = "jsprofKind"
	flagsColumn  = "jsprofFlags"
	textColumn   = "jsprofText"
)

const keptFlags = profile.Inlined | profile.OSR

// Write writes a profile with a sub-process for each process but the busiest.
func Write(w io.Writer, p *profile.Profile) error {
	weights, err := interchange.AsTime(p)
	if err != nil {
		return err
	}
	e := exporter{
		Exporter: mozilla.NewExporter(jsonwrite.New(w), p, weights), interval: intervalOf(p, weights),
		stacks:  interchange.NewStackNumbering(p.Stacks),
		frames:  interchange.NewNumbering[profile.FrameID](len(p.Frames)),
		sources: interchange.NewNumbering[profile.SourceID](len(p.Sources)),
	}
	var processes [][]*interchange.Track
	position := map[int]int{}
	for i := range e.Tracks {
		track := &e.Tracks[i]
		if track.Main {
			position[track.PID], processes = len(processes), append(processes, nil)
		}
		processes[position[track.PID]] = append(processes[position[track.PID]], track)
	}
	e.writeProcess(processes[0], processes[1:])
	return e.Raw("\n").Flush()
}

type exporter struct {
	*mozilla.Exporter
	interval int64
	stacks   *interchange.StackNumbering
	frames   *interchange.Numbering[profile.FrameID]
	sources  *interchange.Numbering[profile.SourceID]
}

// intervalOf returns the weight of one sample. The format has no weights, so a heavier one is repeated.
func intervalOf(p *profile.Profile, weights *interchange.Weights) int64 {
	const maxRepeats, lightShare = 2_000_000, 20
	var total int64
	each := make([]int64, 0, p.Samples.Len())
	for row := range p.Samples.Len() {
		if total += weights.Of(row); weights.Of(row) > 0 && p.Meta.Period == 0 {
			each = append(each, weights.Of(row)/weights.Count(row))
		}
	}
	interval := int64(cmp.Or(p.Meta.Period, time.Millisecond))
	if slices.Sort(each); len(each) > 0 {
		interval = each[len(each)/lightShare]
	}
	return max(1, interval, total/(maxRepeats+2*weights.Samples))
}

func (e *exporter) writeProcess(tracks []*interchange.Track, children [][]*interchange.Track) {
	e.Raw(`{"meta":{`)
	e.WriteMeta(e.interval, "data")
	e.Raw(`,"shutdownTime":null,"debug":0,"gcpoison":0,"asyncstack":0,"presymbolicated":true},"libs":[],"pausedRanges":[],"threads":`)
	e.sources.Reset()
	e.Array(len(tracks), func(i int) { e.writeThread(tracks[i]) })
	e.Raw(`,"sources":{"schema":{"id":0,"filename":1,"startLine":2,"startColumn":3,"sourceMapURL":4,"` + textColumn + `":5},"data":`)
	e.Array(len(e.sources.Rows), func(i int) {
		id := e.sources.Rows[i]
		s := &e.Profile.Sources[id]
		e.Raw("[").Text(mozilla.SourceID(id)).Raw(",").Text(interchange.FileURL(s.URL))
		e.Raw(",").Int(int64(s.LineOffset) + 1).Raw(",").Int(int64(s.ColumnOffset) + 1).Raw(",").TextOrNull(s.MapURL).Raw(",").TextOrNull(s.Content()).Raw("]")
	})
	e.Raw(`},"processes":`).Array(len(children), func(i int) { e.writeProcess(children[i], nil) }).Raw("}")
}

func (e *exporter) writeThread(track *interchange.Track) {
	p := e.Profile
	e.stacks.Reset()
	e.frames.Reset()
	e.Raw("{")
	e.WriteThread(track)
	e.Raw(`,"pid":`).Int(int64(track.PID))
	e.writeSamples(track.Samples)
	e.Raw(`,"markers":{"schema":{"name":0,"startTime":1,"endTime":2,"phase":3,"category":4,"data":5},"data":`)
	e.Array(len(track.Markers), func(i int) { e.writeMarker(&p.Markers[track.Markers[i]]) })
	e.Raw(`},"stackTable":{"schema":{"prefix":0,"frame":1},"data":`).Array(len(e.stacks.Rows), func(i int) {
		s := p.Stacks[e.stacks.Rows[i]]
		e.Raw("[").IntOrNull(e.stacks.Of(s.Parent), 0).Raw(",").Int(e.frames.Of(s.Frame)).Raw("]")
	})
	e.Raw(`},"frameTable":{"schema":{"location":0,"relevantForJS":1,"innerWindowID":2,"implementation":3,"line":4,"column":5,"category":6,"subcategory":7,`)
	e.Raw(`"` + kindColumn + `":8,"` + flagsColumn + `":9},"data":`)
	locations := map[profile.FunctionID]int64{}
	e.Array(len(e.frames.Rows), func(i int) {
		frame := &p.Frames[e.frames.Rows[i]]
		function := &p.Functions[frame.Function]
		if _, ok := locations[frame.Function]; !ok {
			locations[frame.Function] = e.Intern(e.location(function))
		}
		e.Raw("[").Int(locations[frame.Function]).Raw(",").Bool(mozilla.RelevantForJS(function)).Raw(",").Int(int64(frame.Realm))
		e.Raw(",null,").IntOrNull(int64(frame.Line), 1).Raw(",").IntOrNull(int64(frame.Column), 1).Raw(",")
		e.WriteCategory(frame)
		e.Raw(",").Int(int64(frame.Tier)).Raw(",").Text(mozilla.OwnKind(function)).Raw(",").Int(int64(frame.Flags & keptFlags)).Raw("]")
	})
	e.Raw(`},"stringTable":`)
	e.WriteStrings()
	e.Raw("}")
}

func (e *exporter) location(f *profile.Function) string {
	switch {
	case f.Source != 0:
		url := cmp.Or(interchange.FileURL(e.Profile.Sources[f.Source].URL), "<anonymous>")
		return fmt.Sprintf("%s (%s:%d:%d)[%d]", f.Name, url, f.Line, f.Column, e.sources.Of(f.Source))
	case f.Mapping != 0 && !mozilla.RelevantForJS(f):
		return fmt.Sprintf("%s (in %s)", f.Name, e.Profile.Mappings[f.Mapping].Path)
	}
	return f.Name
}

func (e *exporter) writeSamples(rows []int32) {
	// A sample is repeated once it is clearly longer than the jitter of a timer.
	const heavy = 3
	e.Raw(`,"samples":{"schema":{"stack":0,"time":1,"eventDelay":2,`)
	cpu, columns := e.Profile.Column(profile.CPUTime), 3
	if cpu != nil {
		e.Raw(`"threadCPUDelta":3,`)
		columns++
	}
	e.Text(weightColumn).Raw(":").Int(int64(columns)).Raw(",").Text(countColumn).Raw(":").Int(int64(columns + 1)).Raw(`},"data":[`)
	var written int
	var now int64
	for _, row := range rows {
		weight, repeats := e.Weights.Of(int(row)), e.Weights.Count(int(row))
		if weight/repeats >= heavy*e.interval || e.Profile.Meta.Period == 0 {
			repeats = max(repeats, (weight+e.interval/2)/e.interval)
		}
		end, stack := now+weight, e.stacks.Of(e.Profile.Samples.Stack[row])
		if e.Weights.Timed() {
			end = int64(e.Profile.Samples.Time[row])
		}
		for left := repeats - 1; left >= 0; left-- {
			now = max(now, end-left*(weight/repeats))
			e.Item(written).Raw("[").IntOrNull(stack, 0).Raw(",").Millis(now).Raw(",0")
			if written++; cpu != nil {
				e.Raw(",").Int(cpu[row] / repeats)
			}
			if left == 0 {
				e.Raw(",").Int(weight)
			}
			if left == 0 && e.Weights.Counted() {
				e.Raw(",").Int(e.Weights.Count(int(row)))
			}
			e.Raw("]")
		}
	}
	e.Raw("]}")
}

func (e *exporter) writeMarker(m *profile.Marker) {
	e.Raw("[").Int(e.Intern(m.Name)).Raw(",").Millis(int64(m.Time)).Raw(",").Millis(int64(m.Time + m.Duration))
	e.Raw(",").Int(mozilla.Phase(m)).Raw(",").Int(int64(m.Category)).Raw(",{")
	e.WritePayload(m)
	if m.Stack != 0 {
		e.Raw(`,"stack":{"samples":{"schema":{"stack":0,"time":1},"data":[[`).Int(e.stacks.Of(m.Stack)).Raw(",").Millis(int64(m.Time)).Raw("]]}}")
	}
	e.Raw("}]")
}
