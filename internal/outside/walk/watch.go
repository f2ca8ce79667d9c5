package walk

import (
	"slices"
	"time"

	"github.com/jsprof/jsprof/internal/outside/sampler"
	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/target"
	"github.com/jsprof/jsprof/internal/outside/unwind"
)

// This file looks after event loops between samples, since a thread that is blocked gives none.

// watch is what has been seen of a thread that may have a loop.
type watch struct {
	// unseen is set for a thread that was there before the recording, until it has been found waiting.
	unseen bool
	// ran is the weight of its running samples since the last look, which was at lookedAt.
	ran, lookedAt time.Duration
	// scriptAt is when it was last found in JavaScript.
	scriptAt time.Duration
	// blocked is the stack with which it was last found waiting, when the kernel had this schedule for it.
	blocked  []*site.Site
	schedule target.Schedule
}

// shortestWatch is the least time between two looks.
const shortestWatch = 10 * time.Millisecond

// Watch follows a round's events. It returns how soon it should be called again, or 0 if that may wait.
func (w *Walker) Watch() (soon time.Duration) {
	now := w.System.Now()
	if w.Snapshot || w.Logged != nil || now < w.watchAt {
		return w.watchSoon
	}
	w.loops = 0
	for _, t := range w.threads {
		if w.mayLoop(t) {
			w.loops++
			if need := w.watchThread(t, now); soon == 0 || need != 0 && need < soon {
				soon = need
			}
		}
	}
	w.watchAt, w.watchSoon = w.System.Now()+w.rarer(shortestWatch*9/10), w.rarer(soon)
	return w.watchSoon
}

// rarer stretches an interval for dozens of loops, so that looking at them leaves the time for samples.
func (w *Walker) rarer(interval time.Duration) time.Duration {
	const few = 16
	times := time.Duration(max(w.loops/few, 1))
	return times * times * interval
}

func (w *Walker) mayLoop(t *thread) bool {
	if t.reader != nil || t.loop.address != 0 {
		return !t.process.hasOtherLoop()
	}
	return !t.forked && (t.watch.unseen || t.identity.TID == t.identity.PID) && w.findEngine(t.process) == nil && !t.process.hasOtherLoop()
}

func (w *Walker) watchThread(t *thread, now time.Duration) (soon time.Duration) {
	l, seen := &t.loop, &t.watch
	w.lookAtLoop(t)
	w.closeTurn(t)
	from := max(seen.lookedAt, l.Current.Start, w.Start)
	ran := seen.ran
	if l.gone {
		return 0
	}
	seen.lookedAt, seen.ran = now, 0
	// A short turn needs no stack, and samples tell enough of a thread that runs.
	if (l.address == 0 || l.Current.Length() > shortestWatch) && ran < (now-from)*3/4 && w.peek(t) {
		w.lookAtLoop(t)
		if l.Current.Number != 0 && slices.ContainsFunc(seen.blocked, runsScript) {
			seen.scriptAt = l.Current.End
			weight := min(now-from-ran, l.Current.Length())
			w.Batch.Add(site.Event{Thread: t.number, Identity: t.identity, Weight: weight, Turn: l.Current.Number, Blocked: true}, seen.blocked...)
		}
	}
	t.beginHealth(now)
	switch {
	case l.Current.Number == 0:
		return 0
	case l.address == 0 && ran > 0:
		return 0
	case l.address == 0 || l.Current.Length() > longTurn/2:
		// That finds the end of a stall within a twentieth of its length, however busy the loop is afterwards.
		return max(shortestWatch, l.Current.Length()/20)
	}
	return longTurn / 2
}

// peek reads the stack of a thread that waits, without stopping it, and reports whether it does wait.
func (w *Walker) peek(t *thread) bool {
	system, ok := t.process.Target.(target.Scheduled)
	if !ok {
		return false
	}
	seen, tid := &t.watch, t.identity.TID
	if _, _, asleep := system.Sleep(tid); !asleep {
		return false
	}
	schedule := system.Schedule(tid)
	sample := sampler.Event{Task: t.task(), Time: w.System.Now(), Waiting: true}
	if schedule.Slices != 0 && schedule == seen.schedule {
		if t.loop.address == 0 && t.loop.Current.Number != 0 && t.loop.misses == 0 {
			t.loop.BeforeLoop(sample.Time, sample.Time)
		}
		return true
	}
	// Only what is read between two equal schedules belongs together.
	sp, pc, asleep := system.Sleep(tid)
	if !asleep {
		return false
	}
	// The walk reads on from the live stack, should this be too little.
	const copied = 32 << 10
	w.peeked = slices.Grow(w.peeked[:0], copied)[:copied]
	sample.Regs[unwind.SP], sample.Regs[unwind.PC] = sp, pc
	sample.Stack = unwind.Stack{Base: sp, Bytes: w.peeked[:t.process.ReadAt(w.peeked, sp)]}
	if system.Schedule(tid) != schedule {
		// It woke while it was read, so the copy may be torn.
		return false
	}
	w.guarded(t, func() { w.walkStack(t, &sample) })
	w.considerStops(t, sample.Stack)
	seen.unseen, seen.schedule, seen.blocked = false, schedule, append(seen.blocked[:0], w.walk.Sites...)
	w.expectWorker(t, seen.blocked)
	return true
}
