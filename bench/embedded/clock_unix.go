//go:build linux || darwin

package main

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/jsprof/jsprof/bench/internal/must"
)

// threadTime is the CPU time of the calling thread.
func threadTime() time.Duration {
	var t unix.Timespec
	must.Succeed(unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &t))
	return time.Duration(t.Nano())
}
