package sampler

import (
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// RunPromptly ties the calling goroutine to its thread for good, and asks the kernel to run that thread soon after
// each wake-up, however full the machine. A short time slice does that from Linux 6.12 on, and gives no more
// CPU time. A higher priority needs privileges. Threads and processes that it starts inherit neither.
func RunPromptly() {
	const slice, priority = 100 * time.Microsecond, -10
	runtime.LockOSThread()
	attr, err := unix.SchedGetAttr(0, 0)
	if err != nil || attr.Policy != unix.SCHED_NORMAL {
		return
	}
	attr.Runtime, attr.Flags = uint64(slice), unix.SCHED_FLAG_RESET_ON_FORK
	raised := *attr
	raised.Nice = min(attr.Nice, max(attr.Nice+priority, -20))
	if unix.SchedSetAttr(0, &raised, 0) != nil {
		_ = unix.SchedSetAttr(0, attr, 0)
	}
}
