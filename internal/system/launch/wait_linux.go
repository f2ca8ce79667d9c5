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
		time.Sleep(settle)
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
