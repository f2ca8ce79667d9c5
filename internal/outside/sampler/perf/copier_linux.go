package perf

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jsprof/jsprof/internal/outside/sampler"
	"github.com/jsprof/jsprof/internal/system/priority"
	"github.com/jsprof/jsprof/internal/system/proc"
)

// copier moves records from the rings to the queue. It never reads the target, since that can block for longer than a ring lasts.
//
// While the reader keeps up, it does this itself before each drain, and puts off a timer. Only when that
// runs out does a thread of the copier's own wake, so a quiet machine pays for no wake-up. If that happens
// often, the thread takes over, since a reader who lost its CPU in mid-copy would hold up the rings.
type copier struct {
	queue *sampler.Queue
	timer int
	// weight is the nominal period, and deadline how long the rings may be left alone.
	weight, deadline atomic.Int64
	// copiedAt is a time up to which all records are in the queue. The thread has taken over until busyUntil.
	copiedAt, busyUntil atomic.Int64
	// strainedAt is when a busy ring was last left alone for as long as it lasts at the full rate.
	strainedAt atomic.Int64
	closed     atomic.Bool

	// lock guards the rest.
	lock    sync.Mutex
	rings   []*ring
	scratch []byte
	event   sampler.Event
}

func newCopier(queue *sampler.Queue, rings []*ring) (*copier, error) {
	timer, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	c := &copier{queue: queue, timer: timer, rings: slices.Clone(rings), scratch: make([]byte, 1<<16)}
	go c.run()
	return c, nil
}

// setPace takes the nominal period, and how long the smallest ring lasts at that.
func (c *copier) setPace(period, lasts time.Duration) {
	c.weight.Store(int64(period))
	c.deadline.Store(int64(lasts / 2))
	c.putOff(lasts / 2)
}

// longestSleep is what a reader may sleep for without waking the thread.
func (c *copier) longestSleep() time.Duration { return time.Duration(c.deadline.Load()) * 3 / 4 }

// ringsLast is how soon a ring can fill at the full rate.
func (c *copier) ringsLast() time.Duration { return 2 * time.Duration(c.deadline.Load()) }

func (c *copier) putOff(by time.Duration) { _ = sampler.ArmTimer(uintptr(c.timer), sampler.Now()+by) }

func (c *copier) add(r *ring) {
	c.lock.Lock()
	defer c.lock.Unlock()
	c.rings = append(c.rings, r)
}

// remove closes a ring, after its last records.
func (c *copier) remove(r *ring) {
	c.lock.Lock()
	r.empty(c.scratch, c.take)
	c.rings = slices.DeleteFunc(c.rings, func(other *ring) bool { return other == r })
	c.lock.Unlock()
	r.close()
}

func (c *copier) run() {
	const shift = time.Second
	priority.Raise()
	defer unix.Close(c.timer)
	var expirations [8]byte
	var lateAt time.Duration
	for !c.closed.Load() {
		_, _ = unix.Read(c.timer, expirations[:])
		now, deadline := sampler.Now(), time.Duration(c.deadline.Load())
		if c.queue.Idle() > deadline {
			// One long drain, as for a large script, is not yet a busy machine.
			if now-lateAt < shift {
				c.busyUntil.Store(int64(now + shift))
			}
			lateAt = now
		}
		proc.ExpectDelays(c.busy())
		c.copy()
		if c.busy() {
			deadline /= 3
		}
		c.putOff(deadline)
	}
}

func (c *copier) busy() bool { return sampler.Now() < time.Duration(c.busyUntil.Load()) }

// catchUp returns a time up to which all records are in the queue. If current is set, that is now.
func (c *copier) catchUp(current bool) time.Duration {
	if !c.busy() {
		c.putOff(time.Duration(c.deadline.Load()))
		proc.ExpectDelays(false)
		current = true
	}
	if current {
		c.copy()
	}
	return time.Duration(c.copiedAt.Load())
}

func (c *copier) copy() {
	c.lock.Lock()
	defer c.lock.Unlock()
	// A later record might have an earlier one in a ring that was already looked at.
	now := sampler.Now()
	late := now-time.Duration(c.copiedAt.Load()) > c.ringsLast()
	for _, r := range c.rings {
		if late && !r.traps && r.used() > len(r.data)/4 {
			c.strainedAt.Store(int64(now))
		}
		r.empty(c.scratch, c.take)
	}
	c.copiedAt.Store(int64(now))
}

func (c *copier) take(record []byte, from *ring) {
	if e := &c.event; from.decode(e, record) {
		e.CPU, e.Weight = from.cpu, time.Duration(c.weight.Load())
		c.queue.Put(e)
	}
}

// close ends the thread at its next wake-up.
func (c *copier) close() {
	c.lock.Lock()
	defer c.lock.Unlock()
	for _, r := range c.rings {
		r.close()
	}
	c.rings = nil
	c.closed.Store(true)
}
