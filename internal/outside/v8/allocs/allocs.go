// Package allocs turns the hits of traps in V8's allocator into bytes by stack. docs/memory.md explains the method.
//
// Compiled code takes small objects from an area without calling anything. So there is one sample for each
// area, at the allocation that no longer fits, and one for each large object and each ArrayBuffer.
package allocs

import (
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/profile"
)

// The traps, as indexes of [Symbols].
const (
	areaTrap = iota
	bufferTrap
	// largeTrap is set only while the first rests. It shares the fourth debug register of x86 with the probe.
	largeTrap
	// TrapCount is their number.
	TrapCount
)

// Symbols are the starts of the names of the functions to trap. Those with more telling names are inlined in some versions.
var Symbols = [TrapCount]string{
	// Its arguments are a space's counter and the bytes that were used of an area, or those of a large object.
	// The collector's areas do not come here.
	areaTrap: "_ZN2v88internal17AllocationCounter26AdvanceAllocationObserversEm",
	// The third argument of these two is the size.
	largeTrap:  "_ZN2v88internal15MemoryAllocator17AllocateLargePageEPNS0_16LargeObjectSpaceEm",
	bufferTrap: "_ZN2v88internal12BackingStore8AllocateEPNS0_7IsolateEm",
}

// space is where bytes were allocated.
type space uint8

const (
	young space = iota
	old
	large
	buffer
	spaceCount
)

var labels = [spaceCount][]profile.Attr{
	young: {{Key: "space", Value: "young"}}, old: {{Key: "space", Value: "old"}},
	large: {{Key: "space", Value: "large"}}, buffer: {{Key: "space", Value: "buffer"}},
}

// credit is bytes that a stack has allocated.
type credit struct {
	bytes int64
	space space
	stack []*site.Site
	// key is equal for equal stacks in the young space.
	key uint64
}

// Options describe a thread.
type Options struct {
	// Traps are the addresses of [Symbols].
	Traps [TrapCount]uint64
	Host  engine.AllocationHost
	// Heap returns nil while the thread's heap is not known.
	Heap   func() Heap
	Random *rand.Rand
}

// Heap is that of a running thread.
type Heap interface {
	// OldSize returns the bytes in the old space, and a count of collections that is odd during one.
	OldSize() (bytes uint64, collections uint32)
	// YoungTop returns where the next object will be put.
	YoungTop() uint64
	// NextYoungPage returns the part that holds objects of the page after the one with an address, or zeros.
	NextYoungPage(address uint64) (start, end uint64)
}

// Ledger implements [engine.Allocations].
type Ledger struct {
	Options
	allocators map[uint64]*allocator
	crumbs     crumbs
	rhythm     rhythm
	gaps       [largeTrap]gaps
	// counted is the size of the large object that the latest hit has counted, if it has.
	counted uint64
	// small thins, for each space, what is too small for a sample of its own.
	small [spaceCount]int64
}

// New returns an empty ledger.
func New(options Options) *Ledger {
	l := &Ledger{Options: options, allocators: map[uint64]*allocator{}}
	l.crumbs.Ledger, l.rhythm = l, newRhythm(l)
	for i := range l.small {
		l.small[i] = l.Random.Int64N(smallestSample)
	}
	return l
}

// Traps implements [engine.Allocations].
func (l *Ledger) Traps() []uint64 { return l.Options.Traps[:largeTrap] }

// Hit implements [engine.Allocations].
func (l *Ledger) Hit(h *engine.Hit) {
	first, second, third := h.Regs[unwind.Arguments[0]], h.Regs[unwind.Arguments[1]], h.Regs[unwind.Arguments[2]]
	switch h.Address {
	case l.Options.Traps[areaTrap]:
		l.count(areaTrap, h)
		l.areaClosed(first, second, h)
	case l.crumbs.youngReturn:
		if l.count(areaTrap, h); l.crumbs.returned(first) {
			l.areaClosed(first, second, h)
		}
	case l.Options.Traps[bufferTrap]:
		l.count(bufferTrap, h)
		l.enter(bufferTrap, l.object(buffer, third, h))
	case l.Options.Traps[largeTrap]:
		l.counted = third
		l.record(l.object(large, third, h))
	default:
		l.rhythm.probed(h)
	}
}

