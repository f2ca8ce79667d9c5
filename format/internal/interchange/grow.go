package interchange

import "github.com/jsprof/jsprof/profile"

// GrowSamples is [profile.Samples.Grow] by way of [Reserved].
func GrowSamples(s *profile.Samples, n int) {
	s.Time, s.Thread, s.Stack, s.Attrs = Reserved(s.Time, n), Reserved(s.Thread, n), Reserved(s.Stack, n), Reserved(s.Attrs, n)
	for i := range s.Values {
		s.Values[i] = Reserved(s.Values[i], n)
	}
}

// Reserved is slices.Grow for a column that may be very long. Unlike that, it leaves fresh
// memory untouched, so each page is written once, and by the processor that fills it.
func Reserved[T any](column []T, n int) []T {
	if cap(column)-len(column) >= n {
		return column
	}
	grown := make([]T, len(column), len(column)+max(n, len(column)/4))
	// The allocation often starts a collection, which cannot interrupt copy and spins until that ends.
	for i, row := range column { //nolint:staticcheck // see above
		grown[i] = row
	}
	return grown
}

// Appended is append with the growth of [Grown].
func Appended[T any](s, more []T) []T {
	if cap(s)-len(s) < len(more) {
		s = Reserved(s, max(len(s), len(more)))
	}
	return append(s, more...)
}
