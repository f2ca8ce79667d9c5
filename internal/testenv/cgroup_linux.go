package testenv

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Group is the folder of a control group.
type Group string

// Isolate moves a process into a new control group of its own, as a container or a service has. It needs root.
func Isolate(pid int) (Group, error) {
	root := "/sys/fs/cgroup"
	for _, name := range []string{"unified", "perf_event"} {
		if _, err := os.Stat(filepath.Join("/sys/fs/cgroup", name)); err == nil {
			root = filepath.Join("/sys/fs/cgroup", name)
		}
	}
	group := Group(filepath.Join(root, fmt.Sprint("jsprof-test-", pid)))
	if err := os.Mkdir(string(group), 0o755); err != nil {
		return "", err
	}
	if err := group.Add(pid); err != nil {
		group.Remove()
		return "", err
	}
	return group, nil
}

func (g Group) members() string { return filepath.Join(string(g), "cgroup.procs") }

// Add moves a process into the group.
func (g Group) Add(pid int) error { return os.WriteFile(g.members(), fmt.Append(nil, pid), 0) }

// Remove moves out whatever is still in the group, and deletes it.
func (g Group) Remove() {
	left, _ := os.ReadFile(g.members())
	for member := range strings.FieldsSeq(string(left)) {
		pid, _ := strconv.Atoi(member)
		_ = Group(filepath.Dir(string(g))).Add(pid)
	}
	os.Remove(string(g))
}

// Limit makes a control group whose members may use a share of one CPU between them. It needs root.
func Limit(share float64) (Group, error) {
	const period = 100_000
	name := fmt.Sprint("jsprof-limit-", os.Getpid())
	group, file := filepath.Join("/sys/fs/cgroup/cpu", name), "cpu.cfs_quota_us"
	if os.Mkdir(group, 0o755) != nil {
		group, file = filepath.Join("/sys/fs/cgroup", name), "cpu.max"
		if err := os.Mkdir(group, 0o755); err != nil {
			return "", err
		}
	}
	err := os.WriteFile(filepath.Join(group, file), fmt.Append(nil, int(share*period)), 0)
	if err != nil {
		Group(group).Remove()
	}
	return Group(group), err
}

// Prefix returns the arguments that run the command after them in the group.
func (g Group) Prefix() []string {
	return []string{"sh", "-c", `echo $$ > "$0" && exec "$@"`, g.members()}
}
