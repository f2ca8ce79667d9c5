package testenv

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Isolate moves a process into a new control group of its own, as a container or a service has. It needs root.
// undo moves out whatever is still there, and removes the group.
func Isolate(pid int) (undo func(), err error) {
	root := "/sys/fs/cgroup"
	for _, name := range []string{"unified", "perf_event"} {
		if _, err := os.Stat(filepath.Join("/sys/fs/cgroup", name)); err == nil {
			root = filepath.Join("/sys/fs/cgroup", name)
		}
	}
	group := filepath.Join(root, fmt.Sprint("jsprof-test-", pid))
	if err := os.Mkdir(group, 0o755); err != nil {
		return nil, err
	}
	move := func(pid any, to string) error {
		return os.WriteFile(filepath.Join(to, "cgroup.procs"), fmt.Append(nil, pid), 0)
	}
	return func() {
		left, _ := os.ReadFile(filepath.Join(group, "cgroup.procs"))
		for _, pid := range strings.Fields(string(left)) {
			_ = move(pid, root)
		}
		os.Remove(group)
	}, move(pid, group)
}
