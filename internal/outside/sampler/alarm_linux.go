package sampler

import (
	"fmt"
	"os"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Alarm is a sleep that costs one wake-up of one thread. Each of Go's own timers also wakes a spare thread and the
// runtime's monitor, and is exact only to a millisecond. A blocking system call would set that monitor polling.
type Alarm struct {
	timer *os.File
	conn  syscall.RawConn
	woken atomic.Bool
}

// NewAlarm returns an alarm.
func NewAlarm() (*Alarm, error) {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_CLOEXEC|unix.TFD_NONBLOCK)
	if err != nil {
		return nil, fmt.Errorf("creating a timer: %w", err)
	}
	a := &Alarm{timer: os.NewFile(uintptr(fd), "timer")}
	a.conn, err = a.timer.SyscallConn()
	return a, err
}

// Wait returns after d, or on Wake.
func (a *Alarm) Wait(d time.Duration) { a.Until(Now() + d) }

// Until returns at a time, or on Wake. It reports false once the alarm is closed.
func (a *Alarm) Until(at time.Duration) bool {
	armed := false
	err := a.conn.Read(func(fd uintptr) bool {
		if armed {
			return a.woken.Load() || Now() >= at-time.Microsecond || ArmTimer(fd, at) != nil
		}
		armed = true
		return ArmTimer(fd, at) != nil || a.woken.Load()
	})
	a.woken.Store(false)
	return err == nil
}

// Wake ends the current or the next sleep.
func (a *Alarm) Wake() {
	if a.woken.CompareAndSwap(false, true) {
		_ = a.conn.Control(func(fd uintptr) { _ = ArmTimer(fd, 1) }) // it fails only once closed
	}
}

// Close ends the current sleep, and all later ones.
func (a *Alarm) Close() { a.timer.Close() }

// ArmTimer sets a timerfd to run out at a time.
func ArmTimer(fd uintptr, at time.Duration) error {
	spec := unix.ItimerSpec{Value: unix.NsecToTimespec(int64(at))}
	if _, _, errno := unix.RawSyscall6(unix.SYS_TIMERFD_SETTIME, fd, unix.TFD_TIMER_ABSTIME, uintptr(unsafe.Pointer(&spec)), 0, 0, 0); errno != 0 {
		return errno
	}
	return nil
}
