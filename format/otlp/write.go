package otlp

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/jsprof/jsprof/format/internal/locations"
	"github.com/jsprof/jsprof/format/internal/wire"
	"github.com/jsprof/jsprof/profile"
)

// Options adjust [Marshal].
type Options struct {
	// Resource returns more attributes for a process, such as service.name. It may be nil.
	Resource func(pid int) []profile.Attr
	// Aggregate adds up equal samples and leaves out their times, which makes the request smaller.
	Aggregate bool
}

// Write writes a request with the default options.
func Write(w io.Writer, p *profile.Profile) error {
	_, err := w.Write(Marshal(p, Options{}))
	return err
}

// Marshal encodes a request with one resource for each process, and in it one
// profile for each value type, the weight first.
func Marshal(p *profile.Profile, opts Options) []byte {
	wr := writer{
		Exporter: locations.NewExporter(p, true), profile: p, Options: opts,
		attributes: newTable(nil), paths: make([]profile.StackID, 1),
		links: newTable(link(make([]byte, traceIDSize), make([]byte, spanIDSize))),
	}
	wr.Aggregate = wr.Aggregate || p.Meta.Untimed
	var request wire.Parts
	for _, process := range wr.group() {
		var resource wire.Parts
		resource.Add(resourceDescription, wr.describe(process))
		resource.Add(resourceScope, wr.scope(process)...)
		request.Add(requestResource, resource...)
	}
	request.Add(requestDictionary, wr.dictionary()...)
	return bytes.Join(request, nil)
}

type writer struct {
	*locations.Exporter
	Options
	profile           *profile.Profile
	attributes, links table
	paths             []profile.StackID
}

// table interns encoded rows.
type table struct {
	rows  []string
	index map[string]uint64
}

func newTable(zero []byte) table {
	return table{[]string{string(zero)}, map[string]uint64{string(zero): 0}}
}

func (t *table) add(row []byte) uint64 { return locations.Intern(t.index, &t.rows, string(row)) }

type process struct {
	pid    int
	name   string
	series []series
}

// series is the samples that share a stack and a context.
type series struct {
	stack uint64
	// context is the encoded attributes and link.
	context wire.Message
	samples []uint32
}

func (wr *writer) group() []*process {
	type processKey struct {
		pid  int
		name string
	}
	type known struct {
		owner   *process
		encoded wire.Message
	}
	records, recordOf := wr.Records()
	ends := make([]uint32, len(records)+1)
	for _, record := range recordOf {
		ends[record+1]++
	}
	for i := range records {
		ends[i+1] += ends[i]
	}
	samples := make([]uint32, len(recordOf))
	for i, record := range recordOf {
		samples[ends[record]] = uint32(i)
		ends[record]++
	}

	var processes []*process
	byKey, contexts := map[processKey]*process{}, map[locations.Context]known{}
	stackOf, start := make([]uint64, len(wr.profile.Stacks)), uint32(0)
	for i, r := range records {
		c, ok := contexts[r.Context]
		if !ok {
			thread := wr.profile.Threads[r.Thread]
			key := processKey{thread.PID, thread.Process}
			if byKey[key] == nil {
				byKey[key] = &process{pid: key.pid, name: key.name}
				processes = append(processes, byKey[key])
			}
			c = known{byKey[key], wr.context(r.Context)}
			contexts[r.Context] = c
		}
		if r.Path != 0 && stackOf[r.Path] == 0 {
			stackOf[r.Path], wr.paths = uint64(len(wr.paths)), append(wr.paths, r.Path)
		}
		c.owner.series, start = append(c.owner.series, series{stackOf[r.Path], c.encoded, samples[start:ends[i]]}), ends[i]
	}
	if len(processes) == 0 {
		return []*process{{}}
	}
	return processes
}

