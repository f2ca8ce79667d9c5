package logdir

import (
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// freeIfStuck lets a process finish its exit. V8's sampler suspends the main thread for each tick, and an exit
// ends all other threads wherever they are. If that catches the sampler in mid-tick, the main thread stays suspended.
func (f *file) freeIfStuck() {
	const silence = 200 * time.Millisecond
	if _, borrowed := f.content.(mappedFile); f.closed || f.handle != nil && !borrowed || time.Since(f.lastRead) < silence || !isRunning(f.PID) {
		return
	}
	if threads := threadsOf(f.PID); len(threads) == 1 {
		if thread, err := windows.OpenThread(windows.THREAD_SUSPEND_RESUME, false, threads[0]); err == nil {
			_, _ = windows.ResumeThread(thread) // this does nothing to one that runs
			_ = windows.CloseHandle(thread)
		}
	}
}

func threadsOf(pid int) (ids []uint32) {
	snapshot, err := windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPTHREAD, 0)
	if err != nil {
		return nil
	}
	defer windows.CloseHandle(snapshot)
	entry := windows.ThreadEntry32{Size: uint32(unsafe.Sizeof(windows.ThreadEntry32{}))}
	for err = windows.Thread32First(snapshot, &entry); err == nil; err = windows.Thread32Next(snapshot, &entry) {
		if int(entry.OwnerProcessID) == pid {
			ids = append(ids, entry.ThreadID)
		}
	}
	return ids
}
