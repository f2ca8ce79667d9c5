package proc

import (
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Self returns jsprof's own process.
func Self() PID { return PID(os.Getpid()) }

// Path returns the path of an entry in the process's folder in /proc.
func (pid PID) Path(entry string) string { return "/proc/" + strconv.Itoa(int(pid)) + "/" + entry }

// Mappings returns the executable ranges, in address order.
func (pid PID) Mappings() ([]Mapping, error) {
	text, err := os.ReadFile(pid.Path("maps"))
	return ParseMappings(text), err
}

// Name returns the thread's name, or "" if it is gone.
func (pid PID) Name() string {
	name, _ := os.ReadFile(pid.Path("comm"))
	return strings.TrimSuffix(string(name), "\n")
}

// Executable returns the path of the program that the process runs, or "".
func (pid PID) Executable() string {
	path, _ := os.Readlink(pid.Path("exe"))
	return MappedPath(path)
}

// CPUTime returns what all of the process's threads have used.
func (pid PID) CPUTime() time.Duration {
	// This is how the kernel numbers the clock of a process.
	const schedulerClock = 2
	var t unix.Timespec
	_ = unix.ClockGettime(int32(^pid<<3|schedulerClock), &t)
	return time.Duration(t.Nano())
}

// Exists reports whether the thread has not been reaped.
func (pid PID) Exists() bool { return !errors.Is(unix.Access(pid.Path(""), unix.F_OK), unix.ENOENT) }

// Threads returns the process's threads.
func (pid PID) Threads() ([]PID, error) { return numberedEntries(pid.Path("task")) }

// Status returns the value of one field of /proc/PID/status, or "".
func (pid PID) Status(field string) string {
	text, _ := os.ReadFile(pid.Path("status"))
	return statusField(string(text), field)
}

func statusField(status, field string) string {
	_, rest, _ := strings.Cut(status, "\n"+field+":")
	value, _, _ := strings.Cut(rest, "\n")
	return strings.TrimSpace(value)
}

// Lineage returns a thread's process and that process's parent.
func (pid PID) Lineage() (process, parent int, exists bool) {
	text, err := os.ReadFile(pid.Path("status"))
	process, _ = strconv.Atoi(statusField(string(text), "Tgid"))
	parent, _ = strconv.Atoi(statusField(string(text), "PPid"))
	return process, parent, err == nil
}

// MappingEnd returns where the mapping that holds an address ends, or 0.
func (pid PID) MappingEnd(address uint64) uint64 {
	for _, m := range pid.allMappings() {
		if m.Start <= address && address < m.End {
			return m.End
		}
	}
	return 0
}

// LoadAddress returns where the first byte of a mapping's file lies, or 0.
func (pid PID) LoadAddress(of Mapping) uint64 {
	for _, m := range pid.allMappings() {
		if m.Inode == of.Inode && m.Path == of.Path && m.Offset == 0 {
			return m.Start
		}
	}
	return 0
}

func (pid PID) allMappings() []Mapping {
	text, _ := os.ReadFile(pid.Path("maps"))
	return parseMappings(text, func([]byte) bool { return true })
}

// DataMappings returns the private, writable ranges that no file backs, which is where heaps are.
func (pid PID) DataMappings() ([]Mapping, error) {
	text, err := os.ReadFile(pid.Path("maps"))
	mappings := parseMappings(text, func(rights []byte) bool { return string(rights) == "rw-p" })
	return slices.DeleteFunc(mappings, func(m Mapping) bool { return m.Inode != 0 }), err
}

// All returns every process that this PID namespace shows.
func All() ([]PID, error) { return numberedEntries("/proc") }

// Family returns the process and all of its descendants, parents first.
func (pid PID) Family() []PID {
	all, _ := All()
	children := map[PID][]PID{}
	for _, other := range all {
		_, parent, _ := other.Lineage()
		// jsprof may have been started by its own target.
		if int(other) != os.Getpid() && other != pid {
			children[PID(parent)] = append(children[PID(parent)], other)
		}
	}
	family := []PID{pid}
	for i := 0; i < len(family); i++ {
		family = append(family, children[family[i]]...)
	}
	return family
}

func numberedEntries(path string) ([]PID, error) {
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(0)
	var ids []PID
	for _, name := range names {
		if id, err := strconv.Atoi(name); err == nil {
			ids = append(ids, PID(id))
		}
	}
	return ids, err
}
