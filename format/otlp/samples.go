package otlp

import (
	"encoding/binary"
	"slices"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/jsprof/jsprof/format/internal/wire"
)

// cursor is where the next value and the next time of a series go. Until the
// series is laid out, it holds how many bytes they take.
type cursor struct{ value, time int }

const timeSize = 8

// encodeSamples returns the encoded samples of each process, for one column of values. It lays the
// series out first and then fills them in, so that the rows are read in order and nothing is copied.
// If measured is not nil, the other rows are left out.
func (wr *writer) encodeSamples(values []int64, measured []bool) [][]byte {
	cursors, size := make([]cursor, wr.records), 0
	for i, record := range wr.recordOf {
		if measured != nil && !measured[i] {
			continue
		}
		c := &cursors[record]
		c.value, c.time = c.value+protowire.SizeVarint(uint64(values[i])), c.time+timeSize
	}
	const mostHeaders = 40
	for _, p := range wr.processes {
		for _, s := range p.series {
			size += mostHeaders + len(wr.contexts[s.context]) + cursors[s.record].value + cursors[s.record].time
		}
	}
	out, encoded := make(wire.Message, 0, size), make([][]byte, len(wr.processes))
	var head wire.Message
	for i, p := range wr.processes {
		from := len(out)
		for _, s := range p.series {
			c := &cursors[s.record]
			if c.time == 0 {
				continue
			}
			head = wr.sampleHead(head[:0], s)
			out.Header(profileSample, len(head)+wire.SizeOfBytes(c.value)+wire.SizeOfBytes(c.time))
			out = append(out, head...)
			c.value = out.Reserve(sampleValues, c.value)
			c.time = out.Reserve(sampleTimes, c.time)
		}
		encoded[i] = out[from:len(out):len(out)]
	}
	start, times := wr.start(), wr.profile.Samples.Time
	for i, record := range wr.recordOf {
		if measured != nil && !measured[i] {
			continue
		}
		c := &cursors[record]
		c.value += binary.PutUvarint(out[c.value:], uint64(values[i]))
		binary.LittleEndian.PutUint64(out[c.time:], uint64(start+times[i]))
		c.time += timeSize
	}
	return encoded
}

// encodeSums is encodeSamples for the sum of each series, in whole units. What rounding leaves goes to the next, so a process's total holds.
func (wr *writer) encodeSums(values []int64, measured []bool, unit int64) [][]byte {
	sums, used, encoded := make([]int64, wr.records), make([]bool, wr.records), make([][]byte, len(wr.processes))
	for i, record := range wr.recordOf {
		sums[record] += values[i]
		used[record] = used[record] || measured == nil || measured[i]
	}
	var sample, list wire.Message
	for i, p := range wr.processes {
		var out wire.Message
		left := unit / 2
		for _, s := range p.series {
			if !used[s.record] {
				continue
			}
			sample, list = wr.sampleHead(sample[:0], s), list[:0]
			left += sums[s.record]
			list.Varint(uint64(left / unit))
			left %= unit
			sample.Bytes(sampleValues, list)
			out.Bytes(profileSample, sample)
		}
		encoded[i] = out
	}
	return encoded
}

func (wr *writer) sampleHead(head wire.Message, s series) wire.Message {
	head.Int(sampleStack, uint64(s.stack))
	return append(head, wr.contexts[s.context]...)
}

// start returns the time since 1970 from which the profile counts, or 0.
func (wr *writer) start() time.Duration {
	if start := wr.profile.Meta.Start; !start.IsZero() {
		return time.Duration(start.UnixNano())
	}
	return 0
}

// duration reaches past the last sample, since times must lie before the end.
func (wr *writer) duration() time.Duration {
	if times := wr.profile.Samples.Time; !wr.Aggregate && len(times) > 0 {
		return max(wr.profile.Meta.Duration, slices.Max(times)+1)
	}
	return wr.profile.Meta.Duration
}
