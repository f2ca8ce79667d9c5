package walk

import (
	"fmt"
	"slices"
	"time"

	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/outside/sampler"
	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/profile"
)

// considerStops follows a walk. It has a thread stopped for its samples, if the features need that, once it is known to run an engine.
func (w *Walker) considerStops(t *thread, stack unwind.Stack) {
	if t.inspected || !w.Features.NeedsStops() || t.reader == nil && t.loop.address == 0 && !slices.ContainsFunc(w.walk.Sites, runsNodeLoop) {
		return
	}
	reader, canRead := w.readerOf(t).(engine.Inspecting)
	stopper, canStop := w.Controls.(sampler.Stopper)
	if !canRead || !canStop || !reader.FindHeap(stack) {
		return
	}
	t.inspected = true
	var err error
	if !w.Snapshot {
		inspect := reader.NewInspector(t.process.Target)
		err = stopper.Inspect(t.task(), func(e *sampler.Event) { e.Awaiters, e.Attrs = inspect(&e.Regs, e.Stack) })
	}
	if err != nil {
		w.Note(fmt.Sprintf("Awaiting callers and requests are missing, since %v.", err))
		return
	}
	if w.Features.Async {
		t.census, err = reader.NewCensus(t.process.Target)
	}
	if t.census != nil && !w.Snapshot {
		err = stopper.Repeat(t.task(), surveyOf(t.census))
	}
	if err != nil {
		w.Note(fmt.Sprintf("Suspended functions were not counted, since %v.", err))
	}
}

func surveyOf(census engine.Census) sampler.Survey {
	const longestStop = 3 * time.Millisecond
	return func(steady func(read func()) bool) (events []sampler.Event, _ sampler.SurveyResult) {
		if !census.Alive() {
			return nil, sampler.Ended
		}
		pending, ok := census.Count(steady, longestStop)
		if !ok {
			return nil, sampler.Disturbed
		}
		for _, p := range pending {
			events = append(events, sampler.Event{Kind: sampler.Suspended, Awaiters: p.Awaiters, Attrs: p.Attrs, Count: int64(p.Count)})
		}
		return events, sampler.Taken
	}
}

// addAwaiters follows the walk of a sample.
func (w *Walker) addAwaiters(t *thread, e *sampler.Event) {
	if reader, ok := t.reader.(engine.Inspecting); ok && e.Awaiters != nil && len(w.walk.Sites) > 0 {
		reader.AddAwaiters(&w.walk, e.Awaiters)
	}
}

// suspended adds the time for which a chain of functions has waited. It says nothing of what the thread was doing.
func (w *Walker) suspended(e *sampler.Event) {
	t := w.threads[e.TID]
	if t == nil || t.census == nil {
		return
	}
	t.lastTime = max(t.lastTime, e.Time)
	w.Batch.Add(site.Event{
		Thread: t.number, Identity: t.identity, Time: t.lastTime - w.Start, Attrs: e.Attrs,
		Values: []site.Value{{Type: profile.AwaitTime, Amount: int64(e.Weight)}},
	}, w.sitesOf(t, e.Awaiters, e.Time)...)
}

// sitesOf returns a chain of a thread's census as a stack, which is valid until the next walk.
func (w *Walker) sitesOf(t *thread, awaiters engine.Awaiters, at time.Duration) []*site.Site {
	w.guarded(t, func() {
		w.walk.Reset(&unwind.Regs{}, unwind.Stack{}, at, w.round)
		t.reader.(engine.Inspecting).AddAwaiters(&w.walk, awaiters)
	})
	return w.walk.Sites
}
