//go:build !amd64 || race

package host

import "sync/atomic"

// These read and write at once, so no access to an entry moves across them.

func publish(state *atomic.Uint64, value uint64) { state.Swap(value) }

func unchanged(state *atomic.Uint64, value uint64) bool { return state.CompareAndSwap(value, value) }
