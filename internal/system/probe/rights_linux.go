package probe

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/jsprof/jsprof/internal/system/proc"
)

func confined(by string) error { return fmt.Errorf("%w (%s)", ErrConfined, by) }

// userLike returns whom a probe must become to have no more rights than a process, or nil if it can stay who jsprof is.
func userLike(pid proc.PID) (*syscall.Credential, error) {
	self := proc.Self()
	for _, entry := range [...]string{"root", "ns/mnt", "ns/user", "ns/pid", "ns/net", "ns/ipc", "ns/uts", "ns/cgroup"} {
		if _, err := os.Stat(self.Path(entry)); !errors.Is(err, fs.ErrNotExist) && !sameFile(self.Path(entry), pid.Path(entry)) {
			return nil, confined("it has another root folder or namespace")
		}
	}
	ownLabel, _ := os.ReadFile(self.Path("attr/current"))
	if label, _ := os.ReadFile(pid.Path("attr/current")); string(label) != string(ownLabel) {
		return nil, confined("it has another security label")
	}
	// Filters cannot be compared. In one container, as many of them are the container's own.
	filters := pid.Status("Seccomp_filters")
	if mode := pid.Status("Seccomp"); mode != "0" && mode != "" && (filters == "" || filters != self.Status("Seccomp_filters")) {
		return nil, confined("it has a seccomp filter")
	}
	uids, gids, groups := slices.Compact(ids(pid, "Uid")), slices.Compact(ids(pid, "Gid")), ids(pid, "Groups")
	if len(uids) != 1 || len(gids) != 1 {
		return nil, confined("it runs as several users or groups")
	}
	if os.Geteuid() == 0 && uids[0] != 0 {
		return &syscall.Credential{Uid: uids[0], Gid: gids[0], Groups: groups}, nil
	}
	lacks := func(group uint32) bool { return group != gids[0] && !slices.Contains(groups, group) }
	if !slices.Equal(slices.Compact(ids(self, "Uid")), uids) || slices.ContainsFunc(append(ids(self, "Gid"), ids(self, "Groups")...), lacks) {
		return nil, confined("jsprof has another user, or a group that the process lacks")
	}
	return nil, nil
}

func ids(pid proc.PID, field string) (values []uint32) {
	for text := range strings.FieldsSeq(pid.Status(field)) {
		if n, err := strconv.ParseUint(text, 10, 32); err == nil {
			values = append(values, uint32(n))
		}
	}
	return values
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// confineThread takes from the calling thread, and so from its children, the network, all capabilities and
// every way to gain some. To change its user a child keeps two, which that change then clears.
func confineThread(changesUser, listens bool) error {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	var sets [2]unix.CapUserData
	if changesUser {
		const needed = 1<<unix.CAP_SETUID | 1<<unix.CAP_SETGID
		sets[0] = unix.CapUserData{Effective: needed, Permitted: needed}
	}
	if err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0]); err != nil {
		return err
	}
	return denySockets(listens)
}

// denySockets leaves only socketpair and, for one that listens, local streams: these lead nowhere without connect.
// A control group may limit the process's network in ways that cannot be seen.
func denySockets(listens bool) error {
	const (
		load, ifEqual, ifAtLeast, answer = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ, unix.BPF_JMP | unix.BPF_JGE, unix.BPF_RET
		// These are offsets in seccomp_data, and the bit that marks a call of the x32 interface.
		number, architecture, domain, kind, x32 = 0, 4, 16, 24, 1 << 30
		kindMask                                = 15
	)
	native := uint32(unix.AUDIT_ARCH_X86_64)
	if runtime.GOARCH == "arm64" {
		native = unix.AUDIT_ARCH_AARCH64
	}
	allowedDomain := ^uint32(0)
	if listens {
		allowedDomain = unix.AF_UNIX
	}
	filter := []unix.SockFilter{
		{Code: load, K: architecture},
		{Code: ifEqual, K: native, Jf: 11},
		{Code: load, K: number},
		{Code: ifAtLeast, K: x32, Jt: 9},
		{Code: ifEqual, K: unix.SYS_CONNECT, Jt: 8},
		{Code: ifEqual, K: unix.SYS_IO_URING_SETUP, Jt: 7},
		{Code: ifEqual, K: unix.SYS_SOCKET, Jf: 5},
		{Code: load, K: domain},
		{Code: ifEqual, K: allowedDomain, Jf: 4},
		{Code: load, K: kind},
		{Code: unix.BPF_ALU | unix.BPF_AND, K: kindMask},
		{Code: ifEqual, K: unix.SOCK_STREAM, Jf: 1},
		{Code: answer, K: unix.SECCOMP_RET_ALLOW},
		{Code: answer, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return errno
	}
	return nil
}
