package priority

import (
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

var (
	// changing keeps a thread from being lowered while it asks not to be. It is no mutex, since it is released outside Go's scheduler.
	changing atomic.Bool
	// everLowered tells jsprof's own doing from a policy that the user started it with.
	everLowered atomic.Bool
)

func beginChange() {
	for !changing.CompareAndSwap(false, true) {
		time.Sleep(100 * time.Microsecond)
	}
}

// kept marks the threads that are never lowered. It also keeps a raised priority from what they start.
const kept = unix.SCHED_FLAG_RESET_ON_FORK

// Keep ties the calling goroutine to its thread for good, and keeps that thread and its children at the usual priority.
func Keep() {
	runtime.LockOSThread()
	beginChange()
	defer changing.Store(false)
	if attr := usual(); attr != nil {
		_ = unix.SchedSetAttr(0, attr, 0) // what denies this denies lowering too
	}
}

// Raise is Keep, and also asks the kernel to run the thread soon after each wake-up, however full the machine. A short
// time slice does that from Linux 6.12 on, and gives no more CPU time. It reports whether the thread also got a higher
// priority, which takes the same privilege as to undo a lowering.
func Raise() bool {
	const slice, steps = 100 * time.Microsecond, -10
	runtime.LockOSThread()
	beginChange()
	defer changing.Store(false)
	attr := usual()
	if attr == nil {
		return false
	}
	attr.Runtime = uint64(slice)
	raised := *attr
	raised.Nice = max(attr.Nice+steps, -20)
	if unix.SchedSetAttr(0, &raised, 0) == nil {
		return raised.Nice < attr.Nice
	}
	_ = unix.SchedSetAttr(0, attr, 0)
	return false
}

// usual returns the calling thread's attributes as a kept one has them, or nil if the user chose another policy.
func usual() *unix.SchedAttr {
	attr, err := unix.SchedGetAttr(0, 0)
	if err != nil || attr.Policy != unix.SCHED_NORMAL && !everLowered.Load() {
		return nil
	}
	return &unix.SchedAttr{Policy: unix.SCHED_NORMAL, Nice: attr.Nice, Flags: kept}
}
