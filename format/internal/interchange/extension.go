// Package interchange holds what the JSON formats of other tools have in common.
package interchange

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jsprof/jsprof/internal/text/jsonscan"
	"github.com/jsprof/jsprof/internal/text/jsonwrite"
	"github.com/jsprof/jsprof/profile"
)

// ExtensionKey names the member in which an export says what its format has no
// place for. Viewers ignore it, and jsprof uses it to read its own files exactly.
const ExtensionKey = "jsprof"

// Extension is the value of [ExtensionKey].
type Extension struct {
	meta   profile.Meta
	weight profile.ValueType
	// scale is how many nanoseconds in the file stand for one unit of weight.
	scale int64
	notes []string
	lost  int64
}

// ReadExtension reads what [Weights.WriteExtension] wrote.
func ReadExtension(s *jsonscan.Scanner) *Extension {
	e := &Extension{weight: profile.WallTime, scale: 1}
	for key := range s.Members() {
		switch string(key) {
		case "weight":
			e.weight.Name = s.Text()
		case "unit":
			e.weight.Unit = s.Text()
		case "scale":
			e.scale = max(1, s.Int())
		case "program":
			e.meta.Program = s.Text()
		case "start":
			e.meta.Start = time.Unix(0, s.Int())
		case "duration":
			e.meta.Duration = time.Duration(s.Int())
		case "period":
			e.meta.Period = time.Duration(s.Int())
		case "untimed":
			e.meta.Untimed = s.Int() != 0
		case "crash":
			e.meta.Crash = s.Text()
		case "lost":
			e.lost = s.Int()
		case "notes":
			e.notes = s.Texts()
		}
	}
	return e
}

// Restore gives a profile whose weights were read as time its own unit and
// description back. A nil extension does nothing.
func (e *Extension) Restore(b *profile.Builder) {
	if e == nil {
		return
	}
	m := &b.Meta
	m.Program, m.Start, m.Uptime, m.Period, m.Untimed = e.meta.Program, e.meta.Start, 0, e.meta.Period, e.meta.Untimed
	m.Crash = e.meta.Crash
	// A format that has markers has brought these back already.
	if missing := e.lost - b.Lost(); missing > 0 {
		b.AddMarker(profile.Marker{Kind: profile.MarkerLost, Count: missing})
	}
	m.Sampler = "jsprof's " + m.Sampler
	m.Duration = max(m.Duration, e.meta.Duration)
	if i := slices.Index(m.ValueTypes, e.weight); i > 0 {
		m.ValueTypes, b.Samples.Values = slices.Delete(m.ValueTypes, i, i+1), slices.Delete(b.Samples.Values, i, i+1)
	}
	m.ValueTypes[0] = e.weight
	if e.scale > 1 {
		for i, value := range b.Samples.Values[0] {
			b.Samples.Values[0][i] = (value + e.scale/2) / e.scale
		}
	}
	for _, note := range e.notes {
		b.Note(note)
	}
}

// Weights presents a profile's weights to an exporter.
type Weights struct {
	p      *profile.Profile
	counts []int64
	scale  int64
	// Samples is the sum of [Weights.Count].
	Samples int64
}

// ErrNegative is the error of a format that has no negative weights.
var ErrNegative = errors.New("this format cannot hold the negative weights of a difference; use pprof or firefox")

// maxExpansion bounds the samples that aggregated rows may be expanded into.
const maxExpansion = 20_000_000

// AsTime presents weights as lengths of time, for formats that know no other
// unit: a count as a millisecond, and a byte or a very large count as a microsecond.
func AsTime(p *profile.Profile) (*Weights, error) {
	w := AsIs(p)
	var total float64
	for _, value := range p.Samples.Values[0] {
		if value < 0 {
			return nil, ErrNegative
		}
		total += float64(value)
	}
	const longest = 1 << 61
	switch unit := p.Meta.ValueTypes[0].Unit; {
	case unit == profile.Nanoseconds:
	case unit != profile.Bytes && total*1e6 < longest:
		w.scale = 1e6
	default:
		w.scale = 1e3
	}
	if total*float64(w.scale) > longest {
		return nil, fmt.Errorf("this format cannot hold weights that add up to %g; use pprof or firefox", total)
	}
	var expanded int64
	for i := range w.counts {
		expanded += min(w.Count(i), maxExpansion)
	}
	if expanded >= maxExpansion+int64(len(w.counts))-1 {
		w.counts = nil
	} else if w.counts != nil {
		w.Samples = expanded
	}
	return w, nil
}

// AsIs presents weights in their own unit.
func AsIs(p *profile.Profile) *Weights {
	return &Weights{p: p, counts: p.Column(profile.SampleCount), scale: 1, Samples: int64(p.Samples.Len())}
}

// Of returns the weight of a row.
func (w *Weights) Of(row int) int64 { return w.p.Samples.Values[0][row] * w.scale }

// Count returns how many samples a row stands for, and at least one.
func (w *Weights) Count(row int) int64 {
	if w.counts == nil {
		return 1
	}
	return max(1, w.counts[row])
}

// Counted reports whether rows may stand for several samples.
func (w *Weights) Counted() bool { return w.counts != nil }

// Timed reports whether the weights are lengths on the profile's own timeline.
func (w *Weights) Timed() bool {
	return !w.p.Meta.Untimed && w.p.Meta.ValueTypes[0].Unit == profile.Nanoseconds
}

// WriteExtension writes the member [ExtensionKey].
func (w *Weights) WriteExtension(out *jsonwrite.Writer) {
	m := &w.p.Meta
	out.Text(ExtensionKey).Raw(`:{"weight":`).Text(m.ValueTypes[0].Name).Raw(`,"unit":`).Text(m.ValueTypes[0].Unit)
	out.Raw(`,"scale":`).Int(w.scale).Raw(`,"program":`).Text(m.Program)
	if !m.Start.IsZero() {
		out.Raw(`,"start":`).Int(m.Start.UnixNano())
	}
	out.Raw(`,"duration":`).Int(int64(m.Duration)).Raw(`,"period":`).Int(int64(m.Period)).Raw(`,"untimed":`).Bool(m.Untimed)
	if m.Crash != "" {
		out.Raw(`,"crash":`).Text(m.Crash)
	}
	if lost := w.p.Lost(); lost > 0 {
		out.Raw(`,"lost":`).Int(lost)
	}
	out.Raw(`,"notes":`).Array(len(w.p.Notes), func(i int) { out.Text(w.p.Notes[i]) }).Raw("}")
}
