package ending

import (
	"fmt"
	"time"

	"golang.org/x/sys/windows"
)

type system struct {
	process windows.Handle // 0 if it cannot be opened
	before  time.Duration
}

func (s *system) start(pid int) {
	s.process, _ = windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, uint32(pid))
	s.before = s.cpuTime()
}

func (s *system) status() (int, bool) {
	const stillActive = 259
	var code uint32
	err := windows.GetExitCodeProcess(s.process, &code)
	return int(code), err == nil && code != stillActive
}

func (s *system) cause(status int) string {
	// Node.js exits with this where it would raise SIGABRT.
	const nodeAbort = 134
	switch code := windows.NTStatus(status); {
	case status == nodeAbort:
		return "abort"
	case code == windows.STATUS_NO_MEMORY:
		return "out of memory"
	case code>>28 == 0xc && code != windows.STATUS_CONTROL_C_EXIT, code == windows.STATUS_BREAKPOINT:
		return fmt.Sprintf("exception 0x%08X", uint32(code))
	}
	return ""
}

func (s *system) cpuTime() time.Duration {
	var created, exited, kernel, user windows.Filetime
	if windows.GetProcessTimes(s.process, &created, &exited, &kernel, &user) != nil {
		return 0
	}
	length := func(t windows.Filetime) time.Duration {
		return (time.Duration(t.HighDateTime)<<32 | time.Duration(t.LowDateTime)) * 100
	}
	return length(kernel) + length(user) - s.before
}

func (s *system) close() { _ = windows.CloseHandle(s.process) }
