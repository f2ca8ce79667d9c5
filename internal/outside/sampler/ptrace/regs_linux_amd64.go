package ptrace

import (
	"golang.org/x/sys/unix"

	"github.com/jsprof/jsprof/internal/outside/unwind"
)

// readStopped also has a call that the stop interrupted run again.
func readStopped(tid int) (stoppedThread, error) {
	var r unix.PtraceRegs
	if err := unix.PtraceGetRegs(tid, &r); err != nil {
		return stoppedThread{}, err
	}
	s := stoppedThread{
		regs:          unwind.Regs{r.Rax, r.Rdx, r.Rcx, r.Rbx, r.Rsi, r.Rdi, r.Rbp, r.Rsp, r.R8, r.R9, r.R10, r.R11, r.R12, r.R13, r.R14, r.R15, r.Rip},
		threadPointer: r.Fs_base, inKernel: int64(r.Orig_rax) >= 0,
	}
	if s.inKernel && -r.Rax == uint64(unix.EINTR) && restartable(r.Orig_rax) {
		const restartUnlessHandled = 514 // the kernel's ERESTARTNOHAND
		r.Rax = 1<<64 - restartUnlessHandled
		_ = unix.PtraceSetRegs(tid, &r)
	}
	return s, nil
}

// restartable lists the calls that fail with EINTR, having done nothing, after a mere stop.
//
// A thread that was seen running may have entered one before the stop reached it.
// Marking the call as the kernel marks those that it restarts makes it run again,
// and still fail with EINTR if a signal handler does run.
func restartable(call uint64) bool {
	switch call {
	case unix.SYS_EPOLL_WAIT, unix.SYS_EPOLL_PWAIT, unix.SYS_EPOLL_PWAIT2, unix.SYS_IO_URING_ENTER, unix.SYS_IO_GETEVENTS,
		unix.SYS_RT_SIGTIMEDWAIT, unix.SYS_SEMOP, unix.SYS_SEMTIMEDOP,
		// On sockets with a time-out:
		unix.SYS_ACCEPT, unix.SYS_ACCEPT4, unix.SYS_READ, unix.SYS_READV, unix.SYS_RECVFROM, unix.SYS_RECVMSG, unix.SYS_RECVMMSG,
		unix.SYS_WRITE, unix.SYS_WRITEV, unix.SYS_SENDTO, unix.SYS_SENDMSG, unix.SYS_SENDMMSG:
		return true
	}
	return false
}
