package sampler

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// Stacks are kept in chunks, each of which is reused once all its stacks have been read.
	chunkSize = 256 << 10
	// From thinningStep on, each further step of queued bytes halves the samples that are taken in.
	thinningStep = 6 << 20
	mostBytes    = 6 * thinningStep
	// wakeBytes is a backlog for which a sleeping reader is woken.
	wakeBytes = 2 << 20
	// grace is how long a reader may work on one drain before it starts to skip samples. Their pointers go stale meanwhile.
	grace       = 40 * time.Millisecond
	mostSkipped = 8
)

// Queue carries events from samplers to their reader. Putting never waits for the reader, whose reads
// of the target can block for long. When that falls behind, the queue thins the samples and keeps their weight.
type Queue struct {
	// now is the clock of the events, and wake wakes their reader.
	now  func() time.Duration
	wake func()

	drainedAt atomic.Int64

	lock    sync.Mutex
	period  time.Duration
	waiting []*queued
	free    []*queued
	chunk   *chunk
	chunks  []*chunk // that are free
	bytes   int
	intake  thinner
	lost    int64
	// offered and dropped count samples since reportedAt.
	offered, dropped int64

	// The rest is the reader's.
	taken      []*queued
	outflow    thinner
	reportedAt time.Duration
}

type queued struct {
	Event
	chunk *chunk
}

type chunk struct {
	data  []byte
	users int
}

// NewQueue returns a queue for samples of a period.
func NewQueue(period time.Duration, now func() time.Duration, wake func()) *Queue {
	return &Queue{now: now, wake: wake, period: period, reportedAt: now()}
}

// SetPeriod follows a change of the samplers' period.
func (q *Queue) SetPeriod(period time.Duration) {
	q.lock.Lock()
	defer q.lock.Unlock()
	q.period = period
}

// Idle returns how long ago the last drain began.
func (q *Queue) Idle() time.Duration { return q.now() - time.Duration(q.drainedAt.Load()) }

// Put adds a copy of an event.
func (q *Queue) Put(e *Event) {
	item := q.reserve(e)
	if item == nil {
		return
	}
	copy(item.Stack.Bytes, e.Stack.Bytes)
	q.lock.Lock()
	q.waiting = append(q.waiting, item)
	piledUp := q.bytes > wakeBytes
	q.lock.Unlock()
	if piledUp {
		q.wake()
	}
}

// reserve returns a copy of the event with room for its stack, or nil to drop it.
func (q *Queue) reserve(e *Event) *queued {
	q.lock.Lock()
	defer q.lock.Unlock()
	weight := e.Weight
	if e.canThin() {
		q.offered++
		if steps := q.bytes / thinningStep; steps > 0 {
			weight = q.intake.weigh(weight, q.period<<min(steps, mostBytes/thinningStep))
		}
		if weight == 0 {
			q.dropped++
			return nil
		}
	}
	if (e.Kind == Spare || e.IsTrap()) && q.bytes > thinningStep {
		return nil
	}
	if e.HasStack() && q.bytes > mostBytes {
		q.lost++
		return nil
	}
	item := pop(&q.free)
	*item = queued{Event: *e}
	item.Weight = weight
	size := len(e.Stack.Bytes)
	q.bytes += size
	switch {
	case size > chunkSize/2:
		item.Stack.Bytes = make([]byte, size)
	case size > 0:
		if q.chunk == nil || len(q.chunk.data)+size > chunkSize {
			q.chunk = pop(&q.chunks)
			q.chunk.data = slices.Grow(q.chunk.data[:0], chunkSize)
		}
		c, used := q.chunk, len(q.chunk.data)
		c.data, c.users = c.data[:used+size], c.users+1
		item.chunk, item.Stack.Bytes = c, c.data[used:]
	}
	return item
}

// canThin is false for a waiting thread's samples, each of which the next ones may refer to.
func (e *Event) canThin() bool { return e.Kind == Sample && !e.Waiting && len(e.Values) == 0 }

func pop[T any](free *[]*T) *T {
	n := len(*free) - 1
	if n < 0 {
		return new(T)
	}
	item := (*free)[n]
	*free = (*free)[:n]
	return item
}

func (q *Queue) release(item *queued, dropped bool) {
	const plentyOfItems = 1024
	q.lock.Lock()
	defer q.lock.Unlock()
	if dropped {
		q.dropped++
	}
	q.bytes -= len(item.Stack.Bytes)
	if c := item.chunk; c != nil {
		c.users--
		switch {
		case c.users > 0:
		case c == q.chunk:
			c.data = c.data[:0]
		default:
			q.chunks = append(q.chunks, c)
		}
	}
	item.chunk, item.Stack.Bytes = nil, nil
	if len(q.free) < plentyOfItems {
		q.free = append(q.free, item)
	}
}

// Drain passes on the events up to a time, in order, and returns their number. admit, if set, sees each
// first, whether or not it is then skipped. It may change the weight, or report false to drop the event.
func (q *Queue) Drain(until time.Duration, admit func(*Event) bool, handle func(*Event), last bool) int {
	q.lock.Lock()
	q.taken, q.waiting = append(q.taken, q.waiting...), q.waiting[:0]
	lost, period := q.lost, q.period
	q.lost = 0
	q.lock.Unlock()
	if lost > 0 {
		handle(&Event{Kind: Lost, Time: until, Count: lost})
	}
	slices.SortStableFunc(q.taken, func(a, b *queued) int { return cmp.Compare(a.Time, b.Time) })
	began, count := q.now(), 0
	q.drainedAt.Store(int64(began))
	for _, item := range q.taken {
		// A time far ahead is from another time namespace, and would wait for ever.
		if e := &item.Event; e.Time > until && e.Time < until+time.Minute && !last {
			break
		}
		count++
		admitted, skipped := admit == nil || admit(&item.Event), false
		if behind := (q.now() - began) / grace; admitted && behind > 0 && item.canThin() {
			item.Weight = q.outflow.weigh(item.Weight, period*min(1+behind, mostSkipped))
			skipped = item.Weight == 0
		}
		if admitted && !skipped {
			handle(&item.Event)
		}
		q.release(item, skipped)
	}
	q.taken = slices.Delete(q.taken, 0, count)
	q.reportThinning(until, handle, last)
	return count
}

func (q *Queue) reportThinning(now time.Duration, handle func(*Event), last bool) {
	// A few skipped samples change no figure that a reader could see.
	const interval, noticeable = time.Second, 5
	if now-q.reportedAt < interval && !last {
		return
	}
	q.lock.Lock()
	offered, dropped := q.offered, q.dropped
	q.offered, q.dropped = 0, 0
	// While the reader is behind all are kept, since each of Go's collections then holds up the rings' copier for long.
	const plentyOfChunks = 16
	if dropped == 0 && len(q.chunks) > plentyOfChunks {
		q.chunks = slices.Delete(q.chunks, plentyOfChunks, len(q.chunks))
	}
	q.lock.Unlock()
	if 100*dropped > noticeable*offered {
		handle(&Event{Kind: Thinned, Time: now, Weight: now - q.reportedAt, Count: 100 * max(offered-dropped, 0) / max(offered, 1)})
	}
	q.reportedAt = now
}