func (l *Ledger) count(trap int, h *engine.Hit) {
	l.makeUp(trap, h.Count-1, h.Time)
	l.gaps[trap].saw(h.Count, h.Time)
}

// object returns the credit for an object that has a hit to itself, which may be of no bytes.
func (l *Ledger) object(in space, size uint64, h *engine.Hit) credit {
	// A program may ask for more than it can get.
	const impossible = 1 << 37
	if size >= impossible {
		return credit{}
	}
	c := credit{bytes: l.thin(in, int64(size), smallestSample), space: in}
	if c.bytes > 0 {
		c.stack = keep(h.Walk())
	}
	return c
}

const smallestSample = 32 << 10

// thin returns the weight of a sample for some bytes, or zero for none. Fewer than
// a stride are sampled at random distances, since fixed ones would lock onto a loop.
func (l *Ledger) thin(in space, bytes, stride int64) (weight int64) {
	if bytes >= stride {
		return bytes
	}
	for l.small[in] -= bytes; l.small[in] < 0; weight += stride {
		l.small[in] += stride*3/4 + l.Random.Int64N(stride/2+1)
	}
	return weight
}

func (l *Ledger) enter(trap int, c credit) {
	if c.bytes > 0 {
		l.gaps[trap].remember(c)
		l.pass(c)
	}
}

func (l *Ledger) pass(c credit) {
	if c.space == young {
		l.rhythm.hold(c)
	} else {
		l.record(c)
	}
}

func (l *Ledger) record(c credit) {
	if c.bytes > 0 {
		l.Host.Add(c.bytes, labels[c.space], c.stack)
	}
}

// makeUp stands in for the hits of a trap, up to a count and a time, that never arrived.
func (l *Ledger) makeUp(trap int, count int64, until time.Duration) {
	const noticeable = 10
	g := &l.gaps[trap]
	if missing := count - g.count; missing > 0 && noticeable*(g.missed+missing) > count {
		l.Host.Note("Some allocations came faster than they could be read. They were counted, and given the stacks and sizes of those just before.")
	}
	for _, c := range g.estimate(count, until) {
		l.pass(c)
	}
}

// Settle implements [engine.Allocations].
func (l *Ledger) Settle(now time.Duration) time.Duration {
	l.crumbs.settle(now, l.rhythm.wanted(now) || l.rhythm.probing)
	return l.rhythm.settle(now)
}

// Finish implements [engine.Allocations].
func (l *Ledger) Finish(counts []int64, now time.Duration) {
	for trap, count := range counts {
		l.makeUp(trap, count, now)
	}
	l.rhythm.release()
}

// isCollecting reports whether a stack is the collector's, which moves objects and makes none.
func isCollecting(stack []*site.Site) bool {
	return slices.ContainsFunc(stack[:engineFrames(stack)], func(s *site.Site) bool { return s.Function().Pause != "" })
}

// engineFrames counts those inside the innermost frame that JavaScript can name.
func engineFrames(stack []*site.Site) int {
	for i, s := range stack {
		if f := s.Function(); f.Kind != profile.KindNative && !f.Internal {
			return i
		}
	}
	return len(stack)
}

func calledFrom(frames []*site.Site, name string) bool {
	return slices.ContainsFunc(frames, func(s *site.Site) bool { return strings.Contains(s.Function().Name, name) })
}

// keep copies a stack without the allocator's frames, which would be the innermost of every sample.
func keep(stack []*site.Site) []*site.Site {
	inner := engineFrames(stack)
	if inner == len(stack) || stack[inner].Function().Kind == profile.KindLabel {
		// What is left of a collection must not be taken for its work.
		inner = 0
		for i, s := range stack {
			if s.Function().Category == profile.CategoryGC {
				inner = i + 1
			}
		}
	}
	return slices.Clone(stack[inner:])
}
