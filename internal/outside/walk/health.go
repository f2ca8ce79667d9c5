package walk

import (
	"slices"
	"time"

	"github.com/jsprof/jsprof/internal/outside/libuv"
	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/target"
	"github.com/jsprof/jsprof/profile"
)

// health is how much of a thread's time has been given to its counters, up to the time at.
type health struct {
	at                time.Duration
	busy, ran, queued time.Duration
	// collected is the weight of all its samples in a collection, of which collecting was counted.
	collected, collecting time.Duration
	// periods and throttled are those of the limit on its CPU time, as last read.
	periods, throttled uint64
}

// noteWork takes a running sample.
func (t *thread) noteWork(at, weight time.Duration, stack []*site.Site) {
	t.watch.ran += weight
	if script := slices.IndexFunc(stack, runsScript); script >= 0 {
		t.watch.scriptAt, stack = at, stack[:script]
	}
	if t.health.at != 0 && slices.ContainsFunc(stack, func(s *site.Site) bool { return s.Function().Category == profile.CategoryGC }) {
		t.health.collected += weight
	}
}

// percentOf returns the share of an interval by which a sum has grown beyond what was counted. The kernel
// adds time in lumps, so what does not fit is left for the next interval.
func percentOf(interval, sum time.Duration, counted *time.Duration) int64 {
	percent := min(max(100*(sum-*counted)/interval, 0), 100)
	*counted += percent * interval / 100
	return int64(percent)
}

func (t *thread) schedule() target.Schedule {
	if system, ok := t.process.Target.(target.Scheduled); ok {
		return system.Schedule(t.identity.TID)
	}
	return target.Schedule{}
}

// beginHealth starts the account of a thread's time, once it is known to have a loop.
func (t *thread) beginHealth(now time.Duration) {
	if l := &t.loop; t.health.at == 0 && (l.address != 0 || l.Current.Number != 0) {
		schedule := t.schedule()
		t.health = health{at: now, busy: l.Busy, ran: schedule.Ran, queued: schedule.Delayed}
	}
}

// countHealth gives a loop's counters for the time since they were last read.
func (w *Walker) countHealth(t *thread, now time.Duration) {
	h, l := &t.health, &t.loop
	if h.at == 0 {
		return
	}
	schedule := t.schedule()
	interval, add := now-h.at, w.counter(t, h.at)
	if interval <= 0 {
		return
	}
	h.at = now
	add(profile.CounterLoopBusy, profile.Percent, percentOf(interval, l.Busy, &h.busy))
	add(profile.CounterLoopDelay, profile.Nanoseconds, int64(max(l.longest, l.Current.Length()).Truncate(time.Millisecond)))
	add(profile.CounterCollecting, profile.Percent, percentOf(interval, h.collected, &h.collecting))
	l.longest = 0
	if schedule.Slices == 0 {
		return
	}
	queued := percentOf(interval, schedule.Delayed, &h.queued)
	add(profile.CounterRunning, profile.Percent, percentOf(interval, schedule.Ran, &h.ran))
	add(profile.CounterQueued, profile.Percent, queued)
	// A limit's figures take several files to read, and matter only if the thread waits.
	const notable = 5
	var periods, throttled uint64
	if queued >= notable {
		periods, throttled = t.process.Target.(target.Scheduled).Throttling()
	}
	switch {
	case throttled > h.throttled && periods > h.periods && h.periods != 0:
		add(profile.CounterThrottled, profile.Percent, int64(min(100*(throttled-h.throttled)/(periods-h.periods), 100)))
	case t.counters[profile.CounterThrottled] != 0:
		add(profile.CounterThrottled, profile.Percent, 0)
	}
	h.periods, h.throttled = periods, throttled
}

// countPool gives the counters of the thread pool, which all loops of a process share.
func (w *Walker) countPool(t *thread, add target.Count) {
	in := t.loop.region
	if in == nil {
		return
	}
	im := in.image
	if !im.poolSought {
		im.poolSought = true
		if pool, found := libuv.FindPool(im.file); found {
			im.pool = &pool
		}
	}
	if im.pool == nil {
		return
	}
	if load, ok := im.pool.Read(w.memory.Aside(), in.bias); ok && load.Threads > 0 {
		add(profile.CounterPoolThreads, profile.Count, int64(load.Threads))
		add(profile.CounterPoolBusy, profile.Count, int64(load.Busy))
		add(profile.CounterPoolQueue, profile.Count, int64(load.Queued))
	}
}

// closeCounters marks where the account of a thread's time ends.
func (w *Walker) closeCounters(t *thread) {
	// A short rest would give shares that are mostly rounding.
	if rest := t.watch.lookedAt - t.health.at; rest > longTurn {
		w.countHealth(t, t.watch.lookedAt)
	}
	if _, counted := t.counters[profile.CounterHeap]; counted {
		w.counter(t, w.System.Now())(profile.CounterHeap, profile.Bytes, profile.CounterEnded)
	}
	if _, counted := t.counters[profile.CounterLoopBusy]; counted {
		w.counter(t, t.health.at)(profile.CounterLoopBusy, profile.Percent, profile.CounterEnded)
	}
}
