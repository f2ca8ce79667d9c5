//go:build amd64 && !race

package host

import (
	"sync/atomic"
	"unsafe"
)

// publish is a plain store: amd64 shows stores to other cores in program order, and
// an atomic one would cost more than the rest of a push.
func publish(state *atomic.Uint64, value uint64) { *(*uint64)(unsafe.Pointer(state)) = value }

func unchanged(state *atomic.Uint64, value uint64) bool { return state.Load() == value }
