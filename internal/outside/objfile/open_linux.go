package objfile

import (
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// Map parses a file through a memory mapping, which lasts as long as the result.
// The file may be closed afterwards.
func Map(file *os.File) (*File, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	data, err := unix.Mmap(int(file.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return nil, err
	}
	f, err := Parse(data)
	if err != nil {
		_ = unix.Munmap(data)
		return nil, err
	}
	runtime.AddCleanup(f, func(data []byte) { _ = unix.Munmap(data) }, data)
	return f, nil
}
