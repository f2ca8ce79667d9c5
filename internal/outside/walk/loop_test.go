package walk

import (
	"encoding/binary"
	"testing"
	"time"

	"github.com/jsprof/jsprof/internal/outside/target"
)

// page is a process's memory, which holds an event loop.
type page [4096]byte

func (p *page) ReadAt(dst []byte, at uint64) int { return copy(dst, p[at:]) }

func TestOnlyATurnThatRanExtendsToLaterSamples(t *testing.T) {
	const loop, internal, ms = 8, 1024, time.Millisecond
	for _, idle := range []time.Duration{0, 200 * ms} {
		l := eventLoop{address: loop}
		turnAt := func(at, now time.Duration, turns uint64, idle, woke time.Duration) uint32 {
			var memory page
			for offset, value := range map[int]uint64{
				loop + loopInternal: internal, loop + loopTime: uint64(woke / ms),
				internal + internalTurns: turns, internal + internalIdleTime: uint64(idle),
			} {
				binary.LittleEndian.PutUint64(memory[offset:], value)
			}
			var cache target.Cache
			cache.Reset(&memory)
			return l.turnAt(&cache, uint64(now), at, now)
		}
		first := turnAt(101*ms, 105*ms, 1, 0, 100*ms)
		turnAt(290*ms, 295*ms, 1, 0, 100*ms)
		if same := turnAt(301*ms, 310*ms, 9, idle, 309*ms) == first; same != (idle == 0) {
			t.Errorf("after %v of sleep, a sample is in the earlier turn: %v", idle, same)
		}
	}
}
