package proc

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// Setting returns a number that sysctl shows, and whether this kernel has it.
func Setting(name string) (int, bool) {
	text, err := os.ReadFile("/proc/sys/" + strings.ReplaceAll(name, ".", "/"))
	value, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return value, err == nil
}

// HasCapability reports whether jsprof has a capability in effect.
func HasCapability(capability int) bool {
	var sets [2]unix.CapUserData
	err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0])
	return err == nil && sets[capability/32].Effective>>(capability%32)&1 != 0
}

// IsEmulated reports whether the kernel only stands in for Linux, as gVisor does. Linux always shows a process where its own stack starts.
var IsEmulated = sync.OnceValue(func() bool {
	text, _ := os.ReadFile("/proc/self/stat")
	// Fields are numbered as in proc(5). The name may hold spaces, and the state follows it.
	const state, stackStart = 3, 28
	fields := bytes.Fields(text[bytes.LastIndexByte(text, ')')+1:])
	return len(fields) > stackStart-state && string(fields[stackStart-state]) == "0"
})

// CheckChildReadable returns why the memory of a program that jsprof starts could not be read. It takes microseconds.
func CheckChildReadable(program string) error {
	if err := Self().CheckReadable(); err != nil {
		return errors.New("neither process_vm_readv nor /proc/PID/mem is allowed")
	}
	capable := HasCapability(unix.CAP_SYS_PTRACE)
	if scope, _ := Setting("kernel.yama.ptrace_scope"); scope > 2 || scope == 2 && !capable {
		return fmt.Errorf("kernel.yama.ptrace_scope is %d", scope)
	}
	// Node.js is often given one, to listen on port 80.
	if size, err := unix.Getxattr(program, "security.capability", nil); err == nil && size > 0 && !capable && os.Geteuid() != 0 {
		return fmt.Errorf("%s has capabilities, which close its memory to this user", program)
	}
	return nil
}
