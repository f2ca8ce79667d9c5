package proc

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Schedule returns the thread's figures, which are zero if it is gone.
func (pid PID) Schedule() Schedule {
	var buffer [64]byte
	return ParseSchedule(pid.readSmall("schedstat", buffer[:]))
}

// Sleep returns where a thread waits, if it does.
func (pid PID) Sleep() (sp, pc uint64, asleep bool) {
	var buffer [256]byte
	return ParseSleep(pid.readSmall("syscall", buffer[:]))
}

// readSmall takes three system calls, where os.ReadFile takes eight.
func (pid PID) readSmall(entry string, buffer []byte) []byte {
	fd, err := unix.Open(pid.Path(entry), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer unix.Close(fd)
	n, _ := unix.Read(fd, buffer)
	return buffer[:max(n, 0)]
}

const groupsRoot = "/sys/fs/cgroup"

// Group returns where the process's control group of one controller is mounted, or "".
func (pid PID) Group(controller string) (folder string) {
	text, _ := os.ReadFile(pid.Path("cgroup"))
	for line := range strings.Lines(string(text)) {
		_, rest, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ":")
		controllers, path, _ := strings.Cut(rest, ":")
		switch {
		case strings.Contains(","+controllers+",", ","+controller+","):
			return filepath.Join(groupsRoot, controller, path)
		case controllers != "":
		case unix.Access(groupsRoot+"/unified", unix.F_OK) == nil:
			folder = filepath.Join(groupsRoot, "unified", path)
		default:
			folder = filepath.Join(groupsRoot, path)
		}
	}
	return folder
}

// cpuGroups yields the folders of the process's control group for CPU time, and of those above it.
func (pid PID) cpuGroups(yield func(folder string) bool) {
	// A container may see its own group at the root, while /proc gives the host's path.
	for folder := pid.Group("cpu"); strings.HasPrefix(folder, groupsRoot) && yield(folder); {
		folder = filepath.Dir(folder)
	}
}

// HasCPULimit reports whether a control group limits the process's CPU time.
func (pid PID) HasCPULimit() bool {
	for folder := range pid.cpuGroups {
		for _, name := range [...]string{"cpu.max", "cpu.cfs_quota_us"} {
			// No limit is written as max, or as -1.
			if text, _ := os.ReadFile(filepath.Join(folder, name)); len(text) > 0 && text[0]-'0' < 10 {
				return true
			}
		}
	}
	return false
}

// Throttling returns how many periods the CPU limits on a process have had, and in how many one stopped it.
// They are those of the limit that stopped it most often.
func (pid PID) Throttling() (periods, throttled uint64) {
	for folder := range pid.cpuGroups {
		text, _ := os.ReadFile(filepath.Join(folder, "cpu.stat"))
		if count := field(string(text), "nr_throttled "); count > throttled {
			periods, throttled = field(string(text), "nr_periods "), count
		}
	}
	return periods, throttled
}

func field(text, name string) uint64 {
	_, rest, _ := strings.Cut(text, name)
	digits, _, _ := strings.Cut(rest, "\n")
	value, _ := strconv.ParseUint(digits, 10, 64)
	return value
}
