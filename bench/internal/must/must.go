// Package must ends a benchmark at its first error.
package must

import "log"

// Succeed panics, so that deferred calls still remove what the benchmark has made.
func Succeed(err error) {
	if err != nil {
		log.Panic(err)
	}
}

// Get is [Succeed] for a call that also gives a value.
func Get[T any](value T, err error) T {
	Succeed(err)
	return value
}
