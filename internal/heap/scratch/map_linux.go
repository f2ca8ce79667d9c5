package scratch

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

func mapMemory(size int) ([]byte, error) {
	b, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return nil, fmt.Errorf("cannot get %d MB of memory: %w", size/1e6, err)
	}
	// The arrays are read at random, which large pages make much quicker.
	_ = unix.Madvise(b, unix.MADV_HUGEPAGE)
	return b, nil
}

func mapNewFile(dir string, size int) ([]byte, error) {
	file, err := NewFile(dir, int64(size))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return Map(file, size, true)
}

// NewFile returns a file that only jsprof can reach, and that is gone when jsprof is. Its blocks are reserved, so writes cannot find the disk full.
func NewFile(dir string, size int64) (*os.File, error) {
	file, err := os.CreateTemp(dir, ".jsprof-heap-*")
	if err != nil {
		return nil, noRoom(dir, size, errors.Unwrap(err))
	}
	os.Remove(file.Name())
	if size > 0 {
		err = unix.EINTR
	}
	for errors.Is(err, unix.EINTR) {
		err = unix.Fallocate(int(file.Fd()), 0, 0, size)
	}
	if errors.Is(err, unix.EOPNOTSUPP) {
		err = unix.Ftruncate(int(file.Fd()), size)
	}
	if err != nil {
		file.Close()
		return nil, noRoom(dir, size, err)
	}
	return file, nil
}

func noRoom(dir string, size int64, cause error) error {
	return fmt.Errorf("cannot keep %d MB of working data in %s: %w; set TMPDIR to a folder on a disk with room", size/1e6+1, dir, cause)
}

// Map maps the start of a file, which may then be closed.
func Map(file *os.File, size int, writable bool) ([]byte, error) {
	rights := unix.PROT_READ
	if writable {
		rights |= unix.PROT_WRITE
	}
	b, err := unix.Mmap(int(file.Fd()), 0, size, rights, unix.MAP_SHARED)
	if err != nil {
		return nil, fmt.Errorf("cannot map %d MB: %w", size/1e6, err)
	}
	// Where the file system has large folios, this saves most page faults.
	_ = unix.Madvise(b, unix.MADV_HUGEPAGE)
	return b, nil
}

// FaultIn gives a mapping its pages, without changing its content. A kernel before 5.14 leaves that to the first write.
func FaultIn(b []byte) {
	// Each call holds up any other that maps memory.
	for part := range slices.Chunk(b, 2<<20) {
		_ = unix.Madvise(part, unix.MADV_POPULATE_WRITE)
	}
}

// Unmap undoes [Map].
func Unmap(b []byte) { _ = unix.Munmap(b) }

// Spool is [Space.Map] for a stream.
func (s *Space) Spool(r io.Reader) ([]byte, error) {
	file, err := NewFile(s.Dir, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	size, err := io.Copy(file, r)
	if errors.Is(err, unix.ENOSPC) {
		return nil, noRoom(s.Dir, size, unix.ENOSPC)
	}
	if err != nil {
		return nil, err
	}
	return s.Map(file)
}

// KeepClean has the space's files, and another mapping, written out again and again until [Space.Close].
// The kernel can free only clean pages at once, and the first version of control groups does not slow a writer down.
func (s *Space) KeepClean(other []byte) {
	s.clean = make(chan []byte)
	go func(added <-chan []byte) {
		const pause = 10 * time.Millisecond
		for mappings := [][]byte{other}; ; {
			select {
			case b := <-added:
				if b == nil {
					return
				}
				mappings = append(mappings, b)
			case <-time.After(pause):
				for _, b := range mappings {
					_ = unix.Msync(b, unix.MS_SYNC)
				}
			}
		}
	}(s.clean)
}
