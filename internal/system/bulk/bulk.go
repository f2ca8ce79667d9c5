// Package bulk allocates slices that may have millions of rows. Much of the time to fill one goes to page faults.
package bulk

import "unsafe"

// Make is make for a column that will be filled.
func Make[T any](length int) []T {
	column := make([]T, length)
	var row T
	if size := length * int(unsafe.Sizeof(row)); size >= 2*largePage {
		useLargePages(unsafe.Pointer(unsafe.SliceData(column)), size)
	}
	return column
}

const largePage = 2 << 20

// Reserved is slices.Grow. Unlike that, it leaves fresh memory untouched, so each
// page is written once, and by the processor that fills it.
func Reserved[T any](column []T, n int) []T {
	if cap(column)-len(column) >= n {
		return column
	}
	grown := Make[T](len(column) + max(n, len(column)/4))[:len(column)]
	// The allocation often starts a collection, which cannot interrupt copy and spins until that ends.
	for i, row := range column { //nolint:staticcheck // see above
		grown[i] = row
	}
	return grown
}

// Grown doubles a full slice, which copies a fifth of what append's own growth would.
func Grown[T any](s []T) []T {
	if len(s) < cap(s) {
		return s
	}
	return Reserved(s, max(4, len(s)))
}

// Appended is append with the growth of [Grown].
func Appended[T any](s, more []T) []T {
	if cap(s)-len(s) < len(more) {
		s = Reserved(s, max(len(s), len(more)))
	}
	return append(s, more...)
}
