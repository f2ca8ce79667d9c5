package v8

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/outside/target"
	"github.com/jsprof/jsprof/internal/outside/v8/allocs"
	"github.com/jsprof/jsprof/internal/outside/v8/spaces"
	"github.com/jsprof/jsprof/profile"
)

// heapMemory is an isolate's spaces, once they have been found.
type heapMemory struct {
	*spaces.Isolate
	tries int
	due   time.Duration
}

// heapSpaces returns those of the thread's isolate, or nil until a walk has shown that.
func (t *thread) heapSpaces() *spaces.Isolate {
	if t.isolate == nil || t.isolate.root == 0 {
		return nil
	}
	// An isolate that is still being set up is not recognised, so it gets a few tries.
	const tries, pause = 10, 10 * time.Millisecond
	m := &t.isolate.memory
	if m.Isolate == nil && m.tries < tries && t.process.Now() >= m.due {
		m.Isolate, _ = spaces.Open(t.process.Memory.Memory(), t.isolate.root-rootBias)
		m.tries, m.due = m.tries+1, t.process.Now()+pause<<m.tries
	}
	return m.Isolate
}

// NewAllocations implements [engine.Allocating].
func (t *thread) NewAllocations(host engine.AllocationHost) engine.Allocations {
	options := allocs.Options{Host: host, Random: rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64()))}
	for trap, address := range t.binary.allocator {
		if address == 0 {
			return nil
		}
		options.Traps[trap] = t.process.Bias + address
	}
	options.Heap = func() allocs.Heap {
		if isolate := t.heapSpaces(); isolate != nil {
			return isolate
		}
		return nil
	}
	return allocs.New(options)
}

// spaceCounters are in the order in which they are recorded.
var spaceCounters = []struct {
	name  string
	kinds []spaces.Kind
}{
	{name: profile.CounterHeapYoung, kinds: []spaces.Kind{spaces.Young}},
	{name: profile.CounterHeapOld, kinds: []spaces.Kind{spaces.Old}},
	{name: profile.CounterHeapLarge, kinds: []spaces.Kind{spaces.YoungLarge, spaces.Large}},
	{name: profile.CounterHeapCode, kinds: []spaces.Kind{spaces.Code, spaces.CodeLarge, spaces.Trusted, spaces.TrustedLarge}},
}

// Counters implements [engine.Counting].
func (t *thread) Counters(add target.Count) {
	isolate := t.heapSpaces()
	if isolate == nil {
		return
	}
	before := isolate.Collections()
	if before.Running {
		return
	}
	all, live, external := isolate.Spaces(), isolate.Live(), isolate.External()
	// The figures do not add up while objects move, and are junk once a worker's heap is freed.
	const impossible = 1 << 44
	if isolate.Collections() != before || !isolate.Alive() || external >= impossible ||
		slices.ContainsFunc(all, func(s spaces.Space) bool { return s.Used >= impossible }) {
		return
	}
	var total int64
	used := make([]int64, len(spaceCounters))
	for i, counter := range spaceCounters {
		for _, space := range all {
			if slices.Contains(counter.kinds, space.Kind) {
				used[i], total = used[i]+int64(space.Used), total+int64(space.Used)
			}
		}
	}
	add(profile.CounterHeap, profile.Bytes, total)
	for i, counter := range spaceCounters {
		add(counter.name, profile.Bytes, used[i])
	}
	add(profile.CounterExternal, profile.Bytes, int64(external))
	add(profile.CounterMajors, profile.Count, int64(before.Major))
	// What has lived through a collection is still in the heap, so a far larger figure is some other field.
	if before.Major > 0 && live > 0 && live <= 2*uint64(total) {
		add(profile.CounterHeapLive, profile.Bytes, int64(live))
	}
}
