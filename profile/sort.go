package profile

import (
	"math/bits"
	"slices"
	"time"

	"github.com/jsprof/jsprof/internal/system/bulk"
)

// SortByTime puts the rows in time order. Rows of one time keep their order.
func (s *Samples) SortByTime() {
	if slices.IsSorted(s.Time) {
		return
	}
	order := bulk.Make[timedRow](len(s.Time))
	distribute(order, s.Time, nil)
	s.Time = bulk.Make[time.Duration](len(order))
	for i, r := range order {
		s.Time[i] = r.time
	}
	s.Thread, s.Stack, s.Attrs = permuted(s.Thread, order), permuted(s.Stack, order), permuted(s.Attrs, order)
	for i, column := range s.Values {
		s.Values[i] = permuted(column, order)
	}
}

type timedRow struct {
	time time.Duration
	row  int
}

// distribute is a stable bucket sort of times into order. Samples are spread evenly, so most
// buckets get one or two, and it is many times as fast as comparing. rows is nil for 0, 1, 2 and so on.
func distribute(order []timedRow, times []time.Duration, rows []int) {
	first, last := times[0], times[0]
	for _, t := range times {
		first, last = min(first, t), max(last, t)
	}
	shift := max(0, bits.Len64(uint64(last-first))-bits.Len(uint(len(times)))) & 63
	ends := make([]uint32, uint64(last-first)>>shift+2)
	for _, t := range times {
		ends[uint64(t-first)>>shift+1]++
	}
	for i := 1; i < len(ends); i++ {
		ends[i] += ends[i-1]
	}
	for i, t := range times {
		at := &ends[uint64(t-first)>>shift]
		row := i
		if rows != nil {
			row = rows[i]
		}
		order[*at] = timedRow{time: t, row: row}
		*at++
	}
	if shift == 0 {
		return // each bucket has one time
	}
	var start uint32
	for _, end := range ends[:len(ends)-1] {
		if end-start > 1 {
			sortBucket(order[start:end])
		}
		start = end
	}
}

func sortBucket(bucket []timedRow) {
	const small = 32
	if len(bucket) > small {
		times, rows := make([]time.Duration, len(bucket)), make([]int, len(bucket))
		for i, r := range bucket {
			times[i], rows[i] = r.time, r.row
		}
		distribute(bucket, times, rows)
		return
	}
	for i := 1; i < len(bucket); i++ {
		for j := i; j > 0 && bucket[j].time < bucket[j-1].time; j-- {
			bucket[j], bucket[j-1] = bucket[j-1], bucket[j]
		}
	}
}

func permuted[T comparable](column []T, order []timedRow) []T {
	if !slices.ContainsFunc(column, func(value T) bool { return value != column[0] }) {
		return column
	}
	out := bulk.Make[T](len(column))
	for i, from := range order {
		out[i] = column[from.row]
	}
	return out
}
