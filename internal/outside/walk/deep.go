package walk

import (
	"slices"
	"time"

	"github.com/jsprof/jsprof/internal/outside/sampler"
	"github.com/jsprof/jsprof/internal/outside/site"
)

// This file is for threads whose stacks outgrow the kernel's copy and change too fast to be spliced.
// If the sampler may stop such a thread, it gives spare samples with whole stacks. The kernel's
// samples still say how much time was spent that deep, and the spare ones say where.

// debt is the weight of a thread's cut samples that no spare one has stood in for yet.
type debt struct {
	weight time.Duration
	// stack is the last of them, and depth the shortest of their copies.
	stack []*site.Site
	depth int
	// since is when the oldest was taken, and last when any was.
	since, last time.Duration
}

// owes reports whether a sample's weight is kept for a spare one.
func (w *Walker) owes(t *thread, e *sampler.Event, end ending) bool {
	const fewestCut, memory = 3, 2000
	p := t.process
	p.samples++
	if p.samples > memory {
		p.samples, p.cut = p.samples/2, p.cut/2
	}
	if end != cut || len(e.Values) > 0 {
		return false
	}
	p.cut++
	if !w.stopping[t] {
		// Stops cost the target time, so a stray deep stack is not worth them.
		if p.cut < fewestCut || 200*p.cut < p.samples || w.Controls == nil || !w.Controls.WholeStacks(t.task(), true) {
			return false
		}
		w.stopping[t] = true
	}
	d := &t.debt
	if d.weight == 0 {
		d.since, d.depth = e.Time, len(e.Stack.Bytes)
	}
	d.weight, d.last, d.depth = d.weight+e.Weight, e.Time, min(d.depth, len(e.Stack.Bytes))
	d.stack = append(d.stack[:0], w.walk.Sites...)
	w.takeFindings(t, e.Time)
	return true
}

func (w *Walker) spare(e *sampler.Event) {
	t := w.threads[e.TID]
	if t == nil || t.debt.weight == 0 || len(e.Stack.Bytes) <= t.debt.depth {
		return
	}
	w.guarded(t, func() { w.walkStack(t, e) })
	w.Note("Some stacks were deeper than the kernel copies, so their threads were stopped for a moment at each sample. --sampler perf never stops one.")
	w.addSample(t, e, t.debt.weight, nil, w.walk.Sites)
	t.debt.weight = 0
}

// reviewStopping gives up on debts that no spare sample has paid, and leaves alone the threads that have become shallow.
func (w *Walker) reviewStopping(now time.Duration) {
	const patience, calm = 500 * time.Millisecond, time.Second
	for t := range w.stopping {
		if now-t.debt.since > patience {
			w.addOwed(t)
		}
		if now-t.debt.last > calm {
			w.Controls.WholeStacks(t.task(), false)
			delete(w.stopping, t)
		}
	}
}

// addOwed adds a thread's debt as the cut sample that it is.
func (w *Walker) addOwed(t *thread) {
	if d := &t.debt; d.weight > 0 {
		t.lastTime = max(t.lastTime, d.last)
		w.Batch.Add(site.Event{Thread: t.number, Identity: t.identity, Time: t.lastTime - w.Start, Weight: d.weight}, d.stack...)
		d.weight, d.stack = 0, slices.Delete(d.stack, 0, len(d.stack))
	}
}
