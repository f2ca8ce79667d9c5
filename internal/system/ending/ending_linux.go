package ending

import (
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jsprof/jsprof/internal/system/proc"
)

type system struct {
	pid   proc.PID
	pidfd int // -1 if the kernel has none
	// first and latest are the CPU time of each process when it was first and last seen.
	first, latest map[proc.PID]time.Duration
	waitedBefore  time.Duration
	killsBefore   string
}

func (s *system) start(pid int) {
	var err error
	if s.pidfd, err = unix.PidfdOpen(pid, 0); err != nil {
		s.pidfd = -1
	}
	s.pid, s.waitedBefore, s.killsBefore = proc.PID(pid), childrenTime(), outOfMemoryKills()
	s.first, s.latest = map[proc.PID]time.Duration{s.pid: s.pid.CPUTime()}, map[proc.PID]time.Duration{}
}

func (s *system) status() (int, bool) {
	// The parent may be waiting for it this very moment, so the kernel's record is asked last.
	raw, ended := s.statusOfZombie()
	if info := (unix.PidfdInfo{Mask: unix.PIDFD_INFO_EXIT}); !ended {
		err := unix.IoctlPidfdInfo(s.pidfd, &info) // since Linux 6.15
		raw, ended = int(info.Exit_code), err == nil && info.Mask&unix.PIDFD_INFO_EXIT != 0
	}
	if status := unix.WaitStatus(raw); status.Signaled() {
		return killedBase + int(status.Signal()), ended
	}
	return unix.WaitStatus(raw).ExitStatus(), ended
}

// statusOfZombie also answers for a process that is still on its way out.
func (s *system) statusOfZombie() (int, bool) {
	const flagsField, exitCodeField, firstField, exiting = 9, 52, 3, 0x4
	stat, _ := os.ReadFile(s.pid.Path("stat")) // empty if it is gone
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	if len(fields) <= exitCodeField-firstField {
		return 0, false
	}
	flags, _ := strconv.ParseUint(fields[flagsField-firstField], 10, 64)
	status, err := strconv.Atoi(fields[exitCodeField-firstField])
	return status, err == nil && flags&exiting != 0
}

func (s *system) cause(status int) string {
	cause := signalCause(status)
	if status == killedBase+int(unix.SIGKILL) && outOfMemoryKills() != s.killsBefore {
		// The count is the whole machine's.
		cause += ", probably out of memory"
	}
	return cause
}

func outOfMemoryKills() string {
	counts, _ := os.ReadFile("/proc/vmstat") // without it, no kill is noticed
	_, rest, _ := strings.Cut(string(counts), "\noom_kill ")
	count, _, _ := strings.Cut(rest, "\n")
	return count
}

func (s *system) cpuTime() time.Duration {
	for _, member := range s.pid.Family() {
		used := member.CPUTime()
		if _, seen := s.first[member]; !seen {
			s.first[member] = used
		}
		s.latest[member] = max(s.latest[member], used)
	}
	var seen time.Duration
	for member, used := range s.latest {
		seen += max(used-s.first[member], 0)
	}
	return max(seen, childrenTime()-s.waitedBefore)
}

func (s *system) close() { _ = unix.Close(s.pidfd) }
