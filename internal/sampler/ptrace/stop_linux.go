package ptrace

import (
	"errors"
	"os"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/jsprof/jsprof/internal/unwind"
)

// childEvent is siginfo_t as waitid fills it.
type childEvent struct {
	_, _, code, _ int32
	_, _          int32
	status        int32
	_             [unsafe.Sizeof(unix.Siginfo{})]byte
}

const (
	childTrapped = 4
	// restartUnlessHandled is the kernel's ERESTARTNOHAND.
	restartUnlessHandled = 514
)

// errStillTraced means that a thread could not be let go by its id. Only the end of the tracing thread frees it.
var errStillTraced = errors.New("a thread changed its id while it was traced")

func request(kind, tid int, address, data uintptr) error {
	if _, _, errno := unix.RawSyscall6(unix.SYS_PTRACE, uintptr(kind), uintptr(tid), address, data, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

// await leaves the event in place. If jsprof dies now, a signal that it holds is still delivered.
func await(tid int) (event childEvent, err error) {
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		err = unix.Waitid(unix.P_PID, tid, (*unix.Siginfo)(unsafe.Pointer(&event)), unix.WEXITED|unix.WNOWAIT|unix.WALL, nil)
	}
	return event, err
}

// stopped calls copy with the registers of a thread while it is stopped. After
// errStillTraced the calling goroutine must end, which ends its thread.
func (t *thread) stopped(copy func(regs *unwind.Regs, threadPointer uint64, inKernel bool)) error {
	runtime.LockOSThread()
	err := t.stopLocked(copy)
	if !errors.Is(err, errStillTraced) {
		runtime.UnlockOSThread()
	}
	return err
}

func (t *thread) stopLocked(copy func(*unwind.Regs, uint64, bool)) error {
	if err := request(unix.PTRACE_SEIZE, t.TID, 0, 0); err != nil {
		return err
	}
	_ = request(unix.PTRACE_INTERRUPT, t.TID, 0, 0)
	for {
		event, err := await(t.TID)
		if err != nil {
			return errStillTraced
		}
		if event.code != childTrapped {
			// Pass the exit on to the real parent, unless that is jsprof.
			if t.TID != t.PID || t.process.parent != os.Getpid() {
				_, _ = unix.Wait4(t.TID, nil, unix.WALL|unix.WNOHANG, nil)
			}
			return unix.ESRCH
		}
		var regs registers
		if regs.get(t.TID) == nil {
			call, inKernel := regs.systemCall()
			if inKernel && regs.result() == -int64(unix.EINTR) && restartable(call) {
				regs.setResult(t.TID, -restartUnlessHandled)
			}
			general := regs.general()
			copy(&general, regs.threadPointer(), inKernel)
		}
		// A signal may have stopped the thread first. It is passed on as it came.
		var signal uintptr
		if event.status>>8 == 0 {
			signal = uintptr(event.status)
		}
		// This fails only if the thread has been killed, and then its exit follows.
		if request(unix.PTRACE_DETACH, t.TID, 0, signal) == nil {
			return nil
		}
	}
}

// restartable lists the calls that fail with EINTR, having done nothing, after a mere stop.
//
// A thread that was seen running may have entered one before the stop reached it.
// Marking the call as the kernel marks those that it restarts makes it run again,
// and still fail with EINTR if a signal handler does run.
func restartable(call uint64) bool {
	switch call {
	case sysEpollWait, unix.SYS_EPOLL_PWAIT, unix.SYS_EPOLL_PWAIT2, unix.SYS_IO_URING_ENTER, unix.SYS_IO_GETEVENTS,
		unix.SYS_RT_SIGTIMEDWAIT, unix.SYS_SEMOP, unix.SYS_SEMTIMEDOP,
		// On sockets with a time-out:
		unix.SYS_ACCEPT, unix.SYS_ACCEPT4, unix.SYS_READ, unix.SYS_READV, unix.SYS_RECVFROM, unix.SYS_RECVMSG, unix.SYS_RECVMMSG,
		unix.SYS_WRITE, unix.SYS_WRITEV, unix.SYS_SENDTO, unix.SYS_SENDMSG, unix.SYS_SENDMMSG:
		return true
	}
	return false
}
