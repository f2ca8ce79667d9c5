package pprof

import (
	"errors"
	"io"
	"math"
	"slices"

	"github.com/klauspost/compress/gzip"

	"github.com/jsprof/jsprof/format/internal/locations"
	"github.com/jsprof/jsprof/format/internal/wire"
	"github.com/jsprof/jsprof/profile"
)

// Write writes a gzipped pprof file.
func Write(w io.Writer, p *profile.Profile) error {
	packer, err := gzip.NewWriterLevel(w, gzip.BestSpeed)
	if err != nil {
		return err
	}
	return errors.Join(encode(packer, p), packer.Close())
}

// WriteUncompressed is [Write] without gzip, for back ends that limit the unpacked size.
func WriteUncompressed(w io.Writer, p *profile.Profile) error { return encode(w, p) }

type writer struct {
	*locations.Exporter
	profile *profile.Profile
	out     wire.Message
}

func encode(w io.Writer, p *profile.Profile) error {
	wr := writer{Exporter: locations.NewExporter(p, false), profile: p}
	types, columns := sampleTypes(p)
	for _, t := range types {
		t = locations.SampleType(t)
		wr.out.Ints(profileSampleType, wr.String(t.Name), wr.String(t.Unit))
	}
	records, recordOf := wr.Records()
	sums := addUp(columns, len(records), recordOf)
	labels := map[locations.Context]wire.Message{}
	var sample, list wire.Message
	for i, r := range records {
		sample, list = sample[:0], list[:0]
		sample.Bytes(sampleLocation, wr.Path(r.Path))
		for _, sum := range sums[i*len(columns):][:len(columns)] {
			list.Varint(uint64(sum))
		}
		sample.Bytes(sampleValue, list)
		if _, ok := labels[r.Context]; !ok {
			labels[r.Context] = wr.labels(r.Context)
		}
		sample = append(sample, labels[r.Context]...)
		wr.out.Bytes(profileSample, sample)
		// Deep stacks make the output much larger than the profile.
		if len(wr.out) > 256<<10 {
			if _, err := w.Write(wr.out); err != nil {
				return err
			}
			wr.out = wr.out[:0]
		}
	}
	wr.writeMeta()
	wr.writeTables()
	_, err := w.Write(wr.out)
	return err
}

// sampleTypes puts the count of samples first and the weight last, as readers expect.
func sampleTypes(p *profile.Profile) ([]profile.ValueType, [][]int64) {
	types := append(slices.Clone(p.Meta.ValueTypes[1:]), p.Meta.ValueTypes[0])
	columns := append(slices.Clone(p.Samples.Values[1:]), p.Samples.Values[0])
	if i := slices.Index(types, profile.SampleCount); i >= 0 && i < len(types)-1 {
		moveToFront(types, i)
		moveToFront(columns, i)
	} else if i < 0 && !p.Meta.Untimed && !slices.Contains(types, profile.Calls) {
		types, columns = slices.Insert(types, 0, profile.SampleCount), slices.Insert(columns, 0, locations.Counts(p))
	}
	return types, columns
}

// addUp returns each record's values, one record after another.
func addUp(columns [][]int64, records int, recordOf []uint32) []int64 {
	sums := make([]int64, records*len(columns))
	for c, column := range columns {
		for i, record := range recordOf {
			sums[int(record)*len(columns)+c] += column[i]
		}
	}
	return sums
}

func (wr *writer) labels(c locations.Context) (m wire.Message) {
	text := func(key, value string) {
		if value != "" {
			m.Ints(sampleLabel, wr.String(key), wr.String(value))
		}
	}
	number := func(key string, value int) {
		if value != 0 {
			m.Ints(sampleLabel, wr.String(key), 0, uint64(value))
		}
	}
	thread := wr.profile.Threads[c.Thread]
	text(labelThread, thread.Name)
	number(labelTID, thread.TID)
	text(labelProcess, thread.Process)
	number(labelPID, thread.PID)
	for _, attr := range wr.profile.AttrSets[c.Attrs] {
		text(attr.Key, attr.Value)
	}
	return m
}

func (wr *writer) writeMeta() {
	meta := &wr.profile.Meta
	weight := meta.ValueTypes[0]
	if !meta.Start.IsZero() {
		wr.out.Int(profileTime, uint64(meta.Start.UnixNano()))
	}
	wr.out.Int(profileDuration, uint64(meta.Duration))
	periodType, period := locations.Period(meta, weight)
	wr.out.Ints(profilePeriodType, wr.String(periodType.Name), wr.String(periodType.Unit))
	wr.out.Int(profilePeriod, period)
	for _, note := range comments(wr.profile) {
		wr.out.Int(profileComment, wr.String(note))
	}
	wr.out.Int(profileDefaultSampleType, wr.String(locations.SampleType(weight).Name))
}

func (wr *writer) writeTables() {
	// pprof heads its reports with the file of the first mapping.
	const hasSymbols = 1
	if program := wr.profile.Meta.Program; program != "" {
		wr.out.Ints(profileMapping, uint64(len(wr.Mappings)), 0, 0, 0, wr.String(program), 0, hasSymbols)
	}
	for id := 1; id < len(wr.Mappings); id++ {
		m := wr.Mappings[id]
		// A mapping of all memory says that addresses are already the file's own.
		wr.out.Ints(profileMapping, uint64(id), 0, math.MaxUint64, 0, m.File, m.BuildID, hasSymbols, hasSymbols, hasSymbols, hasSymbols)
	}
	var location wire.Message
	for id := 1; id < len(wr.Locations); id++ {
		l := &wr.Locations[id]
		location = location[:0]
		location.Int(locationID, uint64(id))
		location.Int(locationMapping, l.Mapping)
		location.Int(locationAddress, l.Address)
		for _, line := range l.Lines {
			location.Ints(locationLine, line.Function, line.Line, line.Column)
		}
		wr.out.Bytes(profileLocation, location)
	}
	for id := 1; id < len(wr.Functions); id++ {
		// With a system name, pprof would shorten JavaScript names as if they were C++.
		f := wr.Functions[id]
		wr.out.Ints(profileFunction, uint64(id), f.Name, 0, f.File, f.Line)
	}
	for _, s := range wr.Strings {
		wr.out.Bytes(profileString, []byte(s))
	}
}
