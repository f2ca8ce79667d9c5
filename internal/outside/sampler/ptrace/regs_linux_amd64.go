package ptrace

import (
	"slices"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/jsprof/jsprof/internal/outside/unwind"
)

// readStopped also has a call that the stop interrupted run again, if mend is set.
func readStopped(t *thread, mend bool) (stoppedThread, error) {
	var r unix.PtraceRegs
	if _, _, errno := unix.RawSyscall6(unix.SYS_PTRACE, unix.PTRACE_GETREGS, uintptr(t.TID), 0, uintptr(unsafe.Pointer(&r)), 0, 0); errno != 0 {
		return stoppedThread{}, errno
	}
	s := stoppedThread{
		regs:          unwind.Regs{r.Rax, r.Rdx, r.Rcx, r.Rbx, r.Rsi, r.Rdi, r.Rbp, r.Rsp, r.R8, r.R9, r.R10, r.R11, r.R12, r.R13, r.R14, r.R15, r.Rip},
		threadPointer: r.Fs_base, inKernel: int64(r.Orig_rax) >= 0, woken: onlyWaits(r.Orig_rax) || r.Orig_rax == unix.SYS_EPOLL_WAIT || r.Orig_rax == unix.SYS_POLL,
	}
	if !s.inKernel || !mend {
		return s, nil
	}
	// These are the kernel's ERESTARTNOINTR and ERESTARTNOHAND.
	const restartAlways, restartUnlessHandled = 513, 514
	s.redone = t.shortFill(&r)
	switch {
	case s.redone > 0:
		r.Rax = 1<<64 - restartAlways
	case t.hold != nil && r.Orig_rax == unix.SYS_EPOLL_PWAIT:
		// It may have waited for long, and would wait its whole time again. libuv itself works out what is left.
		return s, nil
	case -r.Rax == uint64(unix.EINTR) && restartable(r.Orig_rax):
		r.Rax = 1<<64 - restartUnlessHandled
	default:
		return s, nil
	}
	_ = unix.PtraceSetRegs(t.TID, &r)
	return s, nil
}

// shortFill returns the size of a request for random bytes or zeros that the stop has cut short, or zero.
//
// Those devices look for a signal after each page, and return what they have by then. Their bytes
// have no order, so running the whole call again gives what the program would have got anyway.
func (t *thread) shortFill(r *unix.PtraceRegs) uint64 {
	// The kernel never moves more than this at once.
	const page, most = 4096, 1<<31 - 4096
	size := r.Rdx
	if r.Orig_rax == unix.SYS_GETRANDOM {
		size = r.Rsi
	} else if r.Orig_rax != unix.SYS_READ && r.Orig_rax != unix.SYS_PREAD64 {
		return 0
	}
	if done := r.Rax; done == 0 || done%page != 0 || done >= min(size, most) {
		return 0
	}
	if r.Orig_rax == unix.SYS_GETRANDOM {
		return size
	}
	const memoryDevices, zero, full, random, urandom = 1, 5, 7, 8, 9
	var file unix.Stat_t
	if unix.Stat(t.path("fd/"+strconv.FormatUint(r.Rdi, 10)), &file) != nil || file.Mode&unix.S_IFMT != unix.S_IFCHR || unix.Major(file.Rdev) != memoryDevices {
		return 0
	}
	if !slices.Contains([]uint32{zero, full, random, urandom}, unix.Minor(file.Rdev)) {
		return 0
	}
	return size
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
