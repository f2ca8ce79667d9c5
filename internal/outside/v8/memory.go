package v8

import (
	"math/rand/v2"
	"time"

	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/outside/v8/allocs"
	"github.com/jsprof/jsprof/internal/outside/v8/spaces"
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
	const lastSharingVersion = 11
	options := allocs.Options{
		Host: host, SharesArea: t.binary.version.major <= lastSharingVersion, Random: rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64())),
	}
	for trap, address := range t.binary.allocator {
		if address == 0 {
			return nil
		}
		options.Traps[trap] = t.process.Bias + address
	}
	var young *spaces.YoungSpace
	options.Young = func() allocs.Young {
		isolate := t.heapSpaces()
		if isolate == nil {
			return nil
		}
		if young == nil || young.Isolate != isolate {
			young = &spaces.YoungSpace{Isolate: isolate}
		}
		return young
	}
	return allocs.New(options)
}
