package mozilla

import (
	"cmp"
	"path"
	"strconv"

	"github.com/jsprof/jsprof/format/internal/interchange"
	"github.com/jsprof/jsprof/internal/text/jsonwrite"
	"github.com/jsprof/jsprof/profile"
)

// geckoVersion is what Firefox 153 writes.
const geckoVersion = 34

// Exporter writes the parts that both formats share.
type Exporter struct {
	*jsonwrite.Writer
	Profile *profile.Profile
	Weights *interchange.Weights
	Tracks  []interchange.Track
	texts   []string
	indexes map[string]int64
}

// NewExporter starts an export.
func NewExporter(w *jsonwrite.Writer, p *profile.Profile, weights *interchange.Weights) *Exporter {
	return &Exporter{Writer: w, Profile: p, Weights: weights, Tracks: interchange.Tracks(p), indexes: map[string]int64{}}
}

// Intern returns the index of a string in the table that [Exporter.WriteStrings] writes next.
func (e *Exporter) Intern(text string) int64 {
	index, ok := e.indexes[text]
	if !ok {
		index = int64(len(e.texts))
		e.indexes[text], e.texts = index, append(e.texts, text)
	}
	return index
}

// WriteStrings writes the table of strings, and starts a new one.
func (e *Exporter) WriteStrings() {
	e.Array(len(e.texts), func(i int) { e.Text(e.texts[i]) })
	e.texts, e.indexes = e.texts[:0], map[string]int64{}
}

// WriteMeta writes the members of "meta". The marker schema lists its fields under fieldsKey.
func (e *Exporter) WriteMeta(interval int64, fieldsKey string) {
	meta := &e.Profile.Meta
	var start int64
	if !meta.Start.IsZero() {
		start = meta.Start.UnixNano()
	}
	e.Raw(`"version":`).Int(geckoVersion).Raw(`,"interval":`).Millis(interval).Raw(`,"startTime":`).Millis(start)
	e.Raw(`,"product":`).Text(cmp.Or(meta.Program, "jsprof")).Raw(`,"processType":0,"stackwalk":0`)
	if e.Profile.Column(profile.CPUTime) != nil {
		e.Raw(`,"sampleUnits":{"time":"ms","eventDelay":"ms","threadCPUDelta":"ns"}`)
	}
	e.Raw(`,"categories":`).Array(len(categories), func(i int) {
		e.Raw(`{"name":`).Text(categories[i].name).Raw(`,"color":`).Text(categories[i].color).Raw(`,"subcategories":`)
		e.Array(int(profile.TierOptimized)+1, func(tier int) { e.Text(subcategoryName(e.Tracks[0].Engine, profile.Tier(tier))) }).Raw("}")
	})
	e.Raw(`,"markerSchema":[{"name":"jsprof","tableLabel":"{marker.data.jsprofKind} {marker.data.name}","display":["marker-chart","marker-table","timeline-overview"],`)
	e.Text(fieldsKey).Raw(`:[{"key":"jsprofKind","label":"Kind","format":"string"},{"key":"name","label":"Details","format":"string"},{"key":"jsprofCount","label":"Count","format":"integer"}]}],`)
	e.Weights.WriteExtension(e.Writer)
}

// WriteLib writes the members that name a library.
func (e *Exporter) WriteLib(m *profile.Mapping) {
	name := path.Base(m.Path)
	e.Raw(`"arch":"","name":`).Text(name).Raw(`,"path":`).Text(m.Path).Raw(`,"debugName":`).Text(name).Raw(`,"debugPath":`).Text(m.Path)
	e.Raw(`,"breakpadId":"","codeId":`).Text(m.BuildID)
}

// WriteThread writes the members that describe a thread, but for its process id.
func (e *Exporter) WriteThread(t *interchange.Track) {
	e.Raw(`"name":`).Text(t.Name).Raw(`,"processType":`).Text(t.Process).Raw(`,"processName":`).Text(t.Process).Raw(`,"engine":`).Text(string(t.Engine))
	e.Raw(`,"tid":`).Int(int64(t.TID)).Raw(`,"registerTime":0,"unregisterTime":null`)
}

// WriteCategory writes a frame's category, or null if it takes that of its caller.
func (e *Exporter) WriteCategory(f *profile.Frame) {
	if f.Category == profile.CategoryOther && f.Tier == profile.TierNone {
		e.Raw("null")
	} else {
		e.Int(int64(f.Category))
	}
}

// Phase returns the phase of a marker.
func Phase(m *profile.Marker) int64 {
	if m.Duration > 0 {
		return phaseInterval
	}
	return phaseInstant
}

// WritePayload writes the members of a marker's data, but for its stack.
func (e *Exporter) WritePayload(m *profile.Marker) {
	e.Raw(`"type":"jsprof","jsprofKind":`).Text(m.Kind.String()).Raw(`,"name":`).Text(m.Detail)
	if m.Count != 0 {
		e.Raw(`,"jsprofCount":`).Int(m.Count)
	}
}

// IsJS reports whether the viewer should take a function for JavaScript.
func IsJS(f *profile.Function) bool { return f.Kind == profile.KindJS || f.Kind == profile.KindWasm }

// RelevantForJS reports whether the viewer's JavaScript-only view should show a function that is not.
func RelevantForJS(f *profile.Function) bool {
	return !IsJS(f) && !f.Internal && f.Kind != profile.KindNative && f.Kind != profile.KindKernel
}

const internalKind = "internal "

// OwnKind is the inverse of [Code.OwnKind].
func OwnKind(f *profile.Function) string {
	if f.Internal {
		return internalKind + f.Kind.String()
	}
	return f.Kind.String()
}

// SourceID returns what tells a source from others that have its URL.
func SourceID(id profile.SourceID) string { return strconv.Itoa(int(id)) }
