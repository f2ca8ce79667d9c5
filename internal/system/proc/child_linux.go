package proc

import (
	"errors"
	"unsafe"

	"golang.org/x/sys/unix"
)

// ChildEvent is siginfo_t as waitid fills it.
type ChildEvent struct {
	_, _, Code int32
	_          [0]uintptr
	_, _       int32
	Status     int32
	_          [unsafe.Sizeof(unix.Siginfo{})]byte
}

// Values of ChildEvent.Code.
const (
	ChildTrapped = 4
	ChildStopped = 5
)

// Peek waits for an event of a child or a traced thread, and leaves it in place.
func (pid PID) Peek(options int) (event ChildEvent, err error) {
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		err = unix.Waitid(unix.P_PID, int(pid), (*unix.Siginfo)(unsafe.Pointer(&event)), options|unix.WNOWAIT, nil)
	}
	return event, err
}
