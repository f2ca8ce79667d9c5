package priority

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jsprof/jsprof/internal/system/proc"
)

var (
	// lowering keeps a thread from being lowered while it asks not to be.
	lowering sync.Mutex
	// everLowered tells jsprof's own doing from a policy that the user started it with.
	everLowered atomic.Bool
)

// kept marks the threads that Lower leaves alone. It also keeps a raised priority from what they start.
const kept = unix.SCHED_FLAG_RESET_ON_FORK

// Keep ties the calling goroutine to its thread for good, and keeps that thread and its children at the usual priority.
func Keep() {
	runtime.LockOSThread()
	lowering.Lock()
	defer lowering.Unlock()
	if attr := usual(); attr != nil {
		_ = unix.SchedSetAttr(0, attr, 0) // what denies this denies Lower too
	}
}

// Raise is Keep, and also asks the kernel to run the thread soon after each wake-up, however full the machine. A short
// time slice does that from Linux 6.12 on, and gives no more CPU time. It reports whether the thread also got a higher
// priority, which takes the same privilege as Restore.
func Raise() bool {
	const slice, steps = 100 * time.Microsecond, -10
	runtime.LockOSThread()
	lowering.Lock()
	defer lowering.Unlock()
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

// Lower lets jsprof's threads run only while a CPU has nothing else to do. The kernel then also counts
// their CPU as free for whatever wakes. Only a thread for which Raise reported true may call it.
func Lower() {
	lowering.Lock()
	defer lowering.Unlock()
	everLowered.Store(true)
	change(unix.SCHED_NORMAL, unix.SCHED_IDLE)
}

// Restore undoes Lower. It takes no lock, which a lowered thread might hold.
func Restore() { change(unix.SCHED_IDLE, unix.SCHED_NORMAL) }

func change(from, to uint32) {
	threads, _ := proc.Self().Threads()
	for _, tid := range threads {
		if attr, err := unix.SchedGetAttr(int(tid), 0); err == nil && attr.Policy == from && attr.Flags&kept == 0 {
			_ = unix.SchedSetAttr(int(tid), &unix.SchedAttr{Policy: to, Nice: attr.Nice}, 0) // it may have ended
		}
	}
}
