package otlp

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/jsprof/jsprof/format/internal/locations"
	"github.com/jsprof/jsprof/format/internal/wire"
	"github.com/jsprof/jsprof/profile"
)

// MaxSampleTypes is the most that one request may have, since each is a column of every sample.
const MaxSampleTypes = 16

// Read reads one request. The sample type of its first profile becomes the weight.
func Read(r io.Reader) (*profile.Profile, error) {
	data, err := io.ReadAll(r)
	if err != nil {
		return nil, err
	}
	rd := reader{start: math.MaxInt64}
	rd.Decoder, rd.Builder = &wire.Decoder{}, profile.NewBuilder(profile.Meta{Sampler: "otlp", Untimed: true})
	var dictionaries [][]byte
	for f := rd.Fields(data); f.Next(); {
		if f.Number == requestDictionary {
			dictionaries = append(dictionaries, f.Bytes)
		}
	}
	switch len(dictionaries) {
	case 0:
		rd.Fail(errors.New("it has no dictionary: it is cut short, not a request of profiles, or from a schema older than 0.1"))
	case 1:
		rd.read(dictionaries[0], len(data))
	default:
		rd.Fail(errors.New("it holds several requests run together; keep each in a file of its own"))
	}
	for f := rd.Fields(data); f.Next(); {
		if f.Number == requestResource {
			rd.readResource(f.Bytes)
		}
	}
	if len(rd.Builder.Meta.ValueTypes) == 0 {
		rd.Fail(errors.New("it holds no profile"))
	}
	if rd.Err != nil {
		return nil, rd.Err
	}
	rd.finish()
	return rd.Builder.Profile, rd.Builder.Validate()
}

type reader struct {
	dictionary
	// rows have times since 1970. A column may be shorter than rows, the rest being zero.
	rows       []profile.Sample
	columns    [][]int64
	start, end time.Duration

	process  profile.Thread
	contexts map[string]profile.Sample

	key                    wire.Message
	indexes, values, times []uint64
}

func (rd *reader) readResource(message []byte) {
	rd.process, rd.contexts = profile.Thread{}, map[string]profile.Sample{}
	for f := rd.Fields(message); f.Next(); {
		if f.Number == resourceDescription {
			for pair := rd.Fields(f.Bytes); pair.Next(); {
				if pair.Number == descriptionAttribute {
					identify(&rd.process, rd.readKeyValue(pair.Bytes))
				}
			}
		}
	}
	for f := rd.Fields(message); f.Next(); {
		if f.Number != resourceScope {
			continue
		}
		first := len(rd.rows)
		for inner := rd.Fields(f.Bytes); inner.Next(); {
			if inner.Number == scopeProfile {
				rd.readProfile(inner.Bytes, first)
			}
		}
	}
}

func (rd *reader) readKeyValue(message []byte) (attr profile.Attr) {
	for f := rd.Fields(message); f.Next(); {
		switch f.Number {
		case keyValueKey:
			attr.Key = string(f.Bytes)
		case keyValueKeyIndex:
			attr.Key = rd.String(f.Int)
		case keyValueValue:
			attr.Value = rd.scalar(f.Bytes)
		}
	}
	return attr
}

// identify reports whether attr is one that says which thread ran.
func identify(thread *profile.Thread, attr profile.Attr) bool {
	var err error
	switch attr.Key {
	case keyPID:
		thread.PID, err = strconv.Atoi(attr.Value)
	case keyTID:
		thread.TID, err = strconv.Atoi(attr.Value)
	case keyProcess:
		thread.Process = attr.Value
	case keyThread:
		thread.Name = attr.Value
	default:
		return false
	}
	return err == nil
}

