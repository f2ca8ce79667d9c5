package filelock

import (
	"errors"
	"os"

	"golang.org/x/sys/windows"
)

func try(file *os.File, exclusive bool) bool {
	flags := uint32(windows.LOCKFILE_FAIL_IMMEDIATELY)
	if exclusive {
		flags |= windows.LOCKFILE_EXCLUSIVE_LOCK
	}
	// Nobody else can read a locked byte, so this one lies beyond the end of any file.
	at := windows.Overlapped{OffsetHigh: 1 << 30}
	return !errors.Is(windows.LockFileEx(windows.Handle(file.Fd()), flags, 0, 1, 0, &at), windows.ERROR_LOCK_VIOLATION)
}
