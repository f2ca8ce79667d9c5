package profile

import (
	"cmp"
	"slices"
	"time"
)

// SortByTime puts the rows in time order. Rows of one time keep their order.
func (s *Samples) SortByTime() {
	if slices.IsSorted(s.Time) {
		return
	}
	order := make([]timedRow, s.Len())
	for i, t := range s.Time {
		order[i] = timedRow{t, i}
	}
	slices.SortFunc(order, func(a, b timedRow) int {
		if a.time != b.time {
			return cmp.Compare(a.time, b.time)
		}
		return a.row - b.row
	})
	s.Time, s.Thread, s.Stack, s.Attrs = permuted(s.Time, order), permuted(s.Thread, order), permuted(s.Stack, order), permuted(s.Attrs, order)
	for i, column := range s.Values {
		s.Values[i] = permuted(column, order)
	}
}

type timedRow struct {
	time time.Duration
	row  int
}

func permuted[T any](column []T, order []timedRow) []T {
	out := make([]T, len(column))
	for i, from := range order {
		out[i] = column[from.row]
	}
	return out
}