// readProfile adds a profile of the scope whose rows begin at first.
func (rd *reader) readProfile(message []byte, first int) {
	meta := &rd.Builder.Meta
	var sampleType profile.ValueType
	var start, duration, period, periodTick time.Duration
	factor := int64(1)
	for f := rd.Fields(message); f.Next(); {
		switch f.Number {
		case profileSampleType:
			sampleType, factor = rd.ValueType(f.Bytes)
		case profileTime:
			start = time.Duration(f.Int)
		case profileDuration:
			duration = time.Duration(f.Int)
		case profilePeriodType:
			if t, tick := rd.ValueType(f.Bytes); t.Unit == profile.Nanoseconds {
				periodTick = time.Duration(tick)
			}
		case profilePeriod:
			period = time.Duration(f.Int)
		}
	}
	rd.start, rd.end = min(rd.start, start), max(rd.end, start+duration)
	meta.Period = cmp.Or(meta.Period, max(period*periodTick, 0))
	column := slices.Index(meta.ValueTypes, sampleType)
	if column < 0 {
		if column = len(rd.columns); column == MaxSampleTypes {
			rd.Fail(fmt.Errorf("it has more than %d sample types", MaxSampleTypes))
			return
		}
		meta.ValueTypes, rd.columns = append(meta.ValueTypes, sampleType), append(rd.columns, nil)
	}

	before := len(rd.rows)
	// A sample with a time takes at least this much of the message.
	const sampleBytes = 11
	values := make([]int64, 0, len(message)/sampleBytes)
	rd.rows = slices.Grow(rd.rows, cap(values))
	for f := rd.Fields(message); f.Next(); {
		if f.Number == profileSample {
			values = rd.readSample(f.Bytes, start, factor, values)
		}
	}
	// Profiles of one scope that list the same samples measure them in different ways.
	if len(rd.columns[column]) <= first && slices.Equal(rd.rows[first:before], rd.rows[before:]) {
		rd.rows, before = rd.rows[:before], first
	}
	rd.columns[column] = append(padded(rd.columns[column], before), values...)
}

func padded(column []int64, length int) []int64 {
	return append(column, make([]int64, length-len(column))...)
}

func (rd *reader) readSample(message []byte, start time.Duration, factor int64, values []int64) []int64 {
	rd.indexes, rd.values, rd.times = rd.indexes[:0], rd.values[:0], rd.times[:0]
	var stack, link uint64
	for f := rd.Fields(message); f.Next(); {
		switch f.Number {
		case sampleStack:
			stack = f.Int
		case sampleAttributes:
			rd.indexes = f.Varints(rd.indexes)
		case sampleLink:
			link = f.Int
		case sampleValues:
			rd.values = f.Varints(rd.values)
		case sampleTimes:
			rd.times = f.Fixed64s(rd.times)
		}
	}
	sample := rd.context(rd.indexes, link)
	sample.Stack, sample.Time = rd.stack(stack), start
	if len(rd.times) > 0 && len(rd.values) > 0 && len(rd.times) != len(rd.values) {
		rd.Fail(fmt.Errorf("a sample has %d values for %d timestamps", len(rd.values), len(rd.times)))
		return values
	}
	if len(rd.times) == 0 && len(rd.values) > 1 {
		// Without times, nothing tells the values apart.
		for _, value := range rd.values[1:] {
			rd.values[0] += value
		}
		rd.values = rd.values[:1]
	}
	for i := range max(len(rd.values), len(rd.times)) {
		value := int64(1)
		if len(rd.values) > 0 {
			value = int64(rd.values[i])
		}
		if len(rd.times) > 0 {
			sample.Time = time.Duration(rd.times[i])
			rd.start, rd.Builder.Meta.Untimed = min(rd.start, sample.Time), false
		}
		rd.rows, values = append(rd.rows, sample), append(values, value*factor)
	}
	return values
}

func (rd *reader) context(attributes []uint64, link uint64) profile.Sample {
	rd.key = rd.key[:0]
	rd.key.Varint(link)
	for _, index := range attributes {
		rd.key.Varint(index)
	}
	sample, ok := rd.contexts[string(rd.key)]
	if !ok {
		thread := rd.process
		attrs := slices.DeleteFunc(rd.attributesAt(attributes), func(attr profile.Attr) bool { return identify(&thread, attr) })
		attrs = append(attrs, locations.Row(rd.Decoder, "link", rd.links, link)...)
		sample = profile.Sample{Thread: rd.Builder.Thread(thread), Attrs: rd.Builder.AttrSet(attrs...)}
		rd.contexts[string(rd.key)] = sample
	}
	return sample
}

// finish puts the samples, which come grouped by stack, in time order.
func (rd *reader) finish() {
	b := rd.Builder
	if rd.start > 0 {
		b.Meta.Start = time.Unix(0, int64(rd.start))
	}
	b.Meta.Duration = max(rd.end-rd.start, 0)
	b.Samples.Values = make([][]int64, len(rd.columns))
	s, n := &b.Samples, len(rd.rows)
	s.Time, s.Thread, s.Stack, s.Attrs = make([]time.Duration, n), make([]profile.ThreadID, n), make([]profile.StackID, n), make([]profile.AttrSetID, n)
	for i, row := range rd.rows {
		s.Time[i], s.Thread[i], s.Stack[i], s.Attrs[i] = row.Time-rd.start, row.Thread, row.Stack, row.Attrs
		b.Meta.Duration = max(b.Meta.Duration, s.Time[i])
	}
	for i, column := range rd.columns {
		b.Samples.Values[i] = padded(column, len(rd.rows))
	}
	b.Samples.SortByTime()
}