// context encodes a sample's attributes and link.
func (wr *writer) context(c locations.Context) (sample wire.Message) {
	var list wire.Message
	thread := wr.profile.Threads[c.Thread]
	if thread.TID != 0 {
		list.Varint(wr.attribute(keyTID, intValue(thread.TID)))
	}
	if thread.Name != "" {
		list.Varint(wr.attribute(keyThread, stringValue(thread.Name)))
	}
	// Keys must be unique, so the values of a repeated key become an array.
	var keys []string
	values := map[string][]string{}
	for _, attr := range wr.profile.AttrSets[c.Attrs] {
		if values[attr.Key] == nil {
			keys = append(keys, attr.Key)
		}
		values[attr.Key] = append(values[attr.Key], attr.Value)
	}
	trace, span := hexID(values[AttrTraceID], traceIDSize), hexID(values[AttrSpanID], spanIDSize)
	linked := trace != nil && span != nil
	for _, key := range keys {
		if !linked || key != AttrTraceID && key != AttrSpanID {
			list.Varint(wr.attribute(key, stringValue(values[key]...)))
		}
	}
	if len(list) > 0 {
		sample.Bytes(sampleAttributes, list)
	}
	if linked {
		sample.Int(sampleLink, wr.links.add(link(trace, span)))
	}
	return sample
}

func hexID(values []string, size int) []byte {
	if id, err := hex.DecodeString(strings.Join(values, ",")); err == nil && len(id) == size {
		return id
	}
	return nil
}

func link(trace, span []byte) (m wire.Message) {
	m.Bytes(linkTrace, trace)
	m.Bytes(linkSpan, span)
	return m
}

func stringValue(values ...string) (m wire.Message) {
	if len(values) == 1 {
		m.Bytes(anyString, []byte(strings.ToValidUTF8(values[0], "\uFFFD")))
		return m
	}
	var array wire.Message
	for _, value := range values {
		array.Bytes(arrayElement, stringValue(value))
	}
	m.Bytes(anyArray, array)
	return m
}

func intValue(n int) (m wire.Message) {
	m.ExplicitInt(anyInt, uint64(n))
	return m
}

func (wr *writer) attribute(key string, value wire.Message) uint64 {
	var m wire.Message
	m.Int(attributeKey, wr.String(key))
	m.Bytes(attributeValue, value)
	return wr.attributes.add(m)
}

func (wr *writer) describe(p *process) (description wire.Message) {
	seen := map[string]bool{}
	add := func(key string, value wire.Message) {
		if !seen[key] {
			seen[key] = true
			var pair wire.Message
			pair.Bytes(keyValueKey, []byte(strings.ToValidUTF8(key, "\uFFFD")))
			pair.Bytes(keyValueValue, value)
			description.Bytes(descriptionAttribute, pair)
		}
	}
	if p.pid != 0 {
		add(keyPID, intValue(p.pid))
	}
	if wr.Resource != nil {
		for _, attr := range wr.Resource(p.pid) {
			add(attr.Key, stringValue(attr.Value))
		}
	}
	if p.name != "" {
		add(keyProcess, stringValue(p.name))
	}
	return description
}

func (wr *writer) scope(p *process) (scope wire.Parts) {
	var description wire.Message
	description.Bytes(scopeName, []byte("jsprof"))
	scope.Add(scopeDescription, description)
	meta := &wr.profile.Meta
	for i, t := range meta.ValueTypes {
		scope.Add(scopeProfile, wr.column(p, t, wr.profile.Samples.Values[i]))
	}
	// Adding samples up would otherwise lose their number.
	if wr.Aggregate && !meta.Untimed && !slices.Contains(meta.ValueTypes, profile.SampleCount) {
		scope.Add(scopeProfile, wr.column(p, profile.SampleCount, slices.Repeat([]int64{1}, wr.profile.Samples.Len())))
	}
	return scope
}

