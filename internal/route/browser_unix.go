//go:build unix

package route

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"syscall"
)

// askFirefoxToWrite sends the signal on which Firefox saves its profile and runs on.
func askFirefoxToWrite(pid int) error {
	if runtime.GOOS == "linux" && !catches(pid, syscall.SIGUSR2) {
		return errors.New("it takes no request to write one, and must be quit from its menu")
	}
	return syscall.Kill(pid, syscall.SIGUSR2)
}

// catches reports whether a process has a handler for a signal that would otherwise kill it.
func catches(pid int, signal syscall.Signal) bool {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, field, _ := strings.Cut(string(status), "SigCgt:\t")
	var caught uint64
	_, _ = fmt.Sscanf(field, "%x", &caught) // if it is missing, nothing is known to be caught
	return caught&(1<<(signal-1)) != 0
}

// interruptGroup does what Ctrl-C would, to a program that has a process group of its own.
func interruptGroup(pid int) { _ = syscall.Kill(-pid, syscall.SIGINT) }
