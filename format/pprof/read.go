package pprof

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/jsprof/jsprof/format/internal/locations"
	"github.com/jsprof/jsprof/format/internal/wire"
	"github.com/jsprof/jsprof/profile"
)

// Read reads an uncompressed pprof file. The default sample type, or else the last, becomes the weight.
func Read(r io.Reader) (*profile.Profile, error) {
	data, err := io.ReadAll(r)
	if err != nil {
		return nil, err
	}
	rd := reader{Importer: locations.Importer{Decoder: &wire.Decoder{}}, contexts: map[string]profile.Sample{}}
	rd.readTables(data)
	rd.readMeta(data)
	if rd.Err != nil {
		return nil, rd.Err
	}
	rd.Allow(len(data))
	rd.Prepare()
	for f := rd.Fields(data); f.Next(); {
		if f.Number == profileSample {
			rd.readSample(f.Bytes)
		}
	}
	if rd.Err != nil {
		return nil, rd.Err
	}
	return rd.Builder.Profile, rd.Builder.Validate()
}

type reader struct {
	locations.Importer
	mappings, functions, locations ids
	columns                        []column
	// contexts holds the thread and attributes for each run of labels.
	contexts map[string]profile.Sample

	stack, raw []uint64
	values     []int64
	labels     wire.Message
}

// column says where in a sample one of the profile's values is.
type column struct {
	index  int
	factor int64
}

// ids finds the row that has an id. Nearly all writers count from 1, which needs no map.
type ids struct {
	inOrder, rows uint64
	others        map[uint64]uint64
}

func (x *ids) add(id uint64) {
	if x.rows++; id == x.rows && x.others == nil {
		x.inOrder++
		return
	}
	if x.others == nil {
		x.others = map[uint64]uint64{}
	}
	x.others[id] = x.rows
}

func (rd *reader) row(what string, x *ids, id uint64) uint64 {
	if id <= x.inOrder {
		return id
	}
	row, ok := x.others[id]
	if !ok {
		rd.Fail(fmt.Errorf("%s %d is used but not defined", what, id))
	}
	return row
}

func (rd *reader) readTables(data []byte) {
	// Counting first refuses a bomb before it takes any memory.
	for f := rd.Fields(data); f.Next(); {
		if f.Number != profileSample {
			rd.CountRow()
		}
	}
	rd.Mappings, rd.Functions, rd.Locations = make([]locations.Mapping, 1), make([]locations.Function, 1), make([]locations.Location, 1)
	for f := rd.Fields(data); f.Next(); {
		switch f.Number {
		case profileString:
			rd.Strings = append(rd.Strings, string(f.Bytes))
		case profileMapping:
			m := rd.Ints(f.Bytes)
			rd.mappings.add(m[mappingID])
			rd.Mappings = append(rd.Mappings, locations.Mapping{File: m[mappingFile], BuildID: m[mappingBuildID], Bias: m[mappingStart] - m[mappingOffset]})
		case profileFunction:
			m := rd.Ints(f.Bytes)
			rd.functions.add(m[functionID])
			rd.Functions = append(rd.Functions, locations.Function{Name: cmp.Or(m[functionName], m[functionSymbol]), File: m[functionFile], Line: m[functionLine]})
		case profileLocation:
			rd.readLocation(f.Bytes)
		}
	}
	if len(rd.Strings) == 0 {
		rd.Fail(errors.New("it has no string table: it is cut short or corrupt"))
	}
	for i := range rd.Locations {
		location := &rd.Locations[i]
		// Like pprof itself, take a mapping that is not there for none.
		if location.Mapping > rd.mappings.inOrder {
			location.Mapping = rd.mappings.others[location.Mapping]
		}
		for j, line := range location.Lines {
			location.Lines[j].Function = rd.row("function", &rd.functions, line.Function)
		}
	}
}

func (rd *reader) readLocation(message []byte) {
	var location locations.Location
	var id uint64
	for f := rd.Fields(message); f.Next(); {
		switch f.Number {
		case locationID:
			id = f.Int
		case locationMapping:
			location.Mapping = f.Int
		case locationAddress:
			location.Address = f.Int
		case locationLine:
			location.Lines = append(location.Lines, rd.Line(f.Bytes))
		}
	}
	rd.locations.add(id)
	rd.Locations = append(rd.Locations, location)
}

