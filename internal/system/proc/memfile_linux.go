package proc

import (
	"errors"
	"math"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// memoryFile is an open /proc/PID/mem. It stays with the address space that the process had when it was opened.
type memoryFile struct {
	pid    PID
	fd     int
	opened time.Time
}

// memoryFileLife is short because a child of vfork leaves an address space that lives on, and would still be read.
const memoryFileLife = 2 * time.Millisecond

// memoryFiles are those that were used last. A reader takes its file out while it reads.
var memoryFiles [8]atomic.Pointer[memoryFile]

// readByFile fails with the same errors as process_vm_readv.
func (pid PID) readByFile(p []byte, at uint64) (int, error) {
	slot := &memoryFiles[uint(pid)%uint(len(memoryFiles))]
	file := slot.Swap(nil)
	defer func() { slot.Swap(file).close() }()
	if file != nil && file.pid == pid && time.Since(file.opened) < memoryFileLife {
		if n, err := file.read(p, at); !errors.Is(err, unix.ESRCH) {
			return n, err
		}
	}
	file.close()
	file = nil
	fd, err := unix.Open(pid.Path("mem"), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if errors.Is(err, unix.ENOENT) {
		return 0, unix.ESRCH
	} else if err != nil {
		return 0, err
	}
	file = &memoryFile{pid: pid, fd: fd, opened: time.Now()}
	return file.read(p, at)
}

func (f *memoryFile) read(p []byte, at uint64) (int, error) {
	if at > math.MaxInt64-uint64(len(p)) {
		return 0, unix.EFAULT
	}
	switch n, err := unix.Pread(f.fd, p, int64(at)); {
	case errors.Is(err, unix.EIO):
		return 0, unix.EFAULT
	case err != nil:
		return 0, err
	case n == 0:
		// The address space has ended, by an exit or an exec.
		return 0, unix.ESRCH
	default:
		return n, nil
	}
}

func (f *memoryFile) close() {
	if f != nil {
		unix.Close(f.fd)
	}
}
