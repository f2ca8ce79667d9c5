//go:build unix

package logdir

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
)

func isRunning(pid int) bool { return pid > 0 && !errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) }

// mayCreateIn keeps root, run through sudo with the user's HOME, out of the user's cache.
func mayCreateIn(folder string) bool {
	info, err := os.Stat(folder)
	if err != nil {
		info, err = os.Stat(filepath.Dir(folder))
	}
	return err == nil && int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid()
}

// isOwnFolder reports whether a path is a folder, not a link, that only this user can write to.
func isOwnFolder(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir() && info.Mode().Perm()&0o022 == 0 && int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid()
}
