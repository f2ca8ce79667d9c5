package analysis

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/jsprof/jsprof/profile"
)

// Health says how the time of the busiest event loop was spent. Shares are of the time for which it was watched.
type Health struct {
	Thread  profile.Thread
	Watched time.Duration
	// Busy is the loop's utilization. Its thread is Running on a CPU, Queued for one, which may
	// be while the loop counts as idle, or Blocked in a call.
	Busy, Running, Queued, Blocked float64
	// Collecting is the part of Running that went to garbage collection.
	Collecting float64
	// Throttled is the share of a CPU limit's periods in which it stopped the process.
	Throttled float64
	// Stalled is the share that lies in stalls, of which there are Stalls.
	Stalled float64
	Stalls  int
	// Delay is the median, and WorstDelay the largest, of the longest turns between two readings.
	Delay, WorstDelay time.Duration
	// Pool is nil if the thread pool was not used, or could not be read.
	Pool *PoolHealth
}

// PoolHealth is the load on a process's thread pool.
type PoolHealth struct {
	Threads int
	// Busy is the mean number of threads at work, and Full the share of the time in which jobs had to wait.
	Busy, Full   float64
	LongestQueue int
}

// held yields each of a counter's values within a span, and how long it held there.
func (c *Counter) held(span Span) iter.Seq2[int64, time.Duration] {
	return func(yield func(int64, time.Duration) bool) {
		for i, point := range c.Points {
			to := span.To
			if i+1 < len(c.Points) {
				to = min(to, c.Points[i+1].Time)
			}
			if length := to - max(point.Time, span.From); length > 0 && !yield(point.Value, length) {
				return
			}
		}
	}
}

// mean counts the time before the first reading as zero.
func (c *Counter) mean(span Span, of func(int64) float64) (mean float64) {
	for value, length := range c.held(span) {
		mean += of(value) * float64(length) / float64(span.To-span.From)
	}
	return mean
}

func (c *Counter) share(span Span) float64 {
	return c.mean(span, func(percent int64) float64 { return float64(percent) / 100 })
}

// quantile returns the value that the counter is at or below for a share of its time.
func (c *Counter) quantile(span Span, share float64) int64 {
	var points []Point
	var total time.Duration
	for value, length := range c.held(span) {
		points, total = append(points, Point{Time: length, Value: value}), total+length
	}
	slices.SortFunc(points, func(a, b Point) int { return cmp.Compare(a.Value, b.Value) })
	rest := time.Duration(share * float64(total))
	for _, point := range points {
		if rest -= point.Time; rest <= 0 {
			return point.Value
		}
	}
	return 0
}

// HealthOf returns nil if no event loop was watched within the span.
func HealthOf(p *profile.Profile, span Span) *Health {
	all, counters := Counters(p), map[counterKey]*Counter{}
	for i, c := range all {
		counters[counterKeyOf(p, &profile.Marker{Thread: c.Thread, Name: c.Name})] = &all[i]
	}
	of := func(thread profile.Thread, name string) *Counter {
		return cmp.Or(counters[counterKey{pid: thread.PID, tid: thread.TID, name: name}], &Counter{})
	}
	var busiest *Counter
	var watched Span
	var most float64
	for _, c := range all {
		own := Span{From: max(span.From, c.Points[0].Time), To: min(span.To, cmp.Or(c.Until, span.To))}
		if c.Name != profile.CounterLoopBusy || own.To <= own.From {
			continue
		}
		// A worker may wait for work in a blocking call, and a launcher for its child. One that waits for a CPU has work.
		thread := p.Threads[c.Thread]
		score := of(thread, profile.CounterRunning).share(own) + of(thread, profile.CounterQueued).share(own)
		if thread.TID == thread.PID {
			score += c.share(own)
		}
		if score *= float64(own.To - own.From); busiest == nil || score > most {
			busiest, watched, most = &c, own, score
		}
	}
	if busiest == nil {
		return nil
	}
	thread := p.Threads[busiest.Thread]
	process := profile.Thread{PID: thread.PID, TID: thread.PID}
	delay, running := of(thread, profile.CounterLoopDelay), of(thread, profile.CounterRunning)
	h := &Health{
		Thread: thread, Watched: watched.To - watched.From, Busy: busiest.share(watched), Running: running.share(watched),
		Queued: of(thread, profile.CounterQueued).share(watched), Throttled: of(thread, profile.CounterThrottled).share(watched),
		Delay: time.Duration(delay.quantile(watched, 0.5)), WorstDelay: time.Duration(delay.quantile(watched, 1)),
	}
	if len(running.Points) == 0 {
		// The kernel kept no figures.
		h.Running = h.Busy
	}
	h.Blocked = max(h.Busy-h.Running-h.Queued, 0)
	h.Collecting = min(of(thread, profile.CounterCollecting).share(watched), h.Running)
	for i := range p.Markers {
		if m := &p.Markers[i]; m.Kind == profile.MarkerStall && sameTask(&p.Threads[m.Thread], &thread) {
			h.Stalls++
			h.Stalled += float64(max(min(m.Time+m.Duration, watched.To)-max(m.Time, watched.From), 0)) / float64(h.Watched)
		}
	}
	if threads := of(process, profile.CounterPoolThreads).quantile(watched, 1); threads > 0 {
		queue := of(process, profile.CounterPoolQueue)
		h.Pool = &PoolHealth{
			Threads: int(threads), LongestQueue: int(queue.quantile(watched, 1)),
			Busy: of(process, profile.CounterPoolBusy).mean(watched, func(n int64) float64 { return float64(n) }),
			Full: queue.mean(watched, func(n int64) float64 { return float64(min(n, 1)) }),
		}
	}
	return h
}

func sameTask(a, b *profile.Thread) bool { return a.PID == b.PID && a.TID == b.TID }
