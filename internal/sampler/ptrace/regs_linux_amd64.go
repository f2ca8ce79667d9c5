package ptrace

import (
	"golang.org/x/sys/unix"

	"github.com/jsprof/jsprof/internal/unwind"
)

const sysEpollWait = unix.SYS_EPOLL_WAIT

type registers struct{ unix.PtraceRegs }

func (r *registers) get(tid int) error { return unix.PtraceGetRegs(tid, &r.PtraceRegs) }

// systemCall returns the call that the thread is coming back from, if any.
func (r *registers) systemCall() (uint64, bool) { return r.Orig_rax, int64(r.Orig_rax) >= 0 }
func (r *registers) result() int64              { return int64(r.Rax) }
func (r *registers) threadPointer() uint64      { return r.Fs_base }

func (r *registers) setResult(tid int, result int64) {
	r.Rax = uint64(result)
	_ = unix.PtraceSetRegs(tid, &r.PtraceRegs)
}

func (r *registers) general() unwind.Regs {
	return unwind.Regs{r.Rax, r.Rdx, r.Rcx, r.Rbx, r.Rsi, r.Rdi, r.Rbp, r.Rsp, r.R8, r.R9, r.R10, r.R11, r.R12, r.R13, r.R14, r.R15, r.Rip}
}
