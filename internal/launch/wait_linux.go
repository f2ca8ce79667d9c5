package launch

import (
	"errors"
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// childEvent is siginfo_t as waitid fills it.
type childEvent struct {
	_, _, code int32
	_          [0]uintptr
	_, _       int32
	status     int32
	_          [unsafe.Sizeof(unix.Siginfo{})]byte
}

// Values of childEvent.code.
const (
	childTrapped = 4
	childStopped = 5
)

func (p *Process) peek(options int) (event childEvent, err error) {
	err = unix.Waitid(unix.P_PID, p.PID, (*unix.Siginfo)(unsafe.Pointer(&event)), options|unix.WNOWAIT, nil)
	return event, err
}

// awaitExit consumes no event, since a tracer on another thread may be waiting for it.
func (p *Process) awaitExit() {
	const settle = 20 * time.Millisecond
	for {
		event, err := p.peek(unix.WEXITED | unix.WSTOPPED)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if err != nil || event.code != childTrapped && event.code != childStopped {
			return
		}
		time.Sleep(settle)
		// A program that reads Ctrl-Z as a key stops only itself, and the shell takes
		// the terminal back only once jsprof stops too. Had the whole group been
		// stopped, the program would be running again by now.
		event, _ = p.peek(unix.WSTOPPED | unix.WNOHANG)
		suspended := event.code == childStopped && unix.Signal(event.status) == unix.SIGTSTP
		if suspended && InForeground() {
			_ = unix.Kill(os.Getpid(), unix.SIGTSTP)
		}
	}
}
