package sampler

import (
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

type clockPair struct {
	goTime    time.Time
	monotonic time.Duration
}

// Go's own monotonic readings come from the same clock, without a system call.
var anchor = sync.OnceValue(func() clockPair {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now)
	return clockPair{goTime: time.Now(), monotonic: time.Duration(now.Nano())}
})

// Now reads CLOCK_MONOTONIC.
func Now() time.Duration { return At(time.Now()) }

// At returns what CLOCK_MONOTONIC read at a time.
func At(t time.Time) time.Duration { return anchor().monotonic + t.Sub(anchor().goTime) }
