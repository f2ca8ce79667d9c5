package chrometrace

import (
	"cmp"
	"io"
	"strconv"

	"github.com/jsprof/jsprof/format/internal/interchange"
	"github.com/jsprof/jsprof/format/internal/v8cpu"
	"github.com/jsprof/jsprof/internal/text/jsonwrite"
	"github.com/jsprof/jsprof/profile"
)

const profilerCategory = "disabled-by-default-v8.cpu_profiler"

// chunkSamples is limited because DevTools passes a chunk's samples as the arguments of one call.
const chunkSamples = 32 << 10

// Write writes a trace that has a CPU profile for each thread, and an event for each marker.
func Write(w io.Writer, p *profile.Profile) error {
	weights, err := interchange.AsTime(p)
	if err != nil {
		return err
	}
	t := traceWriter{Writer: jsonwrite.New(w), p: p, weights: weights, export: v8cpu.NewExport(p, weights), start: 1000 * v8cpu.StartTime(&p.Meta)}
	tracks := interchange.Tracks(p)
	t.Raw(`{"traceEvents":[`)
	t.writeFrames(tracks)
	for i := range tracks {
		t.writeTrack(&tracks[i], "0x"+strconv.FormatInt(int64(i+1), 16))
	}
	weights.WriteExtension(t.Raw("],"))
	return t.Raw("}\n").Flush()
}

type traceWriter struct {
	*jsonwrite.Writer
	p       *profile.Profile
	weights *interchange.Weights
	export  *v8cpu.Export
	// start is in nanoseconds.
	start  int64
	events int
}

// event writes all of an event but its arguments and closing brace.
func (t *traceWriter) event(track *interchange.Track, phase, category, name string, at int64) *jsonwrite.Writer {
	t.Item(t.events).Raw("\n" + `{"name":`).Text(name).Raw(`,"cat":`).Text(category).Raw(`,"ph":`).Text(phase)
	t.events++
	return t.Raw(`,"pid":`).Int(int64(track.PID)).Raw(`,"tid":`).Int(int64(track.TID)).Raw(`,"ts":`).Micros(t.start + at)
}

// writeFrames presents each process as a frame of a page: DevTools shows the calls of no others.
func (t *traceWriter) writeFrames(tracks []interchange.Track) {
	t.event(&tracks[0], "I", "disabled-by-default-devtools.timeline", "TracingStartedInBrowser", 0)
	t.Raw(`,"s":"t","args":{"data":{"frameTreeNodeId":1,"persistentIds":true,"frames":[`)
	for i, track := range tracks {
		if track.Main {
			url := "file:///" + cmp.Or(track.Process, "program")
			t.Item(i).Raw(`{"frame":"`).Int(int64(track.PID)).Raw(`","name":"","url":`).Text(url).Raw(`,"processId":`).Int(int64(track.PID))
			if i > 0 {
				t.Raw(`,"parent":"`).Int(int64(tracks[0].PID)).Raw(`"`)
			}
			t.Raw("}")
		}
	}
	t.Raw("]}}}")
}

func (t *traceWriter) writeTrack(track *interchange.Track, id string) {
	name := track.Name
	if track.Main {
		name = "CrRendererMain" // the name by which DevTools finds it
		t.event(track, "M", "__metadata", "process_name", 0).Raw(`,"args":{"name":`).Text(track.Process).Raw("}}")
	}
	t.event(track, "M", "__metadata", "thread_name", 0).Raw(`,"args":{"name":`).Text(name)
	t.Raw(`,"jsprof":{"name":`).Text(track.Name).Raw(`,"engine":`).Text(string(track.Engine)).Raw("}}}")

	e := t.export
	e.Reset()
	e.Add(track.Samples)
	for _, row := range track.Markers {
		t.writeMarker(track, &t.p.Markers[row])
	}
	end := 1000 * e.Finish()
	t.event(track, "P", profilerCategory, "Profile", 0).Raw(`,"id":`).Text(id).Raw(`,"args":{"data":{"startTime":`).Micros(t.start).Raw(`,"jsprof":{}}}}`)
	for i, chunk := range e.Chunks(chunkSamples) {
		t.event(track, "P", profilerCategory, "ProfileChunk", end).Raw(`,"id":`).Text(id).Raw(`,"args":{"data":{"cpuProfile":{`)
		if i == 0 {
			e.WriteChunkNodes(t.Writer)
			t.Raw(",")
		}
		chunk.WriteSamples(t.Writer)
		chunk.WriteDeltas(t.Raw("},"))
		chunk.WritePositions(t.Raw(","))
		t.Raw(`,"endTime":`).Micros(t.start + end).Raw("}}}")
	}
}

func (t *traceWriter) writeMarker(track *interchange.Track, m *profile.Marker) {
	if m.Kind == profile.MarkerOptDisabled {
		t.export.Node(m.Stack) // the node holds the reason
		return
	}
	if m.Duration > 0 {
		t.event(track, "X", "jsprof", m.Name, int64(m.Time)).Raw(`,"dur":`).Micros(int64(m.Duration))
	} else {
		t.event(track, "I", "jsprof", m.Name, int64(m.Time)).Raw(`,"s":"t"`)
	}
	t.Raw(`,"args":{"jsprof":{"kind":`).Text(m.Kind.String()).Raw(`,"category":`).Text(m.Category.String())
	t.Raw(`,"detail":`).Text(m.Detail).Raw(`,"count":`).Int(m.Count).Raw(`,"node":`).Int(int64(t.export.Node(m.Stack)))
	frame := &t.p.Frames[t.p.Stacks[m.Stack].Frame]
	t.Raw(`,"line":`).Int(int64(frame.Line)).Raw(`,"column":`).Int(int64(frame.Column)).Raw("}}}")
}
