//go:build unix

package ending

import (
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// crashes leave out the signals with which a user asks a program to end.
var crashes = []unix.Signal{
	unix.SIGSEGV, unix.SIGBUS, unix.SIGABRT, unix.SIGILL, unix.SIGFPE, unix.SIGTRAP, unix.SIGSYS, unix.SIGKILL, unix.SIGXCPU, unix.SIGXFSZ,
}

const killedBase = 128

func signalCause(status int) string {
	if signal := unix.Signal(status - killedBase); slices.Contains(crashes, signal) {
		return unix.SignalName(signal)
	}
	return ""
}

// childrenTime is what the processes that jsprof has waited for used.
func childrenTime() time.Duration {
	var usage unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_CHILDREN, &usage) // it fails only for wrong arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
