package speedscope

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/jsprof/jsprof/format/internal/interchange"
	"github.com/jsprof/jsprof/internal/text/jsonwrite"
	"github.com/jsprof/jsprof/profile"
)

// Write writes a sampled profile for each thread, busiest first.
func Write(w io.Writer, p *profile.Profile) error {
	if slices.ContainsFunc(p.Samples.Values[0], func(weight int64) bool { return weight < 0 }) {
		return interchange.ErrNegative
	}
	e := exporter{
		Writer: jsonwrite.New(w), p: p, weights: interchange.AsIs(p),
		functions: interchange.NewNumbering[profile.FunctionID](len(p.Functions)),
		ends:      make([]int32, len(p.Stacks)),
	}
	tracks := interchange.Tracks(p)
	e.Raw(`{"$schema":"https://www.speedscope.app/file-format-schema.json","exporter":"jsprof","activeProfileIndex":0,"name":`)
	e.Text(cmp.Or(p.Meta.Program, "jsprof")).Raw(`,"profiles":`).Array(len(tracks), func(i int) { e.writeThread(&tracks[i]) })
	e.Raw(`,"shared":{"frames":`).Array(len(e.functions.Rows), func(i int) { e.writeFrame(&p.Functions[e.functions.Rows[i]]) })
	e.weights.WriteExtension(e.Raw("},"))
	return e.Raw("}\n").Flush()
}

type exporter struct {
	*jsonwrite.Writer
	p         *profile.Profile
	weights   *interchange.Weights
	functions *interchange.Numbering[profile.FunctionID]

	// text is the last stack as it was written, each frame with a comma after it.
	// ends holds where in it each of the stacks in path ends, and 0 for all others.
	text          []byte
	path, pending []profile.StackID
	ends          []int32
}

func (e *exporter) writeThread(t *interchange.Track) {
	unit, write := "none", e.Int
	switch e.p.Meta.ValueTypes[0].Unit {
	case profile.Nanoseconds:
		unit, write = "milliseconds", e.Millis
	case profile.Bytes:
		unit = "bytes"
	}
	rows := t.Samples
	e.Raw(`{"type":"sampled","name":`).Text(fmt.Sprintf("%s (pid %d, tid %d)", t.Name, t.PID, t.TID)).Raw(`,"unit":`).Text(unit)
	e.Raw(`,"samples":`).Array(len(rows), func(i int) { e.writeStack(e.p.Samples.Stack[rows[i]]) })
	e.Raw(`,"weights":`).Array(len(rows), func(i int) { write(e.weights.Of(int(rows[i]))) })
	e.Raw(`,"startValue":0,"endValue":`)
	write(t.Weight)
	e.Raw(`,"jsprof":{"pid":`).Int(int64(t.PID)).Raw(`,"tid":`).Int(int64(t.TID)).Raw(`,"name":`).Text(t.Name).Raw(`,"process":`).Text(t.Process)
	if e.weights.Counted() {
		e.Raw(`,"counts":`).Array(len(rows), func(i int) { e.Int(e.weights.Count(int(rows[i]))) })
	}
	e.Raw("}}")
}

// writeStack formats only the frames that a stack does not share with the one before it.
func (e *exporter) writeStack(stack profile.StackID) {
	shared := stack
	for e.pending = e.pending[:0]; shared != 0 && e.ends[shared] == 0; shared = e.p.Stacks[shared].Parent {
		e.pending = append(e.pending, shared)
	}
	for last := len(e.path) - 1; last >= 0 && e.path[last] != shared; last-- {
		e.ends[e.path[last]], e.path = 0, e.path[:last]
	}
	e.text = e.text[:e.ends[shared]]
	for _, s := range slices.Backward(e.pending) {
		e.text = append(strconv.AppendInt(e.text, e.functions.Of(e.p.Frames[e.p.Stacks[s].Frame].Function), 10), ',')
		e.ends[s], e.path = int32(len(e.text)), append(e.path, s)
	}
	e.Raw("[").RawBytes(e.text[:max(0, len(e.text)-1)]).Raw("]")
}

func (e *exporter) writeFrame(f *profile.Function) {
	e.Raw(`{"name":`).Text(f.Name).Raw(`,"kind":`).Text(f.Kind.String())
	if file := e.p.File(f); file != "" {
		e.Raw(`,"file":`).Text(file)
	}
	if f.Source != 0 {
		e.Raw(`,"script":`).Int(int64(f.Source))
	}
	if f.Line > 0 {
		e.Raw(`,"line":`).Int(int64(f.Line))
	}
	if f.Column > 0 {
		e.Raw(`,"col":`).Int(int64(f.Column))
	}
	e.Raw("}")
}
