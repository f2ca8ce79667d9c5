package logdir

import (
	"os"

	"golang.org/x/sys/unix"
)

// release gives back the disk space of what has been read, where the file system can. It takes only whole blocks.
func release(file *os.File, end int64) {
	// The call's own structure is the start of this one.
	_ = unix.FcntlFstore(file.Fd(), unix.F_PUNCHHOLE, &unix.Fstore_t{Length: end &^ (chunkSize - 1)})
}
