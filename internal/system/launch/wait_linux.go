package launch

import (
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jsprof/jsprof/internal/system/proc"
)

// awaitExit consumes no event, since a tracer on another thread may be waiting for it.
func (p *Process) awaitExit() {
	const settle = 20 * time.Millisecond
	for {
		event, err := proc.PID(p.PID).Peek(unix.WEXITED | unix.WSTOPPED)
		if err != nil || event.Code != proc.ChildTrapped && event.Code != proc.ChildStopped {
			return
		}
		sleepUnlessExited(p.PID, settle)
		// A program that reads Ctrl-Z as a key stops only itself, and the shell takes
		// the terminal back only once jsprof stops too. Had the whole group been
		// stopped, the program would be running again by now.
		event, _ = proc.PID(p.PID).Peek(unix.WSTOPPED | unix.WNOHANG)
		suspended := event.Code == proc.ChildStopped && unix.Signal(event.Status) == unix.SIGTSTP
		if suspended && InForeground() {
			_ = unix.Kill(os.Getpid(), unix.SIGTSTP)
		}
	}
}

// sleepUnlessExited ends early if the process does, where the kernel can tell.
func sleepUnlessExited(pid int, d time.Duration) {
	fd, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		time.Sleep(d)
		return
	}
	defer unix.Close(fd)
	_, _ = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, int(d.Milliseconds()))
}
