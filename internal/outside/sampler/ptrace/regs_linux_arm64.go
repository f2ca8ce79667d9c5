package ptrace

import (
	"debug/elf"
	"encoding/binary"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/internal/system/proc"
)

func readRegisterSet[T any](tid int, set uintptr, into *T) error {
	vector := unix.Iovec{Base: (*byte)(unsafe.Pointer(into)), Len: uint64(unsafe.Sizeof(*into))}
	if _, _, errno := unix.RawSyscall6(unix.SYS_PTRACE, unix.PTRACE_GETREGSET, uintptr(tid), set, uintptr(unsafe.Pointer(&vector)), 0, 0); errno != 0 {
		return errno
	}
	return nil
}

// readStopped cannot restart an interrupted call as on x86-64: the kernel has
// already overwritten its first argument with the result.
func readStopped(t *thread, _ bool) (s stoppedThread, err error) {
	tid := t.TID
	var state struct {
		regs  unwind.Regs
		flags uint64
	}
	if err := readRegisterSet(tid, uintptr(elf.NT_PRSTATUS), &state); err != nil {
		return s, err
	}
	_ = readRegisterSet(tid, unix.NT_ARM_TLS, &s.threadPointer)
	const systemCall = 0xd4000001
	var previous [4]byte
	proc.PID(tid).ReadAt(previous[:], state.regs[unwind.PC]-4)
	s.regs, s.inKernel = state.regs, binary.LittleEndian.Uint32(previous[:]) == systemCall
	const callNumber = 8
	s.woken = s.inKernel && onlyWaits(state.regs[callNumber])
	return s, nil
}
