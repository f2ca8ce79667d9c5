package proc

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// PID is a process, or one of its threads, as this PID namespace numbers it.
type PID int

// ReadAt fills as much of p as is mapped from an address on, and returns how much that was.
func (pid PID) ReadAt(p []byte, at uint64) int {
	n, _ := pid.read(p, at)
	return n
}

func (pid PID) read(p []byte, at uint64) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	local := unix.Iovec{Base: &p[0], Len: uint64(len(p))}
	remote := unix.RemoteIovec{Base: uintptr(at), Len: len(p)}
	// The call waits for the target's lock on its mappings, which can take 160 ms on a busy
	// machine. A raw call would hold up Go's runtime for that long.
	n, _, errno := unix.Syscall6(unix.SYS_PROCESS_VM_READV, uintptr(pid),
		uintptr(unsafe.Pointer(&local)), 1, uintptr(unsafe.Pointer(&remote)), 1, 0)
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
