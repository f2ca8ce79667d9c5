package gojarun

import (
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

const hasThreadClock = true

// threadClock tells whether the script's thread has a processor. On a busy machine it
// waits for one at whatever the kernel's tick interrupted, which is no fair sample.
type threadClock struct {
	id atomic.Int32
	// at and used are from the previous sample.
	at   time.Time
	used time.Duration
}

// bind keeps the calling goroutine on its thread until release.
func (c *threadClock) bind() (release func()) {
	runtime.LockOSThread()
	const perThreadSchedulerClock = 6 // as pthread_getcpuclockid makes it
	c.id.Store(int32(^unix.Gettid()<<3 | perThreadSchedulerClock))
	return runtime.UnlockOSThread
}

func (c *threadClock) read() (time.Duration, error) {
	var t unix.Timespec
	err := unix.ClockGettime(c.id.Load(), &t)
	return time.Duration(t.Nano()), err
}

// offCPU is false for a thread that runs now, and for one that ran until the sampler took its processor.
func (c *threadClock) offCPU() bool {
	used, err := c.read()
	elapsed, ran := time.Since(c.at), used-c.used
	c.at, c.used = time.Now(), used
	if err != nil || ran > elapsed*3/4 {
		return false
	}
	again, _ := c.read()
	return again == used
}
