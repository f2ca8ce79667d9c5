package perf

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jsprof/jsprof/internal/outside/sampler"
)

// copier moves records from the rings to the queue. It never reads the target, since that can block for longer than a ring lasts.
//
// While the reader keeps up, it does this itself before each drain. When a ring fills, a thread
// that sleeps until then takes over for a while, so a reader who is held up cannot hold up the rings.
type copier struct {
	queue *sampler.Queue
	// poll is an epoll of the rings and of stop, an eventfd.
	poll, stop int
	// weight is the nominal period.
	weight atomic.Int64
	// copiedAt is a time up to which all records are in the queue. The thread is at work until busyUntil.
	copiedAt, busyUntil atomic.Int64

	// lock guards the rest.
	lock    sync.Mutex
	rings   []*ring
	scratch []byte
	event   sampler.Event
}

func newCopier(queue *sampler.Queue, period time.Duration) (*copier, error) {
	c := &copier{queue: queue, scratch: make([]byte, 1<<16)}
	c.weight.Store(int64(period))
	var pollErr, stopErr error
	c.poll, pollErr = unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	c.stop, stopErr = unix.Eventfd(0, unix.EFD_CLOEXEC)
	if err := errors.Join(pollErr, stopErr, c.listen(c.stop)); err != nil {
		unix.Close(c.poll)
		unix.Close(c.stop)
		return nil, err
	}
	go c.run()
	return c, nil
}

func (c *copier) listen(fd int) error {
	return unix.EpollCtl(c.poll, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLET, Fd: int32(fd)})
}

func (c *copier) add(r *ring) {
	_ = c.listen(r.fd) // without it, the reader still empties the ring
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
	// The kernel wakes a listener each time that a third of a ring has been written, whether or not that was read.
	const pace, shift = 5 * time.Millisecond, time.Second
	sampler.RunPromptly()
	defer unix.Close(c.poll)
	defer unix.Close(c.stop)
	var ready [16]unix.EpollEvent
	for {
		timeout := -1
		if c.busy() {
			timeout = int(pace / time.Millisecond)
		}
		n, _ := unix.EpollWait(c.poll, ready[:], timeout)
		if slices.ContainsFunc(ready[:max(n, 0)], func(e unix.EpollEvent) bool { return int(e.Fd) == c.stop }) {
			return
		}
		if n > 0 && c.isFilling() {
			c.busyUntil.Store(int64(sampler.Now() + shift))
		}
		if c.busy() {
			c.copy()
		}
	}
}

func (c *copier) isFilling() bool {
	c.lock.Lock()
	defer c.lock.Unlock()
	return slices.ContainsFunc(c.rings, (*ring).isFilling)
}

func (c *copier) busy() bool { return sampler.Now() < time.Duration(c.busyUntil.Load()) }

// catchUp returns a time up to which all records are in the queue. If current is set, that is now.
func (c *copier) catchUp(current bool) time.Duration {
	if current || !c.busy() {
		c.copy()
	}
	return time.Duration(c.copiedAt.Load())
}

func (c *copier) copy() {
	c.lock.Lock()
	defer c.lock.Unlock()
	// A later record might have an earlier one in a ring that was already looked at.
	now := sampler.Now()
	for _, r := range c.rings {
		r.empty(c.scratch, c.take)
	}
	c.copiedAt.Store(int64(now))
}

func (c *copier) take(record []byte, cpu int) {
	if e := &c.event; decode(e, record) {
		e.CPU, e.Weight = cpu, time.Duration(c.weight.Load())
		c.queue.Put(e)
	}
}

func (c *copier) close() {
	_, _ = unix.Write(c.stop, []byte{1, 0, 0, 0, 0, 0, 0, 0})
	c.lock.Lock()
	defer c.lock.Unlock()
	for _, r := range c.rings {
		r.close()
	}
	c.rings = nil
}