func (wr *writer) column(p *process, t profile.ValueType, values []int64) (out wire.Message) {
	meta := &wr.profile.Meta
	var start, end time.Duration
	if !meta.Start.IsZero() {
		start = time.Duration(meta.Start.UnixNano())
	}
	out.Ints(profileSampleType, wr.String(t.Name), wr.String(t.Unit))
	const seriesBytes, sampleBytes = 24, 12
	size := 0
	for _, s := range p.series {
		if size += seriesBytes + len(s.context); !wr.Aggregate {
			size += sampleBytes * len(s.samples)
		}
	}
	out = slices.Grow(out, size)
	var sample, list, times wire.Message
	for _, s := range p.series {
		list, times = list[:0], times[:0]
		var sum int64
		for _, i := range s.samples {
			if sum += values[i]; !wr.Aggregate {
				at := wr.profile.Samples.Time[i]
				list.Varint(uint64(values[i]))
				times = binary.LittleEndian.AppendUint64(times, uint64(start+at))
				// Times must lie before the end.
				end = max(end, at+1)
			}
		}
		if wr.Aggregate {
			list.Varint(uint64(sum))
		}
		sample = sample[:0]
		sample.Int(sampleStack, s.stack)
		sample = append(sample, s.context...)
		sample.Bytes(sampleValues, list)
		if len(times) > 0 {
			sample.Bytes(sampleTimes, times)
		}
		out.Bytes(profileSample, sample)
	}
	out.Fixed64(profileTime, uint64(start))
	out.Int(profileDuration, uint64(max(end, meta.Duration)))
	period := locations.PeriodType(meta)
	out.Ints(profilePeriodType, wr.String(period.Name), wr.String(period.Unit))
	out.Int(profilePeriod, uint64(meta.Period))
	// An id made from the content is the same when a request is sent again.
	hash := sha256.New()
	hash.Write(out)
	hash.Write(intValue(p.pid))
	out.Bytes(profileID, hash.Sum(nil)[:traceIDSize])
	return out
}

func (wr *writer) dictionary() wire.Parts {
	var out, stacks, row, list wire.Message
	for _, path := range wr.paths {
		row, list = row[:0], list[:0]
		if wr.AppendPath(&list, path); len(list) > 0 {
			row.Bytes(stackLocations, list)
		}
		stacks.Bytes(dictionaryStack, row)
	}
	out.Bytes(dictionaryMapping, nil)
	for _, m := range wr.Mappings[1:] {
		row = row[:0]
		row.Int(mappingLimit, math.MaxUint64)
		row.Int(mappingFile, m.File)
		if m.BuildID != 0 {
			row.Int(mappingAttributes, wr.attribute(keyBuildID, stringValue(wr.Strings[m.BuildID])))
		}
		out.Bytes(dictionaryMapping, row)
	}
	out.Bytes(dictionaryLocation, nil)
	details := map[locations.Detail]wire.Message{}
	for _, l := range wr.Locations[1:] {
		row = row[:0]
		row.Int(locationMapping, l.Mapping)
		row.Int(locationAddress, l.Address)
		for _, line := range l.Lines {
			row.Ints(locationLine, line.Function, line.Line, line.Column)
		}
		if details[l.Detail] == nil {
			details[l.Detail] = wr.detail(l.Detail)
		}
		row.Bytes(locationAttributes, details[l.Detail])
		out.Bytes(dictionaryLocation, row)
	}
	for _, f := range wr.Functions {
		out.Ints(dictionaryFunction, f.Name, 0, f.File, f.Line)
	}
	for _, link := range wr.links.rows {
		out.Bytes(dictionaryLink, []byte(link))
	}
	for _, s := range wr.Strings {
		out.Bytes(dictionaryString, []byte(s))
	}
	for _, attribute := range wr.attributes.rows {
		out.Bytes(dictionaryAttribute, []byte(attribute))
	}
	return wire.Parts{out, stacks}
}

func (wr *writer) detail(d locations.Detail) (list wire.Message) {
	// The conventions have no value for other engines, and back ends show this one as JavaScript.
	frameType := frameV8
	switch d.Kind {
	case profile.KindNative, profile.KindUnknown:
		frameType = frameNative
	case profile.KindKernel:
		frameType = frameKernel
	}
	list.Varint(wr.attribute(keyFrameType, stringValue(frameType)))
	if d.Tier != profile.TierNone {
		list.Varint(wr.attribute(keyTier, stringValue(d.Tier.String())))
	}
	if d.Category != profile.CategoryOther {
		list.Varint(wr.attribute(keyCategory, stringValue(d.Category.String())))
	}
	return list
}
