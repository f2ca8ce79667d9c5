package priority

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Threads are those of jsprof that are not kept.
type Threads struct {
	folder  uintptr
	entries [4096]byte
	// parameter is a sched_param, and expirations what a timer gives.
	parameter, expirations uint64
}

// OpenThreads is for a thread on which Raise reported true, since no other could undo a lowering.
func OpenThreads() (*Threads, error) {
	folder, err := unix.Open("/proc/self/task", unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	return &Threads{folder: uintptr(folder)}, err
}

// Close leaves the threads as they are.
func (t *Threads) Close() { unix.Close(int(t.folder)) }

// LowerUntil lets the threads run only while a CPU has nothing else to do, until a timerfd runs out.
// The kernel then also counts their CPU as free for whatever wakes.
func (t *Threads) LowerUntil(timer int) {
	beginChange()
	everLowered.Store(true)
	t.lowerUntil(uintptr(timer))
}

// Restore is for a thread that was being started as LowerUntil ended, and so has inherited the low priority.
func (t *Threads) Restore() { t.change(unix.SCHED_IDLE, unix.SCHED_NORMAL) }

// Go keeps these two open to packages that make several system calls as one.

//go:linkname enterSystemCall runtime.entersyscall
func enterSystemCall()

//go:linkname exitSystemCall runtime.exitsyscall
func exitSystemCall()

// lowerUntil is one system call to Go. On a full machine a lowered thread may not run for seconds, and
// meanwhile hold one of Go's locks or hold up a collection. So nothing here may allocate or grow the stack.
//
//go:nosplit
//go:norace
func (t *Threads) lowerUntil(timer uintptr) {
	enterSystemCall()
	t.change(unix.SCHED_NORMAL, unix.SCHED_IDLE)
	changing.Store(false)
	_, _, _ = syscall.RawSyscall(unix.SYS_READ, timer, uintptr(unsafe.Pointer(&t.expirations)), 8)
	t.change(unix.SCHED_IDLE, unix.SCHED_NORMAL)
	exitSystemCall()
}

// change passes over a kept thread, since the kernel adds its mark to the policy.
//
//go:nosplit
//go:norace
func (t *Threads) change(from, to uintptr) {
	const length, name = unsafe.Offsetof(unix.Dirent{}.Reclen), int(unsafe.Offsetof(unix.Dirent{}.Name))
	_, _, _ = syscall.RawSyscall(unix.SYS_LSEEK, t.folder, 0, unix.SEEK_SET)
	for {
		size, _, errno := syscall.RawSyscall(unix.SYS_GETDENTS64, t.folder, uintptr(unsafe.Pointer(&t.entries)), uintptr(len(t.entries)))
		if errno != 0 || size == 0 {
			return
		}
		for entry := t.entries[:size]; len(entry) > name; entry = entry[*(*uint16)(unsafe.Pointer(&entry[length])):] {
			var tid uintptr
			for at := name; entry[at]-'0' < 10; at++ {
				tid = 10*tid + uintptr(entry[at]-'0')
			}
			if policy, _, _ := syscall.RawSyscall(unix.SYS_SCHED_GETSCHEDULER, tid, 0, 0); tid != 0 && policy == from {
				_, _, _ = syscall.RawSyscall(unix.SYS_SCHED_SETSCHEDULER, tid, to, uintptr(unsafe.Pointer(&t.parameter)))
			}
		}
	}
}
