package ptrace

import (
	"sync"
	"time"

	"github.com/jsprof/jsprof/internal/outside/sampler"
)

// maxQueuedBytes bounds the copies that wait for a reader who has fallen behind.
const maxQueuedBytes = 32 << 20

// item is a sample, the time that a thread spent waiting for a CPU, or another event.
type item struct {
	sample sampler.Sample
	delay  bool
	event  func(sampler.Handler)
	// always is set for an event that another sampler's report does not make needless.
	always bool
}

// queue carries events from the ticking goroutine to the reader.
type queue struct {
	lock  sync.Mutex
	items []item
	bytes int
	lost  int64
	// spare are buffers for stacks that the reader is done with.
	spare [][]byte
}

func (s *Sampler) emit(event func(sampler.Handler), always bool) {
	s.enqueue(item{sample: sampler.Sample{Time: sampler.Now()}, event: event, always: always})
}

func (s *Sampler) enqueue(it item) {
	q := &s.queue
	q.lock.Lock()
	defer q.lock.Unlock()
	size := cap(it.sample.Stack.Bytes)
	if size > 0 && q.bytes > maxQueuedBytes {
		q.lost++
		return
	}
	if q.items, q.bytes = append(q.items, it), q.bytes+size; q.bytes > maxQueuedBytes/8 {
		s.Wake()
	}
	if it.event == nil {
		s.samples++
	}
}

// buffer returns room for a stack.
func (q *queue) buffer(size int) []byte {
	q.lock.Lock()
	defer q.lock.Unlock()
	if n := len(q.spare) - 1; n >= 0 {
		b := q.spare[n]
		if q.spare = q.spare[:n]; cap(b) >= size {
			return b[:size]
		}
	}
	return make([]byte, size, max(size+size/2, 32<<10))
}

// take returns the items so far. They must be given to recycle afterwards.
func (q *queue) take(h sampler.Handler) []item {
	q.lock.Lock()
	items, lost := q.items, q.lost
	q.items, q.bytes, q.lost = nil, 0, 0
	q.lock.Unlock()
	if lost > 0 {
		h.Lost(sampler.Now(), lost)
	}
	return items
}

func (q *queue) recycle(items []item) {
	const plenty = 64
	q.lock.Lock()
	defer q.lock.Unlock()
	for i := range items {
		if b := items[i].sample.Stack.Bytes; cap(b) > 0 && len(q.spare) < plenty {
			q.spare = append(q.spare, b)
		}
	}
}

// Drain implements [sampler.Sampler].
func (s *Sampler) Drain(h sampler.Handler, _ bool) int {
	items := s.queue.take(h)
	for i := range items {
		if it := &items[i]; it.event != nil {
			it.event(h)
		} else {
			h.Sample(&it.sample)
		}
	}
	s.queue.recycle(items)
	return len(items)
}

// Beside returns a sampler that adds the waiting threads that s finds to the
// running ones that another sampler does.
func (s *Sampler) Beside(running sampler.Sampler) sampler.Sampler {
	return &pair{Sampler: running, waiting: s, delays: map[int]time.Duration{}}
}

type pair struct {
	sampler.Sampler
	waiting *Sampler
	// delays are the times that threads have queued for a CPU since their last samples.
	delays map[int]time.Duration
}

func (p *pair) Attach(pid int) error {
	if err := p.Sampler.Attach(pid); err != nil {
		return err
	}
	return p.waiting.Attach(pid)
}

func (p *pair) SetPaused(paused bool) {
	p.Sampler.SetPaused(paused)
	p.waiting.SetPaused(paused)
}

func (p *pair) Close() {
	p.waiting.Close()
	p.Sampler.Close()
}

func (p *pair) Drain(h sampler.Handler, last bool) int {
	items := p.waiting.queue.take(h)
	m := merger{Handler: h, pair: p, items: items}
	count := p.Sampler.Drain(&m, last)
	m.catchUp(sampler.Now())
	p.waiting.queue.recycle(items)
	return count + len(items)
}

// merger puts waiting samples between the running ones, in time order.
type merger struct {
	sampler.Handler
	*pair
	items []item
}

func (m *merger) catchUp(until time.Duration) {
	for ; len(m.items) > 0 && m.items[0].sample.Time <= until; m.items = m.items[1:] {
		switch it := &m.items[0]; {
		case it.delay:
			m.delays[it.sample.TID] += it.sample.Weight
		case it.always:
			it.event(m.Handler)
		case it.event == nil:
			m.Handler.Sample(&it.sample)
		}
	}
}

func (m *merger) Sample(s *sampler.Sample) {
	m.catchUp(s.Time)
	s.Weight += m.delays[s.TID]
	delete(m.delays, s.TID)
	m.Handler.Sample(s)
}

func (m *merger) Exited(task sampler.Task) {
	// The thread's last waiting samples must not come after its end.
	for i := len(m.items) - 1; i >= 0; i-- {
		if m.items[i].sample.TID == task.TID {
			m.catchUp(m.items[i].sample.Time)
			break
		}
	}
	delete(m.delays, task.TID)
	m.Handler.Exited(task)
}
