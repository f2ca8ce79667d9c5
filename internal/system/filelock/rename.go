package filelock

import (
	"os"
	"runtime"
)

// Replace renames a file over the one that is open as locked, and closes that.
func Replace(locked *os.File, from, to string) error {
	if runtime.GOOS == "windows" {
		// Windows replaces no file that is open, which also protects a writer that comes in between.
		locked.Close()
	}
	defer locked.Close()
	return os.Rename(from, to)
}
