package walk

import (
	"slices"
	"time"

	"github.com/jsprof/jsprof/internal/outside/sampler"
	"github.com/jsprof/jsprof/internal/outside/site"
)

// A thread that has moved on by the time that its live stack is read gives an inexact splice, which is believed only once
// enough exact ones have had the same outer frames. Those may as well come afterwards, so such a sample is held for a while.

// heldSample has both the stacks that it may turn out to have.
type heldSample struct {
	event      site.Event
	shape      uint64
	whole, cut []*site.Site
}

// holds reports whether the sample that has just been walked, and was cut, is kept for later.
func (w *Walker) holds(t *thread, e *sampler.Event) bool {
	s := &w.splicer
	if s.doubted == nil || len(e.Values) > 0 || len(e.Attrs) > 0 || t.queued > 0 || e.Weight == 0 {
		return false
	}
	t.lastTime = max(t.lastTime, e.Time)
	event := site.Event{Thread: t.number, Identity: t.identity, Time: t.lastTime - w.Start, Weight: e.Weight, Turn: w.turnAt(t, e)}
	t.noteWork(e.Time, e.Weight, w.walk.Sites)
	w.held[t] = append(w.held[t], heldSample{event: event, shape: s.shape, whole: s.doubted, cut: slices.Clone(w.walk.Sites)})
	w.takeFindings(t, e.Time)
	return true
}

// reviewHeld adds the samples whose outer frames are believed by now, and those that have waited in vain.
func (w *Walker) reviewHeld(now time.Duration) {
	const patience = 500 * time.Millisecond
	for t := range w.held {
		w.release(t, now-w.Start-patience)
	}
}

// release gives up on a thread's samples from before a time.
func (w *Walker) release(t *thread, before time.Duration) {
	w.held[t] = slices.DeleteFunc(w.held[t], func(h heldSample) bool {
		believed := h.shape == t.deep.shape && t.deep.agreed >= trustAfter
		if !believed && h.event.Time >= before {
			return false
		}
		stack := h.cut
		if believed {
			stack, h.event.Attrs = h.whole, splicedAttrs
		}
		// A thread's samples are in order.
		h.event.Time = t.lastTime - w.Start
		w.Batch.Add(h.event, stack...)
		return true
	})
	if len(w.held[t]) == 0 {
		delete(w.held, t)
	}
}

// releaseAll is for a thread that will give no more samples.
func (w *Walker) releaseAll(t *thread) { w.release(t, t.lastTime-w.Start+1) }
