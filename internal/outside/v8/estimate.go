package v8

import (
	"sort"

	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/profile"
)

// Unless its embedder asks, V8 keeps no positions for optimized code. It does know how to deoptimize
// at each call and each check. That is exact for a caller, and gives an estimate for the frame that was running.

// anchor is an instruction that can leave through an exit.
type anchor struct{ address, exit uint64 }

// hasPositionsOfCallsOnly recognizes the table that TurboFan leaves, unasked, for a function that a stack trace
// has passed through (InstructionSelector::kCallSourcePositions). It says nothing true of the code between calls.
func (o *optimized) hasPositionsOfCallsOnly() bool {
	code := engine.Instructions(o.Memory, o.start, o.end)
	for offset := range o.positions.Entries {
		leadsToCall := false
		unwind.Successors(code, o.start+uint64(offset), func(address uint64, isReturn bool) bool {
			leadsToCall = isReturn
			// The call of a known function first checks its number of parameters, and branches over a trap.
			const trap = "\xcc"
			return !isReturn && string(o.Memory.Bytes(address-1, 1)) == trap
		})
		if !leadsToCall {
			return false
		}
	}
	return true
}

// siteByExits returns the frames at a cursor in code that has no positions, or nil.
func (o *optimized) siteByExits(cursor *unwind.Cursor) *site.Site {
	pc := cursor.Regs[unwind.PC]
	var s *site.Site
	exit, ok := o.lazyExit(pc)
	if ok && !cursor.Interrupted {
		if s = o.exitSite(exit); s != nil {
			return s
		}
	}
	if exit, ok = o.nearExit(pc); ok {
		s = o.exitSite(exit)
	}
	if s == nil {
		s = o.siteOf(0)
	}
	for n := range s.Frames {
		s.Frames[n].Flags |= profile.Estimated
	}
	return s
}

// nearExit takes the next exit ahead. TurboFan leaves no check in a short loop, and
// what follows one may belong to another inlined function, so there it takes the last exit before.
func (o *optimized) nearExit(pc uint64) (exit uint64, ok bool) {
	anchors := o.readAnchors()
	before := func(address uint64) int {
		return sort.Search(len(anchors), func(n int) bool { return anchors[n].address > address })
	}
	start, jump, inLoop := unwind.LoopAround(engine.Instructions(o.Memory, o.start, o.firstExit), pc)
	if !inLoop || before(start) != before(jump) {
		if exit, ok = o.nextExit(pc); ok {
			return exit, true
		}
	}
	if n := before(pc); n > 0 {
		return anchors[n-1].exit, true
	}
	return o.nextExit(pc)
}

func (o *optimized) readAnchors() []anchor {
	if o.anchors != nil {
		return o.anchors
	}
	failures, anchors := o.Memory.Failures, []anchor{}
	transfers := unwind.Transfers(engine.Instructions(o.Memory, o.start, o.firstExit), o.start)
	for _, t := range transfers {
		leads := t
		// A slow path, such as that of a stack check, lies out of line. It makes a call and jumps back.
		n := sort.Search(len(transfers), func(n int) bool { return transfers[n].Next > t.To })
		if !t.IsCall && t.To > t.Next && n+1 < len(transfers) && transfers[n].IsCall && !transfers[n+1].IsCall && transfers[n+1].To < t.To {
			leads = transfers[n]
		}
		if exit, ok := o.exitAt(leads.To, leads.IsCall); ok {
			anchors = append(anchors, anchor{address: t.Next, exit: exit})
		}
	}
	if o.Memory.Failures == failures {
		o.anchors = anchors
	}
	return anchors
}

// turbofanExit returns the exit of the call that returns to pc. Each of TurboFan's entries has that address.
func (o *optimized) turbofanExit(pc uint64) (exit uint64, ok bool) {
	if o.returns == nil {
		const address, mostExits = 2, 1 << 20
		failures, returns := o.Memory.Failures, map[int32]uint64{}
		first := o.deoptInliningPositions + deoptFirstEntry
		for exit := uint64(0); exit < mostExits && first+deoptEntrySize*(exit+1) <= uint64(o.Length(o.data)); exit++ {
			if offset := o.Element(o.data, first+deoptEntrySize*exit+address).Smi(); offset > 0 {
				returns[offset] = exit
			}
		}
		if o.Memory.Failures != failures {
			return 0, false
		}
		o.returns = returns
	}
	exit, ok = o.returns[int32(pc-o.start)]
	return exit, ok
}
