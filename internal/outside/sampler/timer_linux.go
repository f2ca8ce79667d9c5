package sampler

import (
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// ArmTimer sets a timerfd to run out at a time.
func ArmTimer(fd uintptr, at time.Duration) error {
	spec := unix.ItimerSpec{Value: unix.NsecToTimespec(int64(at))}
	if _, _, errno := unix.RawSyscall6(unix.SYS_TIMERFD_SETTIME, fd, unix.TFD_TIMER_ABSTIME, uintptr(unsafe.Pointer(&spec)), 0, 0, 0); errno != 0 {
		return errno
	}
	return nil
}