func (rd *reader) readMeta(data []byte) {
	meta := profile.Meta{Sampler: "pprof", Untimed: true}
	var names, comments []uint64
	var period, periodTick int64
	var defaultName string
	for f := rd.Fields(data); f.Next(); {
		switch f.Number {
		case profileSampleType:
			t, factor := rd.ValueType(f.Bytes)
			names = append(names, rd.Ints(f.Bytes)[valueTypeName])
			meta.ValueTypes, rd.columns = append(meta.ValueTypes, t), append(rd.columns, column{len(rd.columns), factor})
		case profileTime:
			if f.Int != 0 {
				meta.Start = time.Unix(0, int64(f.Int))
			}
		case profileDuration:
			meta.Duration = max(time.Duration(f.Int), 0)
		case profilePeriodType:
			if t, factor := rd.ValueType(f.Bytes); t.Unit == profile.Nanoseconds {
				periodTick = factor
			}
		case profilePeriod:
			period = int64(f.Int)
		case profileComment:
			comments = f.Varints(comments)
		case profileDefaultSampleType:
			defaultName = rd.String(f.Int)
		}
	}
	if len(names) == 0 {
		rd.Fail(errors.New("it has no sample type"))
		return
	}
	meta.Period = max(time.Duration(period*periodTick), 0)
	weight := len(names) - 1
	for i, name := range names {
		if defaultName != "" && rd.String(name) == defaultName {
			weight = i
			break
		}
	}
	locations.RestoreTypes(meta.ValueTypes)
	moveToFront(meta.ValueTypes, weight)
	moveToFront(rd.columns, weight)
	rd.Builder = profile.NewBuilder(meta)
	for _, comment := range comments {
		if text := rd.String(comment); text != "" {
			addComment(rd.Builder, text)
		}
	}
}

func moveToFront[T any](s []T, i int) {
	front := s[i]
	copy(s[1:], s[:i])
	s[0] = front
}

func (rd *reader) readSample(message []byte) {
	rd.stack, rd.raw, rd.values, rd.labels = rd.stack[:0], rd.raw[:0], rd.values[:0], rd.labels[:0]
	for f := rd.Fields(message); f.Next(); {
		switch f.Number {
		case sampleLocation:
			rd.stack = f.Varints(rd.stack)
		case sampleValue:
			rd.raw = f.Varints(rd.raw)
		case sampleLabel:
			rd.labels.Bytes(sampleLabel, f.Bytes)
		}
	}
	if len(rd.raw) != len(rd.columns) {
		rd.Fail(fmt.Errorf("a sample has %d values for %d sample types", len(rd.raw), len(rd.columns)))
		return
	}
	for _, c := range rd.columns {
		rd.values = append(rd.values, int64(rd.raw[c.index])*c.factor)
	}
	for i, id := range rd.stack {
		rd.stack[i] = rd.row("location", &rd.locations, id)
	}
	sample, ok := rd.contexts[string(rd.labels)]
	if !ok {
		sample = rd.readLabels(rd.labels)
		rd.contexts[string(rd.labels)] = sample
	}
	sample.Stack = rd.Stack(rd.stack)
	rd.Builder.AddSample(sample, rd.values...)
}

func (rd *reader) readLabels(labels []byte) profile.Sample {
	var thread profile.Thread
	var attrs []profile.Attr
	for f := rd.Fields(labels); f.Next(); {
		m := rd.Ints(f.Bytes)
		key, text := rd.String(m[labelKey]), rd.String(m[labelString])
		if m[labelString] == 0 {
			text = strconv.FormatInt(int64(m[labelNumber]), 10)
		}
		id, notNumber := strconv.Atoi(text)
		switch {
		case key == labelThread || key == "thread name":
			thread.Name = text
		case key == labelProcess:
			thread.Process = text
		case (key == labelTID || key == "thread id") && notNumber == nil:
			thread.TID = id
		case key == labelPID && notNumber == nil:
			thread.PID = id
		default:
			attrs = append(attrs, profile.Attr{Key: key, Value: text})
		}
		if rd.Spend(len(key) + len(text)); rd.Err != nil {
			return profile.Sample{}
		}
	}
	return profile.Sample{Thread: rd.Builder.Thread(thread), Attrs: rd.Builder.AttrSet(attrs...)}
}
