package ptrace

import (
	"errors"
	"os"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/internal/system/proc"
)

// stoppedThread is what a stop shows.
type stoppedThread struct {
	regs          unwind.Regs
	threadPointer uint64
	inKernel      bool
}

// errStillTraced means that a thread could not be let go by its id. Only the end of the tracing thread frees it.
var errStillTraced = errors.New("a thread changed its id while it was traced")

func request(kind, tid int, data uintptr) error {
	if _, _, errno := unix.RawSyscall6(unix.SYS_PTRACE, uintptr(kind), uintptr(tid), 0, data, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

// await leaves the event in place. If jsprof dies now, a signal that it holds is still delivered.
func await(tid int) (proc.ChildEvent, error) { return proc.PID(tid).Peek(unix.WEXITED | unix.WALL) }

// stopped calls copy with the registers of a thread while it is stopped. After
// errStillTraced the calling goroutine must end, which ends its thread.
func (t *thread) stopped(copy func(*stoppedThread)) error {
	runtime.LockOSThread()
	err := t.stopLocked(copy)
	if !errors.Is(err, errStillTraced) {
		runtime.UnlockOSThread()
	}
	return err
}

func (t *thread) stopLocked(copy func(*stoppedThread)) error {
	if err := request(unix.PTRACE_SEIZE, t.TID, 0); err != nil {
		return err
	}
	_ = request(unix.PTRACE_INTERRUPT, t.TID, 0)
	for {
		event, err := await(t.TID)
		if err != nil {
			return errStillTraced
		}
		if event.Code != proc.ChildTrapped {
			// Pass the exit on to the real parent, unless that is jsprof.
			if t.TID != t.PID || t.process.parent != os.Getpid() {
				_, _ = unix.Wait4(t.TID, nil, unix.WALL|unix.WNOHANG, nil)
			}
			return unix.ESRCH
		}
		if state, err := readStopped(t.TID); err == nil {
			copy(&state)
		}
		// A signal may have stopped the thread first. It is passed on as it came.
		var signal uintptr
		if event.Status>>8 == 0 {
			signal = uintptr(event.Status)
		}
		// This fails only if the thread has been killed, and then its exit follows.
		if request(unix.PTRACE_DETACH, t.TID, signal) == nil {
			return nil
		}
	}
}
