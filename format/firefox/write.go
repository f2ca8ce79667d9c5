package firefox

import (
	"cmp"
	"io"
	"path"
	"strconv"
	"time"

	"github.com/jsprof/jsprof/format/internal/interchange"
	"github.com/jsprof/jsprof/format/internal/mozilla"
	"github.com/jsprof/jsprof/internal/text/jsonwrite"
	"github.com/jsprof/jsprof/profile"
)

// writtenVersion can hold source text. The viewer upgrades old versions and refuses newer ones than its own.
const writtenVersion = 68

// Columns that jsprof adds to its exports, and that viewers ignore.
const (
	countColumn = "jsprofCount"
	kindColumn  = "jsprofKind"
)

// Write writes a profile with its weights as they are: time, bytes or counts.
func Write(w io.Writer, p *profile.Profile) error {
	e := exporter{
		Exporter:  mozilla.NewExporter(jsonwrite.New(w), p, interchange.AsIs(p)),
		stacks:    interchange.NewStackNumbering(p.Stacks),
		frames:    interchange.NewNumbering[profile.FrameID](len(p.Frames)),
		functions: interchange.NewNumbering[profile.FunctionID](len(p.Functions)),
		sources:   interchange.NewNumbering[profile.SourceID](len(p.Sources)),
		libs:      interchange.NewNumbering[profile.MappingID](len(p.Mappings)),
		interval:  int64(cmp.Or(p.Meta.Period, time.Millisecond)),
	}
	e.Raw(`{"meta":{"preprocessedProfileVersion":`).Int(writtenVersion).Raw(`,"symbolicated":true,"sourceCodeIsNotOnSearchfox":true,`)
	e.WriteMeta(e.interval, "fields")
	e.Raw(`},"threads":`).Array(len(e.Tracks), func(i int) { e.writeThread(&e.Tracks[i]) })
	// Each table is written after those that refer to it, so it has only the rows that they use.
	e.Raw(`,"shared":{`)
	e.writeStacks()
	e.writeFrames()
	e.writeFunctions()
	e.writeSources()
	e.writeResources()
	e.Raw(`"nativeSymbols":{"length":0,"libIndex":[],"address":[],"name":[],"functionSize":[]},`)
	e.Raw(`"sourceLocationTable":{"length":0,"source":[],"line":[],"column":[]},"stringArray":`)
	e.WriteStrings()
	e.Raw(`},"libs":`).Array(len(e.libs.Rows), func(i int) {
		e.Raw("{")
		e.WriteLib(&p.Mappings[e.libs.Rows[i]])
		e.Raw("}")
	})
	return e.Raw("}\n").Flush()
}

type exporter struct {
	*mozilla.Exporter
	stacks    *interchange.StackNumbering
	frames    *interchange.Numbering[profile.FrameID]
	functions *interchange.Numbering[profile.FunctionID]
	sources   *interchange.Numbering[profile.SourceID]
	libs      *interchange.Numbering[profile.MappingID]
	interval  int64
}

// startTable opens a table with a row of rows for each id, and returns what writes a column of it.
func startTable[Row any, ID ~int32 | ~uint32](e *exporter, name string, rows []Row, ids []ID) func(name string, cell func(*Row)) {
	e.Text(name).Raw(`:{"length":`).Int(int64(len(ids)))
	return func(name string, cell func(*Row)) {
		e.Raw(",").Text(name).Raw(":").Array(len(ids), func(i int) { cell(&rows[ids[i]]) })
	}
}

func (e *exporter) writeThread(track *interchange.Track) {
	e.Raw("{")
	e.WriteThread(track)
	e.Raw(`,"pid":`).Text(strconv.Itoa(track.PID)).Raw(`,"isMainThread":`).Bool(track.Main)
	e.Raw(`,"processStartupTime":0,"processShutdownTime":null,"pausedRanges":[],`)
	e.writeSamples(track.Samples)
	column := startTable(e, "markers", e.Profile.Markers, track.Markers)
	column("name", func(m *profile.Marker) { e.Int(e.Intern(m.Name)) })
	column("startTime", func(m *profile.Marker) { e.Millis(int64(m.Time)) })
	column("endTime", func(m *profile.Marker) { e.Millis(int64(m.Time + m.Duration)) })
	column("phase", func(m *profile.Marker) { e.Int(mozilla.Phase(m)) })
	column("category", func(m *profile.Marker) { e.Int(int64(m.Category)) })
	column("data", func(m *profile.Marker) {
		e.Raw("{")
		e.WritePayload(m)
		if m.Stack != 0 {
			e.Raw(`,"cause":{"stack":`).Int(e.stacks.Of(m.Stack)).Raw("}")
		}
		e.Raw("}")
	})
	e.Raw("}}")
}

