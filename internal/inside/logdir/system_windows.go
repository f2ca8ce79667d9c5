package logdir

import "golang.org/x/sys/windows"

func isRunning(pid int) bool {
	process, err := windows.OpenProcess(windows.SYNCHRONIZE, false, uint32(pid))
	if err != nil {
		return false
	}
	defer windows.CloseHandle(process)
	state, _ := windows.WaitForSingleObject(process, 0)
	return state != windows.WAIT_OBJECT_0
}

func mayCreateIn(string) bool { return true }
