package host

import (
	"errors"
	"syscall"
	"time"
)

// sleepPrecisely avoids Go's timers. On Linux they wait in whole milliseconds, which
// would make all intervals equal, and they fire together, so a script that a timer starts
// would always start just after a sample.
func sleepPrecisely(d time.Duration) {
	left := syscall.NsecToTimespec(int64(d))
	for errors.Is(syscall.Nanosleep(&left, &left), syscall.EINTR) {
		// Go preempts threads with signals.
	}
}
