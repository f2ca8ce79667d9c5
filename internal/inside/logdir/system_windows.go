package logdir

import (
	"os"

	"golang.org/x/sys/windows"
)

func isRunning(pid int) bool {
	process, err := windows.OpenProcess(windows.SYNCHRONIZE, false, uint32(pid))
	if err != nil {
		return false
	}
	defer windows.CloseHandle(process)
	state, _ := windows.WaitForSingleObject(process, 0)
	return state != windows.WAIT_OBJECT_0
}

func mayCreateIn(folder string) bool { return folder != systemCache }

// isOwnFolder needs no owner, since each user has a temporary folder of their own.
func isOwnFolder(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}
