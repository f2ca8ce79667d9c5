package otlp

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"sync"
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
	if rd.Err == nil {
		rd.finish()
	}
	if rd.Err != nil {
		return nil, rd.Err
	}
	return rd.Builder.Profile, rd.Builder.Validate()
}

type reader struct {
	dictionary
	// rows have times since 1970, and the stacks of the file. A column may be shorter than rows, the rest being zero.
	rows       profile.Samples
	columns    [][]int64
	start, end time.Duration

	process  profile.Thread
	contexts map[string]profile.Sample

	// lastContext is that of lastKey, which most samples share with the one before them.
	lastContext            profile.Sample
	key, lastKey           wire.Message
	indexes, values, times []uint64
}

func (rd *reader) readResource(message []byte) {
	rd.process, rd.contexts, rd.lastKey = profile.Thread{}, map[string]profile.Sample{}, nil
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
		first := rd.rows.Len()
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

	before := rd.rows.Len()
	// A sample with a time and a value of a millisecond takes at least this much of the message.
	const sampleBytes = 11
	values := make([]int64, 0, len(message)/sampleBytes)
	rd.rows.Grow(cap(values))
	for f := rd.Fields(message); f.Next(); {
		if f.Number == profileSample {
			values = rd.readSample(f.Bytes, start, factor, values)
		}
	}
	// Profiles of one scope that list the same samples measure them in different ways.
	if s := &rd.rows; len(rd.columns[column]) <= first &&
		repeats(s.Time, first, before) && repeats(s.Stack, first, before) && repeats(s.Thread, first, before) && repeats(s.Attrs, first, before) {
		s.Time, s.Stack, s.Thread, s.Attrs, before = s.Time[:before], s.Stack[:before], s.Thread[:before], s.Attrs[:before], first
	}
	if before == 0 {
		rd.columns[column] = values
	} else {
		rd.columns[column] = append(padded(rd.columns[column], before), values...)
	}
}

// repeats reports whether the rows from second on equal those from first up to second.
func repeats[T comparable](column []T, first, second int) bool {
	return slices.Equal(column[first:second], column[second:])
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
	sample.Stack = rd.useStack(stack)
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
	s, n := &rd.rows, max(len(rd.values), len(rd.times))
	s.Stack, s.Thread, s.Attrs = appendCopies(s.Stack, sample.Stack, n), appendCopies(s.Thread, sample.Thread, n), appendCopies(s.Attrs, sample.Attrs, n)
	if len(rd.values) == 0 {
		values = appendCopies(values, factor, n)
	}
	for _, value := range rd.values {
		values = append(values, int64(value)*factor)
	}
	if len(rd.times) == 0 {
		s.Time = appendCopies(s.Time, start, n)
		return values
	}
	times, earliest := s.Time, rd.start
	for _, t := range rd.times {
		times, earliest = append(times, time.Duration(t)), min(earliest, time.Duration(t))
	}
	s.Time, rd.start, rd.Builder.Meta.Untimed = times, earliest, false
	return values
}

func appendCopies[T any](column []T, value T, n int) []T {
	for range n {
		column = append(column, value)
	}
	return column
}

func (rd *reader) context(attributes []uint64, link uint64) profile.Sample {
	rd.key = rd.key[:0]
	rd.key.Varint(link)
	for _, index := range attributes {
		rd.key.Varint(index)
	}
	if bytes.Equal(rd.key, rd.lastKey) {
		return rd.lastContext
	}
	sample, ok := rd.contexts[string(rd.key)]
	if !ok {
		thread := rd.process
		attrs := slices.DeleteFunc(rd.attributesAt(attributes), func(attr profile.Attr) bool { return identify(&thread, attr) })
		attrs = append(attrs, locations.Row(rd.Decoder, "link", rd.links, link)...)
		sample = profile.Sample{Thread: rd.Builder.Thread(thread), Attrs: rd.Builder.AttrSet(attrs...)}
		rd.contexts[string(rd.key)] = sample
	}
	rd.key, rd.lastKey, rd.lastContext = rd.lastKey, rd.key, sample
	return sample
}

// finish puts the samples, which come grouped by stack, in time order, and meanwhile reads their stacks.
func (rd *reader) finish() {
	b := rd.Builder
	locations.RestoreTypes(b.Meta.ValueTypes)
	if rd.start > 0 {
		b.Meta.Start = time.Unix(0, int64(rd.start))
	}
	b.Samples = rd.rows
	duration := max(rd.end-rd.start, 0)
	for i, t := range b.Samples.Time {
		b.Samples.Time[i], duration = t-rd.start, max(duration, t-rd.start)
	}
	b.Meta.Duration = duration
	for _, column := range rd.columns {
		b.Samples.Values = append(b.Samples.Values, padded(column, b.Samples.Len()))
	}
	var sorting sync.WaitGroup
	sorting.Go(b.Samples.SortByTime)
	stacks := rd.readStacks()
	sorting.Wait()
	for i, index := range b.Samples.Stack {
		b.Samples.Stack[i] = stacks[index]
	}
}
