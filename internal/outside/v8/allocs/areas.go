package allocs

import (
	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/outside/site"
)

const pageSize = 256 << 10

// allocator is one of a thread's, of which each space has its own.
type allocator struct {
	space space
	// known is set once a stack has shown the space.
	known bool
	// opener is the latest stack that needed an area.
	opener []*site.Site
}

// allocatorAt returns the allocator whose counter is at an address.
func (l *Ledger) allocatorAt(counter uint64) *allocator {
	const plenty = 64
	if l.allocators[counter] == nil {
		if len(l.allocators) >= plenty {
			clear(l.allocators)
		}
		l.allocators[counter] = &allocator{space: old}
	}
	return l.allocators[counter]
}

// recognise looks at the frames that have called the trapped function.
func (a *allocator) recognise(stack []*site.Site) {
	const telling = 5
	switch callers := stack[:min(engineFrames(stack), telling)]; {
	case calledFrom(callers, "LargeObjectSpace"):
		a.space, a.known = large, true
	case calledFrom(callers, "NewSpace"):
		a.space, a.known = young, true
	case calledFrom(callers, "RefillLab"):
		a.known = true
	}
}

// areaClosed gives the bytes that were used of an area to the allocation that no longer fits.
func (l *Ledger) areaClosed(counter, used uint64, h *engine.Hit) {
	a, counted := l.allocatorAt(counter), l.counted
	l.counted = 0
	var stack []*site.Site
	if !a.known {
		stack = h.Walk()
		a.recognise(stack)
	}
	if a.space == large && used != counted {
		l.enter(areaTrap, l.object(large, used, h))
	}
	if a.space == large || used == 0 || used > pageSize {
		return
	}
	c := credit{bytes: int64(used), space: a.space}
	if a.space == old {
		c.bytes = l.thin(old, l.crumbs.weigh(c.bytes, h.Time), smallestSample)
	} else if l.rhythm.isVaried() {
		// New stacks are dear to read. This is the stride of V8's own sampler.
		c.bytes = l.thin(young, c.bytes, 2*pageSize)
	}
	if c.bytes == 0 {
		return
	}
	if stack == nil {
		stack = h.Walk()
	}
	collecting := isCollecting(stack)
	// A collection closes every area, whoever has filled it.
	if !collecting || a.opener == nil {
		a.opener = keep(stack)
	}
	c.stack = a.opener
	if a.space == young {
		l.crumbs.learn(counter, c.bytes, stack, h)
		c.key = l.rhythm.closed(c.stack, h.Time, collecting)
	}
	l.enter(areaTrap, c)
}
