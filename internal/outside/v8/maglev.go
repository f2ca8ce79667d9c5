package v8

import (
	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/internal/outside/v8/tables"
	"github.com/jsprof/jsprof/profile"
)

// Maglev's position table cannot be taken at its word. Up to about Node.js 24.16 it is
// empty, and later it gives all code in a loop the position of the loop. What Maglev
// must get right is how to deoptimize, so its frames are read from that.

// Indexes in DeoptimizationData, from that of the inlining positions on.
const (
	deoptExitStart  = 1
	deoptFirstEntry = 4
	// An entry has a bytecode offset, the index of a translation, and an address.
	deoptEntrySize = 3
	deoptExitSize  = 4
)

// maglevSite corrects, or stands in for, the site that the position table gave.
func (o *optimized) maglevSite(cursor *unwind.Cursor, fromTable *site.Site) *site.Site {
	pc := cursor.Regs[unwind.PC]
	if exit, ok := o.lazyExit(pc); ok && !cursor.Interrupted {
		return o.exitSite(exit)
	}
	exit, ok := o.nextExit(pc)
	if !ok {
		return fromTable
	}
	near := o.exitSite(exit)
	if near == nil {
		return fromTable
	}
	if fromTable == nil || len(o.positions.Data) == 0 {
		return near
	}
	// The table does know the functions. The exit knows where each of them is, as far as they agree.
	for n := range min(len(near.Frames), len(fromTable.Frames)) {
		told, found := &fromTable.Frames[n], &near.Frames[n]
		if told.Function.Script != found.Function.Script || told.Function.Start != found.Function.Start {
			break
		}
		bothCall := n+1 < min(len(near.Frames), len(fromTable.Frames))
		if (bothCall || found.Offset > told.Offset) && o.isLoopAround(told, found) {
			*told = *found
		}
	}
	return fromTable
}

// isLoopAround reports whether a frame's position is that of a jump back that comes after another frame's bytecode.
func (o *optimized) isLoopAround(loop, inner *site.Frame) bool {
	f := o.function
	for _, inlined := range o.inlined {
		if inlined.Script == loop.Function.Script && inlined.Start == loop.Function.Start {
			f = inlined
		}
	}
	if b := o.ownBytecode(f); b != nil {
		for offset, p := range b.positions.Entries {
			if offset > int64(inner.Bytecode) && p.Offset() == loop.Offset {
				return true
			}
		}
	}
	return false
}

// lazyExit returns the exit of the call that returns to pc.
func (o *optimized) lazyExit(pc uint64) (exit uint64, ok bool) {
	if o.tier == profile.TierOptimized {
		return o.turbofanExit(pc)
	}
	if o.safepoints == nil {
		failures := o.Memory.Failures
		table, size := tables.ParseSafepoints(o.Memory.Bytes(o.end, tables.SafepointHeader), o.calibration == nil || o.version.major >= 13)
		table.Entries = o.Memory.Bytes(o.end+tables.SafepointHeader, size)
		if o.Memory.Failures != failures {
			return 0, false
		}
		o.safepoints = &table
	}
	return o.safepoints.LazyExit(pc - o.start)
}

// nextExit returns the exit of the first check or call that the code at pc comes to.
func (o *optimized) nextExit(pc uint64) (exit uint64, ok bool) {
	unwind.Successors(engine.Instructions(o.Memory, o.start, o.firstExit), pc, func(address uint64, isReturn bool) bool {
		exit, ok = o.exitAt(address, isReturn)
		return !ok
	})
	return exit, ok
}

// exitAt returns the exit that a branch leads to, or that belongs to a call's return.
func (o *optimized) exitAt(address uint64, isReturn bool) (exit uint64, ok bool) {
	if isReturn {
		return o.lazyExit(address)
	}
	return (address - o.firstExit) / deoptExitSize, address >= o.firstExit && address < o.end
}

// exitSite returns the frames that an exit would rebuild, or nil.
func (o *optimized) exitSite(exit uint64) *site.Site {
	array := o.ProtectedElement(o.data, 0)
	index := o.Element(o.data, o.deoptInliningPositions+deoptFirstEntry+deoptEntrySize*exit+1)
	size := o.Length(array)
	var line []byte
	var lineStart int
	frames := o.opcodes.TranslatedFrames(func(at int) int {
		if at < 0 || at >= size {
			return -1
		}
		if at < lineStart || at >= lineStart+len(line) {
			line, lineStart = o.Memory.Rest(o.ArrayData(array)+uint64(at)), at
		}
		if line == nil {
			return -1
		}
		return int(line[at-lineStart])
	}, int(index.Smi()))
	if len(frames) == 0 {
		return nil
	}
	s := &site.Site{Frames: make([]site.Frame, len(frames))}
	for n, translated := range frames {
		f := o.inlinedFunction(translated.Literal)
		if f == nil || n == 0 && !f.same(o.function.identity) || o.ownBytecode(f) == nil {
			return nil
		}
		s.Frames[n] = f.bytecode.frameAt(int64(translated.Bytecode), o.tier)
		if n > 0 {
			s.Frames[n].Flags |= profile.Inlined
			s.Frames[n].Function = o.inlinedName(f)
		} else if o.osr {
			s.Frames[n].Flags |= profile.OSR
		}
	}
	return s
}
