package otlp

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash/crc32"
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
	// ForBackEnd implies Aggregate, and suits stores such as Pyroscope. They know CPU time only as a count of
	// samples with a period, here of a millisecond, and would make a series of each process's and thread's id.
	ForBackEnd bool
}

// countedPeriod is the CPU time that one counts for under [Options.ForBackEnd].
const countedPeriod = time.Millisecond

// WriteTotals writes a request as [Options.ForBackEnd] describes.
func WriteTotals(w io.Writer, p *profile.Profile) error {
	_, err := w.Write(Marshal(p, Options{ForBackEnd: true}))
	return err
}

// Write writes a request with the default options.
func Write(w io.Writer, p *profile.Profile) error {
	for _, part := range encode(p, Options{}) {
		if _, err := w.Write(part); err != nil {
			return err
		}
	}
	return nil
}

// Marshal encodes a request with one resource for each process, and in it one
// profile for each value type, the weight first.
func Marshal(p *profile.Profile, opts Options) []byte { return bytes.Join(encode(p, opts), nil) }

func encode(p *profile.Profile, opts Options) (request wire.Parts) {
	wr := writer{
		Exporter: locations.NewExporter(p, true), profile: p, Options: opts,
		attributes: newTable(nil), paths: make([]profile.StackID, 1),
		links: newTable(link(make([]byte, traceIDSize), make([]byte, spanIDSize))),
	}
	wr.Aggregate = wr.Aggregate || wr.ForBackEnd || p.Meta.Untimed
	wr.group()
	// The stacks and the samples share nothing that changes.
	stacks := make(chan wire.Message, 1)
	go func() { stacks <- wr.encodeStacks() }()
	columns := wr.columns()
	stackRows := <-stacks
	for i, process := range wr.processes {
		var description wire.Message
		var resource, scope wire.Parts
		description.Bytes(scopeName, []byte("jsprof"))
		scope.Add(scopeDescription, description)
		for _, c := range columns {
			scope.Add(scopeProfile, wr.encodeProfile(process, &c, c.samples[i])...)
		}
		resource.Add(resourceDescription, wr.describe(process))
		resource.Add(resourceScope, scope...)
		request.Add(requestResource, resource...)
	}
	request.Add(requestDictionary, wr.dictionary(), stackRows)
	return request
}

type writer struct {
	*locations.Exporter
	Options
	profile           *profile.Profile
	attributes, links table
	paths             []profile.StackID
	processes         []*process
	// contexts holds the encoded attributes and link of samples.
	contexts []wire.Message
	// recordOf gives each sample one of records, which are the series.
	recordOf []uint32
	records  int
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
	record, stack, context uint32
}

func (wr *writer) group() {
	type processKey struct {
		pid  int
		name string
	}
	type known struct {
		owner   *process
		context uint32
	}
	records, recordOf := wr.Records()
	wr.recordOf, wr.records = recordOf, len(records)
	byKey, contexts := map[processKey]*process{}, map[locations.Context]known{}
	stackOf := make([]uint32, len(wr.profile.Stacks))
	var c known
	for i, r := range records {
		if i == 0 || r.Context != records[i-1].Context {
			c = contexts[r.Context]
		}
		if c.owner == nil {
			thread := wr.profile.Threads[r.Thread]
			key := processKey{pid: thread.PID, name: thread.Process}
			if byKey[key] == nil {
				byKey[key] = &process{pid: key.pid, name: key.name}
				wr.processes = append(wr.processes, byKey[key])
			}
			c = known{owner: byKey[key], context: uint32(len(wr.contexts))}
			contexts[r.Context], wr.contexts = c, append(wr.contexts, wr.context(r.Context))
		}
		if r.Path != 0 && stackOf[r.Path] == 0 {
			stackOf[r.Path], wr.paths = uint32(len(wr.paths)), append(wr.paths, r.Path)
		}
		c.owner.series = append(c.owner.series, series{record: uint32(i), stack: stackOf[r.Path], context: c.context})
	}
	if len(wr.processes) == 0 {
		wr.processes = []*process{{}}
	}
}

