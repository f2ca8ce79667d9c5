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
	PID, _     int32
	Status     int32
	_          [unsafe.Sizeof(unix.Siginfo{})]byte
}

// Values of ChildEvent.Code.
const (
	ChildTrapped = 4
	ChildStopped = 5
)

// Peek waits for an event of a child or a traced thread, and leaves it in place.
func (pid PID) Peek(options int) (ChildEvent, error) { return peek(unix.P_PID, int(pid), options) }

// PeekAny is Peek for whichever has an event first.
func PeekAny(options int) (ChildEvent, error) { return peek(unix.P_ALL, 0, options) }

func peek(which, id, options int) (event ChildEvent, err error) {
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		err = unix.Waitid(which, id, (*unix.Siginfo)(unsafe.Pointer(&event)), options|unix.WNOWAIT, nil)
	}
	return event, err
}
