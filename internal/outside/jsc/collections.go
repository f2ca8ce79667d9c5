package jsc

import (
	"math"
	"time"
)

// heapClock is the Heap's record of its collections, in seconds: when the last one and the last
// full one ended, when the latest began, and how long all have taken.
type heapClock struct{ ended, began, fullEnded, total float64 }

// clockLayout has At in the VM. A build without HasFull does not say which collections were full.
type clockLayout struct {
	At      uint64
	HasFull bool
}

func (m memory) heapClock(vm uint64) (c heapClock, ok bool) {
	var raw [4 * 8]byte
	ok = m.Memory().ReadAt(raw[:], vm+m.Clock.At) == len(raw)
	number := func(i int) float64 { return math.Float64frombits(le.Uint64(raw[8*i:])) }
	if m.Clock.HasFull {
		return heapClock{ended: number(0), began: number(1), fullEnded: number(2), total: number(3)}, ok
	}
	return heapClock{ended: number(0), began: number(1), fullEnded: number(0), total: number(2)}, ok
}

func (c heapClock) idle() bool { return c.ended >= c.began }

// rounding is what a sum of seconds may be off by.
const rounding = 1e-8

// follows reports whether just one collection has ended since an earlier reading.
func (c heapClock) follows(earlier heapClock) bool {
	return math.Abs(c.total-earlier.total-(c.ended-c.began)) < rounding
}

// collections is what is known of when a VM's objects have died. That happens only as a collection ends.
// A dead one may look sound for long afterwards, while what it points to is used again.
type collections struct {
	vm     uint64
	clock  heapClock
	readAt time.Duration
	// last is when the last one ended, and lastFull the last full one. No other than the last has ended since before.
	last, lastFull, before time.Duration
	// ownClock is set once the process has shown that it is in another namespace of time.
	ownClock bool
}

// readCollections looks afresh at a VM, and reports whether it could.
func (t *thread) readCollections(vm uint64) bool {
	c, start := &t.collections, t.process.Now()
	clock, ok := t.heapClock(vm)
	if !ok {
		return false
	}
	if vm != c.vm {
		*c = collections{vm: vm}
	}
	now := t.process.Now()
	if clock.ended != c.clock.ended {
		ended := duration(clock.ended)
		c.ownClock = c.ownClock || ended > now || ended < c.readAt-time.Second
		if c.before, c.last = c.last, c.timeOf(clock.ended, now); c.readAt == 0 || !clock.follows(c.clock) {
			c.before = c.last
		}
	}
	if clock.fullEnded != c.clock.fullEnded {
		c.lastFull = c.timeOf(clock.fullEnded, now)
	}
	c.clock, c.readAt = clock, start
	return true
}

func duration(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }

// timeOf returns a time of the process's that has passed, or now if it tells nothing.
func (c *collections) timeOf(seconds float64, now time.Duration) time.Duration {
	if c.ownClock || !(seconds >= 0 && seconds < now.Seconds()) {
		return now
	}
	return duration(seconds)
}

// soundSince returns the time after which a frame's block can only have been the one that has a header now, and that
// one still lives. It was created by a time. The collections must have been read after the header.
func (c *collections) soundSince(header uint64, created time.Duration) time.Duration {
	const stateShift, neverMarked = 56, 1
	if header>>stateShift == neverMarked {
		return c.last
	}
	// What has been marked was there before the last collection, and dies only in a full one.
	if c.clock.idle() {
		created = min(created, c.before)
	}
	return min(c.last, max(c.lastFull, created))
}

// FreedSince implements [engine.Reusing].
func (t *thread) FreedSince(at time.Duration, round uint64) bool {
	t.beginRound(round)
	return t.collections.last > at
}
