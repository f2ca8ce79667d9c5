package walk

import (
	"slices"
	"time"

	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/target"
	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/profile"
)

// loopFunction runs libuv's event loop.
const loopFunction = "uv_run"

// Offsets in libuv's uv_loop_t and its internal fields, which are part of its stable ABI or only grow.
const (
	loopInternal     = 40
	loopPendingQueue = 72
	loopTime         = 544
	internalTurns    = 8
	internalIdleTime = 144
)

// eventLoop tells the turns of a thread's event loop apart. Samples alone cannot:
// a loop that runs one callback after another never shows itself idle.
type eventLoop struct {
	address uint64
	misses  int
	// round is when the loop was last read, at readAt.
	round  uint64
	readAt time.Duration
	// turns and idle are the loop's own counters. One or the other changes between callbacks that wait.
	turns, idle uint64
	// turn numbers the current turn, which began at since.
	turn  uint32
	since time.Duration
	// lasted is set if the current turn was seen in two rounds, and extends if the one before it was.
	lasted, extends bool
}

// findLoop takes a thread's event loop from a whole walk that passed it.
func (w *Walker) findLoop(state *walkState) {
	t := state.thread
	// A loop that JavaScript runs, as execSync does, is a temporary one.
	if state.loopDepth == 0 || slices.ContainsFunc(w.walk.Sites[state.loopDepth:], func(s *site.Site) bool { return s.Function().Kind != profile.KindNative }) {
		return
	}
	const attempts = 100
	t.loop.find(&w.memory, &state.loopRegs)
	if t.loop.address == 0 && t.loop.misses < attempts {
		// Have the next walk come this far again.
		t.loop.misses++
		t.memo.forget()
	}
}

// find looks for the loop in the registers that uv_run keeps across its calls.
func (l *eventLoop) find(memory *target.Cache, regs *unwind.Regs) {
	for _, reg := range unwind.CalleeSaved {
		// A queue that is empty, as this one nearly always is, points to itself.
		queue := regs[reg] + loopPendingQueue
		if regs[reg]%8 == 0 && memory.Word(queue) == queue && memory.Word(queue+8) == queue && memory.Word(regs[reg]+loopInternal) != 0 {
			l.address = regs[reg]
			return
		}
	}
}

// turnAt returns the turn that a sample is from, or 0 if that is not known.
func (l *eventLoop) turnAt(memory *target.Cache, round uint64, at, now time.Duration) uint32 {
	if l.address == 0 {
		return 0
	}
	if l.round != round {
		l.round = round
		l.read(memory, now)
	}
	switch {
	case at >= l.since:
		return l.turn
	case l.extends:
		return l.turn - 1
	}
	return 0
}

func (l *eventLoop) read(memory *target.Cache, now time.Duration) {
	internal := memory.Word(l.address + loopInternal)
	if internal == 0 {
		// The process has exited, in the turn that it was in.
		return
	}
	turns, idle := memory.Word(internal+internalTurns), memory.Word(internal+internalIdleTime)
	if l.turn != 0 && turns == l.turns && idle == l.idle {
		l.lasted, l.extends = true, false
	} else {
		// A loop that was asleep when it was last read has begun a new turn since, however long that sleep lasted.
		slept := time.Duration(idle-l.idle) > now-l.readAt
		l.extends, l.lasted = !slept && (l.lasted || l.turn != 0 && turns-l.turns <= 1), false
		l.turn++
		// The loop notes the time, in milliseconds, when it wakes. Its clock differs in a time namespace.
		l.since = time.Duration(memory.Word(l.address+loopTime)) * time.Millisecond
		if l.since > now || l.readAt != 0 && l.since < l.readAt-10*time.Millisecond {
			l.since = now
		}
	}
	l.turns, l.idle, l.readAt = turns, idle, now
}
