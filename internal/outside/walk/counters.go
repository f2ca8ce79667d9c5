package walk

import (
	"time"

	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/target"
	"github.com/jsprof/jsprof/profile"
)

// Count reads the counters of each thread that runs JavaScript, if that was not done within the last interval.
// Those of a whole process go to its main thread.
func (w *Walker) Count(interval time.Duration) {
	now := w.System.Now()
	if w.Snapshot || now-max(w.countedAt, w.Start) < min(w.rarer(interval), 8*interval) {
		return
	}
	since := w.countedAt
	w.countedAt = now
	ran := map[int]bool{}
	for _, t := range w.threads {
		if t.reader == nil && t.loop.address == 0 {
			continue
		}
		w.read(t.process)
		counted := t.counters != nil
		add := w.counter(t, now)
		w.countHealth(t, now)
		if t.identity.TID == t.identity.PID {
			w.countPool(t, add)
		}
		// A thread that has not run has changed next to nothing.
		if counted && t.lastTime < since {
			continue
		}
		if counting, ok := t.reader.(engine.Counting); ok {
			counting.Counters(add)
		}
		ran[t.identity.PID] = true
	}
	for pid := range ran {
		if main := w.threads[pid]; main != nil {
			if counting, ok := main.process.Target.(target.Counting); ok {
				counting.Counters(w.counter(main, now))
			}
		}
	}
}

// counter returns what records a thread's counters, each only when it has changed.
func (w *Walker) counter(t *thread, at time.Duration) target.Count {
	if t.counters == nil {
		t.counters = map[string]int64{}
	}
	return func(name, unit string, value int64) {
		if last, known := t.counters[name]; known && last == value {
			return
		}
		t.counters[name] = value
		w.Batch.Add(site.Event{
			Identity: t.identity, Time: max(at-w.Start, 0),
			Marker: &profile.Marker{Kind: profile.MarkerCounter, Name: name, Detail: unit, Count: value},
		})
	}
}
