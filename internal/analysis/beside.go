package analysis

import "sync"

// Beside returns a function that waits for the result of a pass over some rows.
// A long pass starts at once, on another processor, so the caller must wait before the rows change.
func Beside[T any](rows int, pass func() T) func() T {
	const long = 1 << 16
	result := sync.OnceValue(pass)
	if rows >= long {
		go result()
	}
	return result
}