// context encodes a sample's attributes and link.
func (wr *writer) context(c locations.Context) (sample wire.Message) {
	var list wire.Message
	thread := wr.profile.Threads[c.Thread]
	if thread.TID != 0 && !wr.ForBackEnd {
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
	if p.pid != 0 && !wr.ForBackEnd {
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

// column is one value type, with the encoded samples of each process.
type column struct {
	profile.ValueType
	samples    [][]byte
	duration   time.Duration
	periodType profile.ValueType
	period     uint64
}

func (wr *writer) columns() (columns []column) {
	meta, duration := &wr.profile.Meta, wr.duration()
	add := func(t profile.ValueType, values []int64, measured []bool) {
		c, unit := column{ValueType: t, duration: duration}, int64(1)
		c.periodType, c.period = locations.Period(meta, t)
		if wr.ForBackEnd && t == profile.CPUTime {
			c.ValueType, c.periodType, c.period, unit = profile.SampleCount, t, uint64(countedPeriod), int64(countedPeriod)
		}
		if wr.Aggregate {
			c.samples = wr.encodeSums(values, measured, unit)
		} else {
			c.samples = wr.encodeSamples(values, measured)
		}
		columns = append(columns, c)
	}
	for i, t := range meta.ValueTypes {
		// A second count would be taken for CPU time too.
		if !wr.ForBackEnd || t != profile.SampleCount || !slices.Contains(meta.ValueTypes, profile.CPUTime) {
			add(t, wr.profile.Samples.Values[i], wr.profile.Measured(i))
		}
	}
	// Adding samples up would otherwise lose their number.
	if wr.Aggregate && !wr.ForBackEnd && !meta.Untimed && !slices.Contains(meta.ValueTypes, profile.SampleCount) {
		add(profile.SampleCount, locations.Counts(wr.profile), wr.profile.Measured(0))
	}
	return columns
}

func (wr *writer) encodeProfile(p *process, c *column, samples []byte) wire.Parts {
	var head, tail wire.Message
	sampleType := locations.SampleType(c.ValueType)
	head.Ints(profileSampleType, wr.String(sampleType.Name), wr.String(sampleType.Unit))
	tail.Fixed64(profileTime, uint64(wr.start()))
	tail.Int(profileDuration, uint64(c.duration))
	tail.Ints(profilePeriodType, wr.String(c.periodType.Name), wr.String(c.periodType.Unit))
	tail.Int(profilePeriod, c.period)
	// An id made from the content is the same when a request is sent again. Two
	// checksums stand in for the samples, on which SHA-256 would take ten times as long.
	sums := []uint32{crc32.ChecksumIEEE(samples), crc32.Checksum(samples, crc32.MakeTable(crc32.Castagnoli))}
	id := sha256.Sum256(fmt.Appendln(nil, head, tail, p.pid, len(samples), sums))
	tail.Bytes(profileID, id[:traceIDSize])
	return wire.Parts{head, samples, tail}
}

func (wr *writer) encodeStacks() (stacks wire.Message) {
	lists, size := make([][]byte, len(wr.paths)), 0
	for i, path := range wr.paths {
		lists[i] = wr.Path(path)
		size += wire.SizeOfBytes(wire.SizeOfBytes(len(lists[i])))
	}
	stacks = make(wire.Message, 0, size)
	for _, list := range lists {
		if len(list) == 0 {
			stacks.Bytes(dictionaryStack, nil)
			continue
		}
		stacks.Header(dictionaryStack, wire.SizeOfBytes(len(list)))
		stacks.Bytes(stackLocations, list)
	}
	return stacks
}

// dictionary encodes all tables but the stacks, which must be encoded first.
func (wr *writer) dictionary() (out wire.Message) {
	var row wire.Message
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
	return out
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
