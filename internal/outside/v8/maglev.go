package v8

import (
	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/profile"
)

// Maglev's position table cannot be taken at its word. Up to about Node.js 24.16 it is
// empty, and later it gives all code in a loop the position of the loop. What Maglev
// must get right is how to deoptimize, so its frames are read from that.

// Indexes in deoptimization data, from that of the inlining positions on.
const (
	deoptExitStart  = 1
	deoptFirstEntry = 4
	// An entry has a bytecode offset, the index of a translation, and an address.
	deoptEntrySize = 3
	deoptExitSize  = 4
)

// maglevSite corrects, or stands in for, the site that the position table gave.
func (i *Isolate) maglevSite(c *code, cursor *unwind.Cursor, fromTable *site.Site) *site.Site {
	pc := cursor.Regs[unwind.PC]
	if exit, ok := i.lazyExit(c, pc); ok && !cursor.Interrupted {
		if exact := i.exitSite(c, exit); exact != nil {
			return exact
		}
	}
	exit, ok := i.nextExit(c, pc)
	if !ok {
		return fromTable
	}
	near := i.exitSite(c, exit)
	if near == nil {
		return fromTable
	}
	if fromTable == nil || len(c.positions.data) == 0 {
		return near
	}
	// The table does know the functions. The exit knows where each of them is, as far as they agree.
	for n := range min(len(near.Frames), len(fromTable.Frames)) {
		told, found := &fromTable.Frames[n], &near.Frames[n]
		if told.Function.Script != found.Function.Script || told.Function.Start != found.Function.Start {
			break
		}
		bothCall := n+1 < min(len(near.Frames), len(fromTable.Frames))
		if (bothCall || found.Offset > told.Offset) && i.isLoopAround(c, told, found) {
			*told = *found
		}
	}
	return fromTable
}

// isLoopAround reports whether a frame's position is that of a jump back that comes after another frame's bytecode.
func (i *Isolate) isLoopAround(c *code, loop, inner *site.Frame) bool {
	f := c.function
	for _, inlined := range c.inlined {
		if inlined.Script == loop.Function.Script && inlined.Start == loop.Function.Start {
			f = inlined
		}
	}
	if b := i.readBytecode(f); b != nil {
		for offset, p := range b.positions.entries {
			if offset > int64(inner.Bytecode) && p.offset() == loop.Offset {
				return true
			}
		}
	}
	return false
}

// lazyExit returns the exit of the call that returns to pc, from the safepoint table that follows the instructions.
func (i *Isolate) lazyExit(c *code, pc uint64) (exit uint64, ok bool) {
	const headerSize, mostEntries = 16, 1 << 20
	if c.safepoints == nil {
		c.safepoints = []byte{}
		header := i.mem.Bytes(c.end, headerSize)
		if header == nil {
			return 0, false
		}
		count, sizes := le.Uint32(header[4:]), le.Uint32(header[8:])
		registers, pcSize, exitSize := int(sizes>>1&7), int(sizes>>4&7), int(sizes>>7&7)
		if hasExits := sizes&1 != 0; hasExits && count <= mostEntries && pcSize > 0 {
			// An entry has its address, its exit and that one's address, a count of slots and a set of registers.
			c.safepointSizes = [3]int{pcSize, exitSize, 2*pcSize + exitSize + 1 + registers}
			c.safepoints = append(c.safepoints, i.mem.Bytes(c.end+headerSize, int(count)*c.safepointSizes[2])...)
		}
	}
	number := func(b []byte) uint64 {
		var word [8]byte
		copy(word[:], b)
		return le.Uint64(word[:])
	}
	pcSize, exitSize, entrySize := c.safepointSizes[0], c.safepointSizes[1], c.safepointSizes[2]
	for entries := c.safepoints; len(entries) > 0; entries = entries[entrySize:] {
		// Both of the exit's numbers are one too high, so that zero is none.
		at, exit, trampoline := number(entries[:pcSize]), number(entries[pcSize:][:exitSize]), number(entries[pcSize+exitSize:][:pcSize])
		if exit != 0 && (c.start+at == pc || c.start+trampoline-1 == pc) {
			return exit - 1, true
		}
	}
	return 0, false
}

// nextExit returns the exit of the first check or call that the code at pc comes to.
func (i *Isolate) nextExit(c *code, pc uint64) (exit uint64, ok bool) {
	first := c.start + uint64(i.element(c.data, i.deoptInliningPositions+deoptExitStart).smi())
	unwind.Successors(instructions(i.mem, c.start, first), pc, func(address uint64, isReturn bool) bool {
		if isReturn {
			exit, ok = i.lazyExit(c, address)
		} else if ok = address >= first && address < c.end; ok {
			exit = (address - first) / deoptExitSize
		}
		return !ok
	})
	return exit, ok
}

// exitSite returns the frames that an exit would rebuild, or nil.
func (i *Isolate) exitSite(c *code, exit uint64) *site.Site {
	array := i.element(c.data, 0)
	index := i.element(c.data, i.deoptInliningPositions+deoptFirstEntry+deoptEntrySize*exit+1)
	size := i.length(array)
	var line []byte
	var lineStart int
	frames := translatedFrames(func(at int) int {
		if at < lineStart || at >= lineStart+len(line) {
			if at < 0 || at >= size {
				return -1
			}
			if line, lineStart = i.mem.Rest(array.address()+arrayData+uint64(at)), at; line == nil {
				return -1
			}
			line = line[:min(len(line), size-at)]
		}
		return int(line[at-lineStart])
	}, int(index.smi()))
	s := &site.Site{Frames: make([]site.Frame, len(frames))}
	for n, translated := range frames {
		f := i.inlinedFunction(c, translated.literal)
		if f == nil || n == 0 && !f.same(c.function) || i.readBytecode(f) == nil {
			return nil
		}
		s.Frames[n] = f.bytecode.frameAt(int64(translated.bytecode), profile.TierMid)
		if n > 0 {
			s.Frames[n].Flags |= profile.Inlined
			s.Frames[n].Function = i.inlinedName(c, f)
		} else if c.osr {
			s.Frames[n].Flags |= profile.OSR
		}
	}
	if len(frames) == 0 {
		return nil
	}
	return s
}
