package allocs

import (
	"time"

	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/outside/site"
)

// crumbs spares a thread most traps while it fills the small holes of a fragmented old space, each of which is an area.
// In the TypeScript compiler those are two thirds of the areas, and have a twenty-fifth of the bytes.
//
// For all but one turn in a few, the areas' trap then rests where only the young space's call of the trapped
// function returns. That function leaves its arguments in their registers. Old areas in the one turn weigh for all.
// Much allocation in one turn must not be left to such chance: it is read off the size of the space, and ends the turns.
type crumbs struct {
	*Ledger
	// youngReturn is that place, and youngCounter its first argument. unfit is set if either has proved wrong.
	youngReturn, youngCounter uint64
	unfit                     bool

	// waste counts the recent old areas that were too small to be worth a trap.
	waste float64
	// bulk is the bytes of the others, less a part of what the young space has had since. The turns need it small.
	bulk int64
	// The trap takes turns from a time until another, which is zero while it still does.
	from, until time.Duration
	// turn numbers the one that began at turnAt.
	turn    int
	turnAt  time.Duration
	resting bool
	// size and collections were the old space's at turnAt. Since then, seen bytes have been weighed.
	size        uint64
	collections uint32
	seen        int64
	// owed is what was allocated during a rest, and has no stack yet.
	owed int64
}

// Of each turn, only the first bytes are left to chance.
const turns, byChance = 6, 1 << 20

// learn takes a young area.
func (c *crumbs) learn(counter uint64, used int64, stack []*site.Site, h *engine.Hit) {
	c.bulk = max(c.bulk-used/2, 0)
	// In V8 11 all spaces share the call.
	if h.Address != c.Options.Traps[areaTrap] || len(stack) < 3 || !calledFrom(stack[1:2], "SemiSpace") || !calledFrom(stack[1:3], "EnsureAllocation") {
		return
	}
	c.unfit = c.unfit || c.youngReturn != 0 && c.youngReturn != h.Return
	c.youngReturn, c.youngCounter = h.Return, counter
}

// returned takes a hit of the resting trap, and reports whether its arguments are there.
func (c *crumbs) returned(counter uint64) bool {
	c.unfit = c.unfit || counter != c.youngCounter
	return counter == c.youngCounter
}

func (c *crumbs) takesTurns(at time.Duration) bool {
	return c.from != 0 && at >= c.from && (c.until == 0 || at < c.until)
}

// weigh takes an old area, and returns the bytes that it stands for.
func (c *crumbs) weigh(used int64, at time.Duration) (bytes int64) {
	const mostWaste, mostBulk = 256, 64 << 20
	repaid := min(c.owed, used)
	bytes, c.owed = used, c.owed-repaid
	if c.takesTurns(at) {
		bytes += (turns - 1) * min(used, max(byChance-c.seen, 0))
		c.seen += used
	}
	if used >= smallestSample {
		c.bulk = min(c.bulk+used, mostBulk)
	}
	c.waste = min(max(c.waste+float64(bytes)/float64(used)-float64(bytes)/smallestSample, 0), mostWaste)
	return bytes + repaid
}

// settle ends a turn. There are none while a probe needs the debug register that would watch for large objects.
func (c *crumbs) settle(now time.Duration, probing bool) {
	const shortestTurn, tolerated, forgotten = 2 * time.Millisecond, 32, 100 // the last in a second
	if now-c.turnAt < shortestTurn && (!probing || !c.takesTurns(now)) {
		return
	}
	c.waste, c.turnAt, c.seen = max(c.waste-forgotten*(now-c.turnAt).Seconds(), 0), now, 0
	if c.resting {
		c.measure()
	}
	switch taking := c.takesTurns(now); {
	case taking && (probing || c.unfit || c.waste == 0):
		c.until = now
		c.rest(false)
		_ = c.Host.SetSpareTrap(0, false)
	case taking:
		c.turn++
		c.rest(c.turn%turns != 0)
	case c.waste > tolerated && c.bulk < 2*byChance && c.youngReturn != 0 && !c.unfit && !probing && c.Heap() != nil:
		if c.unfit = c.Host.SetSpareTrap(c.Options.Traps[largeTrap], false) != nil; c.unfit {
			return
		}
		c.from, c.until, c.turn = now, 0, c.Random.IntN(turns)
		c.rest(c.turn != 0)
	}
}

// measure ends a turn of rest. What a collection has moved to the old space is no allocation.
func (c *crumbs) measure() {
	const impossible = 1 << 34
	heap := c.Heap()
	if heap == nil {
		c.unfit = true
		return
	}
	size, collections := heap.OldSize()
	if growth := size - c.size; c.resting && growth > byChance && growth < impossible {
		// After a collection it cannot be told how much was allocated, so no further turn may miss it.
		if c.waste = 0; collections == c.collections && collections%2 == 0 {
			c.owed += int64(growth) - byChance
		}
	}
	c.size, c.collections = size, collections
}

func (c *crumbs) rest(resting bool) {
	if resting == c.resting {
		return
	}
	address := c.Options.Traps[areaTrap]
	if resting {
		address = c.youngReturn
		c.measure()
	}
	if c.Host.MoveTrap(areaTrap, address) == nil {
		c.resting = resting
	} else {
		c.unfit = true
	}
}
