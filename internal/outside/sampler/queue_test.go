package sampler

import (
	"bytes"
	"math"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/jsprof/jsprof/internal/outside/unwind"
)

const ms = time.Millisecond

func sampleOf(tid int, at time.Duration, stack []byte) *Event {
	return &Event{Task: Task{TID: tid}, Time: at, Weight: ms, Stack: unwind.Stack{Bytes: stack}}
}

func TestEventsComeOutWholeAndInOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		q := NewQueue(ms, func() time.Duration { return 0 }, func() {})
		var until, last time.Duration
		put, got := 0, 0
		handle := func(e *Event) {
			if got++; e.Time < last || e.Time > until || bytes.Count(e.Stack.Bytes, []byte{byte(e.TID)}) != len(e.Stack.Bytes) {
				t.Fatalf("event %d at %v follows %v, in a drain up to %v", e.TID, e.Time, last, until)
			}
			last = e.Time
		}
		for range rapid.IntRange(1, 6).Draw(t, "drains") {
			for range rapid.IntRange(0, 4).Draw(t, "events") {
				put++
				at := until + time.Duration(rapid.IntRange(1, 20).Draw(t, "time"))
				q.Put(sampleOf(put, at, bytes.Repeat([]byte{byte(put)}, rapid.IntRange(0, chunkSize).Draw(t, "size"))))
			}
			until += 10
			q.Drain(until, nil, handle, false)
		}
		until += 20
		if q.Drain(until, nil, handle, true); got != put || q.bytes != 0 {
			t.Fatalf("%d of %d events came out, and %d bytes are left", got, put, q.bytes)
		}
	})
}

// Four threads take turns in a fixed order, which a fixed stride would lock onto. Three of them are one function.
func TestThinningKeepsTotalsAndShares(t *testing.T) {
	const samples = 40_000
	for name, test := range map[string]struct {
		// between is how many samples arrive between drains, and cost is the reader's time for each.
		between int
		cost    time.Duration
	}{
		"a reader who is held up": {between: 2000},
		"a reader who is slow":    {between: 400, cost: ms},
	} {
		var now, total, first time.Duration
		var kinds []Kind
		q, stack, kept, mostQueued := NewQueue(ms, func() time.Duration { return now }, func() {}), make([]byte, 20<<10), 0, 0
		for n := 1; n <= samples; n++ {
			q.Put(sampleOf(n%4, time.Duration(n), stack))
			if mostQueued = max(mostQueued, q.bytes); n%test.between != 0 {
				continue
			}
			q.Drain(time.Duration(n), nil, func(e *Event) {
				if kinds = append(kinds, e.Kind); e.Kind == Sample {
					kept, total, now = kept+1, total+e.Weight, now+test.cost
					first += e.Weight * time.Duration(1-min(e.TID, 1))
				}
			}, n == samples)
		}
		// The share's standard deviation is under half a point.
		share := float64(first) / float64(total)
		if kept > samples*2/3 || (total-samples*ms).Abs() > samples*ms/100 || math.Abs(share-0.25) > 0.025 || mostQueued > mostBytes {
			t.Errorf("%s: kept %d samples, which weigh %v; the first thread has %.3f; %d bytes were queued", name, kept, total, share, mostQueued)
		}
		if slices.Contains(kinds, Lost) || !slices.Contains(kinds, Thinned) {
			t.Errorf("%s: samples were lost, or nothing said that the rate fell", name)
		}
	}
}
