package walk

import (
	"slices"
	"strings"
	"time"

	"github.com/jsprof/jsprof/internal/outside/libuv"
	"github.com/jsprof/jsprof/internal/outside/sampler"
	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/profile"
)

// eventLoop is what is known of a thread's loop.
type eventLoop struct {
	address libuv.Loop
	// region holds the code that runs it.
	region *region
	// misses counts the walks that passed it and did not find its address.
	misses int
	libuv.Turns
	// round is when it was last looked at.
	round uint64
	// gone is set once it cannot be read. Samples may still come from the turn in which its process ended.
	gone bool
	// ended is a turn whose last samples may still come.
	ended libuv.Turn
	// longest is the longest turn since the counters were last read.
	longest time.Duration
}

func runsScript(s *site.Site) bool {
	kind := s.Function().Kind
	return kind >= profile.KindJS && kind <= profile.KindHost
}

func runsNodeLoop(s *site.Site) bool { return strings.Contains(s.Function().Name, "SpinEventLoop") }

// findLoop takes a thread's event loop from a whole walk that passed it. A script that runs outside of it has yet to start it.
func (w *Walker) findLoop(state *walkState) {
	t, e := state.thread, state.sample
	l := &t.loop
	if l.address != 0 || t.process.hasOtherLoop() {
		return
	}
	// A loop that JavaScript runs, as execSync does, is a temporary one.
	if state.loopDepth == 0 || slices.ContainsFunc(w.walk.Sites[state.loopDepth:], runsScript) {
		if t.reader != nil && l.misses == 0 && (l.Current.Number != 0 || slices.ContainsFunc(w.walk.Sites, runsScript)) {
			l.BeforeLoop(e.Time-e.Weight, e.Time)
		}
		return
	}
	// Some of Node's helper threads have loops too.
	if t.reader == nil && t.identity.TID != t.identity.PID && !slices.ContainsFunc(w.walk.Sites, runsNodeLoop) {
		return
	}
	// It is in one of the registers that uv_run keeps across its calls.
	for _, reg := range unwind.CalleeSaved {
		if libuv.IsAt(&w.memory, state.loopRegs[reg]) {
			l.address, l.region = libuv.Loop(state.loopRegs[reg]), state.loopRegion
			return
		}
	}
	if ended := l.Stop(); ended.Number != 0 {
		l.ended = ended
	}
	const attempts = 100
	if l.misses < attempts {
		// Have the next walk come this far again.
		l.misses++
		t.memo.forget()
	}
}

// lookAtLoop reads a thread's loop, once in each round.
func (w *Walker) lookAtLoop(t *thread) {
	l := &t.loop
	if l.address == 0 || l.round == w.round {
		return
	}
	l.round = w.round
	w.read(t.process)
	// A walk may have read the loop's page a while ago.
	memory, before := w.memory.Aside(), w.System.Now()
	state, alive := l.address.Read(memory)
	l.gone = !alive
	// A look that was held up belongs to no certain time.
	const heldUp = 5 * time.Millisecond
	if now := w.System.Now(); alive && now-before < heldUp {
		if ended := l.Look(state, now); ended.Number != 0 {
			w.closeTurn(t)
			l.ended = ended
		}
	}
}

// turnAt returns the turn that a sample is from, or 0 if that is not known.
func (w *Walker) turnAt(t *thread, e *sampler.Event) uint32 {
	w.lookAtLoop(t)
	l := &t.loop
	if l.ended.Holds(e.Time) {
		return l.ended.Number
	}
	if e.Time > l.ended.End {
		w.closeTurn(t)
	}
	if l.Current.Number == 0 || e.Time < l.Current.Start {
		return 0
	}
	if l.gone {
		l.Current.End = max(l.Current.End, e.Time)
	}
	return l.Current.Number
}

// longTurn is how long an event loop may go without turning before that is a stall.
const longTurn = 50 * time.Millisecond

// closeTurn reports the turn that has ended, if it was a stall.
func (w *Walker) closeTurn(t *thread) {
	l := &t.loop
	turn := l.ended
	l.ended, turn.Start = libuv.Turn{}, max(turn.Start, w.Start)
	if turn.Number == 0 {
		return
	}
	l.longest = max(l.longest, turn.Length())
	if turn.Length() > longTurn && !w.Snapshot {
		w.Batch.Add(site.Event{
			Thread: t.number, Identity: t.identity, Time: turn.Start - w.Start, Turn: turn.Number,
			Marker: &profile.Marker{Kind: profile.MarkerStall, Duration: turn.Length()},
		})
	}
}

// closeLoop follows the last that is seen of a thread.
func (w *Walker) closeLoop(t *thread) {
	w.closeTurn(t)
	// A runtime that only shuts down keeps nobody waiting.
	if turn := t.loop.Stop(); turn.Holds(t.watch.scriptAt) {
		t.loop.ended = turn
		w.closeTurn(t)
	}
}