func (e *exporter) writeSamples(rows []int32) {
	p := e.Profile
	weightType, write, timeLike := "samples", e.Int, false
	switch p.Meta.ValueTypes[0].Unit {
	case profile.Nanoseconds:
		weightType, write, timeLike = "tracing-ms", e.Millis, true
	case profile.Bytes:
		weightType = "bytes"
	}
	startTable(e, "samples", p.Samples.Stack, rows)("stack", func(s *profile.StackID) { e.IntOrNull(e.stacks.Of(*s), 0) })
	e.Raw(`,"weightType":`).Text(weightType).Raw(`,"weight":`).Array(len(rows), func(i int) { write(e.Weights.Of(int(rows[i]))) })
	// The viewer draws a length of time from its sample onwards.
	var previous, next int64
	e.Raw(`,"timeDeltas":`).Array(len(rows), func(i int) {
		start, length := next, e.interval
		if timeLike {
			length = max(0, e.Weights.Of(int(rows[i])))
		}
		if e.Weights.Timed() {
			start = max(previous, int64(p.Samples.Time[rows[i]])-length)
		} else if !p.Meta.Untimed {
			start = max(previous, int64(p.Samples.Time[rows[i]]))
		}
		e.Millis(start - previous)
		previous, next = start, start+length
	})
	for _, extra := range []struct {
		name   string
		values []int64
	}{{"threadCPUDelta", p.Column(profile.CPUTime)}, {countColumn, p.Column(profile.SampleCount)}} {
		if extra.values != nil {
			e.Raw(",").Text(extra.name).Raw(":").Array(len(rows), func(i int) { e.Int(extra.values[rows[i]]) })
		}
	}
	e.Raw("},")
}

func (e *exporter) writeStacks() {
	column := startTable(e, "stackTable", e.Profile.Stacks, e.stacks.Rows)
	column("frame", func(s *profile.Stack) { e.Int(e.frames.Of(s.Frame)) })
	var row int64
	column("prefixOffset", func(s *profile.Stack) {
		if s.Parent == 0 {
			e.Int(0)
		} else {
			e.Int(row - e.stacks.Of(s.Parent))
		}
		row++
	})
	e.Raw("},")
}

func (e *exporter) writeFrames() {
	column := startTable(e, "frameTable", e.Profile.Frames, e.frames.Rows)
	column("func", func(f *profile.Frame) { e.Int(e.functions.Of(f.Function)) })
	column("address", func(f *profile.Frame) {
		if f.Address == 0 || f.Address >= 1<<31 { // the viewer keeps 31 bits
			e.Int(-1)
		} else {
			e.Int(int64(f.Address))
		}
	})
	column("inlineDepth", func(f *profile.Frame) { e.Int(int64(f.Flags & profile.Inlined)) })
	column("category", e.WriteCategory)
	column("subcategory", func(f *profile.Frame) { e.Int(int64(f.Tier)) })
	column("innerWindowID", func(f *profile.Frame) { e.Int(int64(f.Realm)) })
	column("line", func(f *profile.Frame) { e.IntOrNull(int64(f.Line), 1) })
	column("column", func(f *profile.Frame) { e.IntOrNull(int64(f.Column), 1) })
	column("nativeSymbol", func(*profile.Frame) { e.Raw("null") })
	column("originalLocation", func(*profile.Frame) { e.Raw("null") })
	e.Raw("},")
}

func (e *exporter) writeFunctions() {
	column := startTable(e, "funcTable", e.Profile.Functions, e.functions.Rows)
	column("name", func(f *profile.Function) { e.Int(e.Intern(f.Name)) })
	column("isJS", func(f *profile.Function) { e.Bool(mozilla.IsJS(f)) })
	column("relevantForJS", func(f *profile.Function) { e.Bool(mozilla.RelevantForJS(f)) })
	column("resource", func(f *profile.Function) { e.Int(e.libs.Of(f.Mapping)) })
	column("source", func(f *profile.Function) { e.IntOrNull(e.sources.Of(f.Source), 0) })
	column("lineNumber", func(f *profile.Function) { e.IntOrNull(int64(f.Line), 1) })
	column("columnNumber", func(f *profile.Function) { e.IntOrNull(int64(f.Column), 1) })
	column("originalLocation", func(*profile.Function) { e.Raw("null") })
	column(kindColumn, func(f *profile.Function) { e.Text(mozilla.OwnKind(f)) })
	e.Raw("},")
}

func (e *exporter) writeSources() {
	column := startTable(e, "sources", e.Profile.Sources, e.sources.Rows)
	column("filename", func(s *profile.Source) { e.Int(e.Intern(interchange.FileURL(s.URL))) })
	column("startLine", func(s *profile.Source) { e.Int(int64(s.LineOffset) + 1) })
	column("startColumn", func(s *profile.Source) { e.Int(int64(s.ColumnOffset) + 1) })
	column("content", func(s *profile.Source) { e.TextOrNull(s.Content()) })
	column("sourceMapURL", func(s *profile.Source) {
		if s.MapURL == "" {
			e.Raw("null")
		} else {
			e.Int(e.Intern(s.MapURL))
		}
	})
	e.Raw(`,"id":`).Array(len(e.sources.Rows), func(i int) { e.Text(mozilla.SourceID(e.sources.Rows[i])) }).Raw("},")
}

// writeResources writes a resource for each library, with the same number.
func (e *exporter) writeResources() {
	column := startTable(e, "resourceTable", e.Profile.Mappings, e.libs.Rows)
	column("name", func(m *profile.Mapping) { e.Int(e.Intern(path.Base(m.Path))) })
	column("host", func(*profile.Mapping) { e.Raw("null") })
	column("type", func(*profile.Mapping) { e.Int(resourceLibrary) })
	e.Raw(`,"lib":`).Array(len(e.libs.Rows), func(i int) { e.Int(int64(i)) }).Raw("},")
}
