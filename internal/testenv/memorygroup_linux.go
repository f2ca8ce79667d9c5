package testenv

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// MemoryGroup is a control group whose members share a limit on memory.
type MemoryGroup struct {
	Group
	limit, usage string
}

// NewMemoryGroup makes one with no limit yet, below the caller's own. It needs root, and with the
// second version of control groups a parent that hands on its memory controller.
func NewMemoryGroup() (*MemoryGroup, error) {
	own, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return nil, err
	}
	var m *MemoryGroup
	name := fmt.Sprint("jsprof-memory-", os.Getpid())
	for line := range strings.Lines(string(own)) {
		if _, path, ok := strings.Cut(strings.TrimSpace(line), ":memory:"); ok {
			m = &MemoryGroup{Group: Group(filepath.Join("/sys/fs/cgroup/memory", path, name)), limit: "memory.limit_in_bytes", usage: "memory.usage_in_bytes"}
		} else if path, ok := strings.CutPrefix(strings.TrimSpace(line), "0::"); ok && m == nil {
			m = &MemoryGroup{Group: Group(filepath.Join("/sys/fs/cgroup", path, name)), limit: "memory.max", usage: "memory.current"}
		}
	}
	if m == nil {
		return nil, os.ErrNotExist
	}
	return m, os.Mkdir(string(m.Group), 0o755)
}

// Leave sets the limit so many bytes above what the members use now.
func (m *MemoryGroup) Leave(bytes int64) error {
	text, err := os.ReadFile(filepath.Join(string(m.Group), m.usage))
	var used int64
	if err == nil {
		_, err = fmt.Sscan(string(text), &used)
	}
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(string(m.Group), m.limit), fmt.Append(nil, used+bytes), 0)
}
