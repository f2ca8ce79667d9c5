package proc

import (
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// PID is a process, or one of its threads, as this PID namespace numbers it.
type PID int

var delaysExpected atomic.Bool

// ExpectDelays says whether the machine is so full that reads must be announced to Go's scheduler. A read waits for
// the target's lock on its mappings, which can then take 160 ms, and unannounced it would hold up the runtime. Otherwise
// it takes a microsecond, and announcing it would set the runtime's monitor polling, at a fifth of jsprof's CPU time.
func ExpectDelays(expected bool) { delaysExpected.Store(expected) }

// ReadAt fills as much of p as is mapped from an address on, and returns how much that was.
func (pid PID) ReadAt(p []byte, at uint64) int {
	n, _ := pid.read(p, at)
	return n
}

func (pid PID) read(p []byte, at uint64) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	if !callDenied.Load() {
		n, err := pid.readByCall(p, at)
		if !isRefusal(err) || !IsCallDenied() {
			return n, err
		}
	}
	return pid.readByFile(p, at)
}

// isRefusal reports whether an error may be that of a seccomp filter, or of a kernel that lacks the call.
func isRefusal(err error) bool {
	return err == unix.ENOSYS || err == unix.EPERM || err == unix.EACCES //nolint:errorlint // a bare errno
}

var callDenied atomic.Bool

// IsCallDenied reports whether process_vm_readv fails whatever its target, so that memory is read through /proc.
var IsCallDenied = sync.OnceValue(func() bool {
	_, err := Self().readByCall(make([]byte, 1), 0)
	callDenied.Store(isRefusal(err))
	return callDenied.Load()
})

func (pid PID) readByCall(p []byte, at uint64) (int, error) {
	local := unix.Iovec{Base: &p[0], Len: uint64(len(p))}
	remote := unix.RemoteIovec{Base: uintptr(at), Len: len(p)}
	var n uintptr
	var errno unix.Errno
	if delaysExpected.Load() {
		n, _, errno = unix.Syscall6(unix.SYS_PROCESS_VM_READV, uintptr(pid), uintptr(unsafe.Pointer(&local)), 1, uintptr(unsafe.Pointer(&remote)), 1, 0)
	} else {
		n, _, errno = unix.RawSyscall6(unix.SYS_PROCESS_VM_READV, uintptr(pid), uintptr(unsafe.Pointer(&local)), 1, uintptr(unsafe.Pointer(&remote)), 1, 0)
	}
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}

// CheckReadable returns why the process's memory cannot be read, if it cannot.
func (pid PID) CheckReadable() error {
	// Permission is checked before the address, so a fault means that it was given.
	if _, err := pid.read(make([]byte, 1), 0); err != nil && err != unix.EFAULT { //nolint:errorlint // a bare errno
		return err
	}
	return nil
}
