package profile

import (
	"math/bits"
	"slices"
	"time"
)

// SortByTime puts the rows in time order. Rows of one time keep their order.
func (s *Samples) SortByTime() {
	if slices.IsSorted(s.Time) {
		return
	}
	order := timeOrder(s.Time)
	s.Time, s.Thread, s.Stack, s.Attrs = permuted(s.Time, order), permuted(s.Thread, order), permuted(s.Stack, order), permuted(s.Attrs, order)
	for i, column := range s.Values {
		s.Values[i] = permuted(column, order)
	}
}

type timedRow struct {
	since uint64
	row   int
}

// timeOrder is a radix sort, which is stable and several times as fast as comparing.
func timeOrder(times []time.Duration) []timedRow {
	first, last := slices.Min(times), slices.Max(times)
	order, next := make([]timedRow, len(times)), make([]timedRow, len(times))
	for i, t := range times {
		order[i] = timedRow{uint64(t - first), i}
	}
	const width = 11
	for shift := 0; shift < bits.Len64(uint64(last-first)); shift += width {
		var starts [1<<width + 1]int
		for _, r := range order {
			starts[r.since>>shift%(1<<width)+1]++
		}
		for digit := range 1 << width {
			starts[digit+1] += starts[digit]
		}
		for _, r := range order {
			at := &starts[r.since>>shift%(1<<width)]
			next[*at] = r
			*at++
		}
		order, next = next, order
	}
	return order
}

func permuted[T any](column []T, order []timedRow) []T {
	out := make([]T, len(column))
	for i, from := range order {
		out[i] = column[from.row]
	}
	return out
}
