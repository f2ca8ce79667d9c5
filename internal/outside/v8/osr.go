package v8

import "github.com/jsprof/jsprof/internal/outside/unwind"

// positionInLoop corrects a position in code that was entered in mid-loop. When V8 13.6
// unrolls a loop there, it can give arithmetic the position of some other inlined call.
// No such call can be running within the loop, so the last position that can be stands in.
func (i *Isolate) positionInLoop(c *code, pc uint64, p position) position {
	start, jump, ok := unwind.LoopAround(instructions(i.mem, c.start, c.end), pc)
	if !ok || start < c.start {
		return p
	}
	corrected := c.positions.at(int64(jump - c.start))
	owner := corrected.inlining()
	if c.isWithin(p.inlining(), owner) || c.isWithin(owner, p.inlining()) {
		return p
	}
	for offset, earlier := range c.positions.entries {
		if at := c.start + uint64(offset); at >= start && at <= pc && earlier.inlining() == owner {
			corrected = earlier
		}
	}
	return corrected
}

// isWithin reports whether an inlined call is another one, or is made from it. -1 is the compiled function.
func (c *code) isWithin(call, other int) bool {
	for range maxInliningDepth {
		if call == other || call < 0 || inliningSize*(call+1) > len(c.inlinings) {
			break
		}
		call = position(le.Uint64(c.inlinings[inliningSize*call:])).inlining()
	}
	return call == other
}
