package logdir

import (
	"os"

	"golang.org/x/sys/unix"
)

// release gives back the disk space of what has been read, where the file system can.
func release(file *os.File, end int64) {
	_ = unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, 0, end)
}
