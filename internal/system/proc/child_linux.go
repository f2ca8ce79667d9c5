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
	// A traced thread mostly stops within microseconds. Asking a few times costs less than falling asleep.
	const asks = 64
	for range asks {
		_, _, errno := unix.RawSyscall6(unix.SYS_WAITID, uintptr(which), uintptr(id), uintptr(unsafe.Pointer(&event)), uintptr(options|unix.WNOWAIT|unix.WNOHANG), 0, 0)
		if errno != 0 || options&unix.WNOHANG != 0 {
			break
		}
		if event.PID != 0 {
			return event, nil
		}
	}
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		err = unix.Waitid(which, id, (*unix.Siginfo)(unsafe.Pointer(&event)), options|unix.WNOWAIT, nil)
	}
	return event, err
}

// DropChildSignals has the kernel drop SIGCHLD, which comes with every stop of a traced thread.
// Go's runtime catches it, at the cost of a wake-up, and has no use for it.
func DropChildSignals() {
	const maskSize = 8
	var byDefault [4]uint64
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(unix.SIGCHLD), uintptr(unsafe.Pointer(&byDefault)), 0, maskSize, 0, 0)
}
