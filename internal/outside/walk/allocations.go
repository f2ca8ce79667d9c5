package walk

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/outside/sampler"
	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/profile"
)

// allocating is a thread whose allocations are sampled. It implements [engine.AllocationHost].
type allocating struct {
	engine.Allocations
	walker *Walker
	thread *thread
	// at is the time of the latest hit.
	at time.Duration
}

// trapAllocations begins to sample the allocations of a thread that has just got its reader.
func (w *Walker) trapAllocations(t *thread) {
	reader, ok := t.reader.(engine.Allocating)
	if !ok || w.Traps == nil {
		return
	}
	a := &allocating{walker: w, thread: t}
	if a.Allocations = reader.NewAllocations(a); a.Allocations == nil {
		w.Note("Allocations were not recorded, since this build of Node.js is stripped of its symbols; the builds from nodejs.org have them.")
		return
	}
	if err := w.Traps.Trap(t.task(), a.Traps()); err != nil {
		w.Note(fmt.Sprintf("Allocations were not recorded for some threads, whose breakpoints could not be set: %v.", err))
		return
	}
	w.allocating[t] = a
	if w.Features.NeedsStops() {
		w.Note("Allocations have no awaiting callers and no routes, since no thread is stopped for them.")
	}
}

// expectAllocations sets a thread's traps before its first sample, which would come late to a server that is idle.
func (w *Walker) expectAllocations(t *thread) {
	if w.Traps != nil {
		w.read(t.process)
		w.readerOf(t)
	}
}

// expectWorker does the same for a thread that was found waiting, if its stack is that of a worker of Node.js.
func (w *Walker) expectWorker(t *thread, stack []*site.Site) {
	const run = "_ZN4node6worker6Worker3RunEv"
	if w.Traps != nil && t.reader == nil && slices.ContainsFunc(stack, func(s *site.Site) bool { return strings.HasPrefix(s.Function().Name, run) }) {
		w.expectAllocations(t)
	}
}

func (w *Walker) trapped(e *sampler.Event) {
	t := w.threads[e.TID]
	a := w.allocating[t]
	if a == nil {
		return
	}
	a.at = e.Time
	w.read(t.process)
	a.Hit(&engine.Hit{Address: e.Source, Return: unwind.ReturnAtEntry(&e.Regs, &e.Stack), Count: e.Count, Time: e.Time, Regs: &e.Regs, Walk: func() []*site.Site {
		w.guarded(t, func() { w.walkStack(t, e) })
		w.takeFindings(t, e.Time)
		return w.walk.Sites
	}})
}

// SettleAllocations follows each drain of the sampler, and returns how long the next may wait, up to limit.
func (w *Walker) SettleAllocations(limit time.Duration) time.Duration {
	for t, a := range w.allocating {
		w.read(t.process)
		limit = min(limit, a.Settle(w.System.Now()))
	}
	return limit
}

func (w *Walker) finishAllocations(t *thread) {
	if a := w.allocating[t]; a != nil {
		a.Finish(w.Traps.Untrap(t.task()), w.System.Now())
		delete(w.allocating, t)
	}
}

func (a *allocating) Add(bytes int64, attrs []profile.Attr, stack []*site.Site) {
	w, t := a.walker, a.thread
	t.lastTime = max(t.lastTime, a.at)
	w.Batch.Add(site.Event{
		Thread: t.number, Identity: t.identity, Time: t.lastTime - w.Start,
		Values: []site.Value{{Type: profile.AllocBytes, Amount: bytes}}, Attrs: attrs,
	}, stack...)
}

func (a *allocating) Note(text string) { a.walker.Note(text) }

func (a *allocating) MoveTrap(trap int, instruction uint64) error {
	return a.walker.Traps.MoveTrap(a.thread.task(), trap, instruction)
}

func (a *allocating) SetSpareTrap(address uint64, onWrite bool) error {
	return a.walker.Traps.SetSpareTrap(a.thread.task(), address, onWrite)
}
