package allocs

import (
	"slices"

	"github.com/jsprof/jsprof/internal/outside/engine"
)

const pageSize = 256 << 10

// area is a run of bytes within a page. Its credit has the stack that opened it.
type area struct {
	credit
	page, start, end uint64
	// leftOver is set for one that a collection has opened.
	leftOver bool
}

// continuedBy reports whether the next area is what this one has given back.
func (a *area) continuedBy(next *area) bool {
	return a.page == next.page && a.start <= next.start && next.start < a.end
}

// areas credits each area once it is closed, since only then is it known how much of it was used.
type areas struct {
	*Ledger
	// young is the zero area if none is open. The others are of several spaces, oldest first.
	young  area
	others []area
	// wary counts the young pages that are still to be measured, and unused is what the last few had to spare, on average.
	wary   int
	unused uint64
}

func (a *areas) opened(next area, h *engine.Hit) {
	if next.start >= next.end || next.end > pageSize {
		return
	}
	stack := h.Walk()
	// The first frame is the trap's own.
	allocator, collecting := stack[:engineFrames(stack)], isCollecting(stack)
	switch caller := stack[min(1, len(stack)):min(2, len(stack))]; {
	case calledFrom(caller, "Sweeper"):
		// It reports the objects that live on.
	case calledFrom(caller, "SemiSpace"):
		// What the collector fills with survivors is not the program's.
		if !a.young.leftOver || !collecting || !calledFrom(allocator, "AddFreshPage") {
			a.closeYoung(&next, collecting)
		}
		a.young = area{}
		if !collecting || a.SharesArea {
			next.space, next.stack, next.leftOver = young, keep(stack), collecting
			next.key = a.rhythm.opened(next.stack, h.Time)
			a.young = next
		}
	default:
		a.closeOther(&next)
		if !collecting {
			next.space, next.stack = old, keep(stack)
			a.others = append(a.others, next)
		}
	}
}

func (a *areas) closeYoung(next *area, collecting bool) {
	switch last := &a.young; {
	case last.page == 0:
	case !collecting && last.continuedBy(next):
		a.close(last, next.start)
	default:
		a.close(last, a.measure(last))
	}
}

// measure returns where the objects of a young area end. An object that does not fit leaves the rest of a page
// empty, and so does a collection that comes early. Looking costs a read of the page, so it is rare until it finds that.
func (a *areas) measure(last *area) uint64 {
	const rarely, remembered, much = 8, 64, 4 << 10
	if a.wary == 0 && a.Random.IntN(rarely) != 0 {
		return last.end
	}
	a.wary = max(a.wary-1, 0)
	var filled uint64
	known := false
	if space := a.Young(); space != nil {
		filled, known = space.Filled(last.page)
	}
	if !known {
		return last.end - min(a.unused, last.end-last.start)
	}
	top := min(max(filled, last.start), last.end)
	if a.unused = (15*a.unused + last.end - top) / 16; last.end-top > much {
		a.wary = remembered
	}
	return top
}

// closeOther credits the area that the next one takes the rest of, or else one so old that it must be full.
func (a *areas) closeOther(next *area) {
	const mostOpen = 8
	at := slices.IndexFunc(a.others, func(other area) bool { return other.continuedBy(next) })
	switch {
	case at >= 0:
		a.close(&a.others[at], next.start)
	case len(a.others) >= mostOpen:
		at = 0
		a.close(&a.others[at], a.others[at].end)
	default:
		return
	}
	a.others = slices.Delete(a.others, at, at+1)
}

func (a *areas) close(last *area, top uint64) {
	c := last.credit
	if c.bytes = int64(top - last.start); c.space == old {
		c.bytes = a.thin(old, c.bytes)
	}
	a.enter(areaTrap, c)
}

// finish takes the areas that are still open for half full.
func (a *areas) finish() {
	for _, last := range append(a.others, a.young) {
		a.close(&last, (last.start+last.end)/2)
	}
	a.others, a.young = nil, area{}
}
