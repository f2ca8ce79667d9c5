package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/jsprof/jsprof/internal/testenv"
)

const (
	// denyVariable makes the test binary deny some system calls, and then become its arguments.
	denyVariable = "JSPROF_TEST_DENY"
	nobody       = 65534
)

// public is a folder that every user can read, wherever the checkout lies.
var public string

func TestMain(m *testing.M) {
	if calls := os.Getenv(denyVariable); calls != "" {
		fmt.Fprintln(os.Stderr, execDenied(strings.Fields(calls), os.Args[1:]))
		os.Exit(125)
	}
	var err error
	if public, err = os.MkdirTemp("", "jsprof-e2e"); err == nil {
		err = os.Chmod(public, 0o777|os.ModeSticky)
	}
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(public)
	m.Run()
}

// execDenied fails system calls with EPERM, as a container's seccomp profile does, or with the error after an equals sign.
func execDenied(calls, args []string) error {
	numbers := map[string]uint32{
		"perf_event_open": unix.SYS_PERF_EVENT_OPEN, "ptrace": unix.SYS_PTRACE, "process_vm_readv": unix.SYS_PROCESS_VM_READV,
		"openat2": unix.SYS_OPENAT2, "sched_setaffinity": unix.SYS_SCHED_SETAFFINITY,
	}
	failures := map[string]unix.Errno{"": unix.EPERM, "ENOSYS": unix.ENOSYS, "EACCES": unix.EACCES}
	filter := []unix.SockFilter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}}
	for _, call := range calls {
		call, failure, _ := strings.Cut(call, "=")
		filter = append(filter,
			unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: numbers[call], Jf: 1},
			unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(failures[failure])})
	}
	filter = append(filter, unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW})
	runtime.LockOSThread()
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := unix.RawSyscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return errno
	}
	os.Unsetenv(denyVariable)
	return unix.Exec(args[0], args, os.Environ())
}

// publish copies a file to where any user can run it.
func publish(t *testing.T, path, name string) string {
	t.Helper()
	testenv.Needs(t, "the rights to trace a process")
	target := filepath.Join(public, name)
	if _, err := os.Stat(target); err != nil {
		// Another process does the writing, so that no child of this one holds the file open.
		if out, err := exec.Command("install", "-m", "755", path, target).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	return target
}

// setting is a build of Node.js and the rights that jsprof has.
type setting struct {
	major  string
	shared bool
	// unprivileged runs as an ordinary user, and denied lists the system calls that a filter denies.
	unprivileged bool
	denied       string
}

func (s setting) String() string {
	name := "node" + s.major + map[bool]string{true: "-shared", false: "-static"}[s.shared] + "-" + s.sampler()
	if s.unprivileged {
		name += "-unprivileged"
	}
	return name
}

func (s setting) sampler() string {
	if strings.Contains(s.denied, "perf_event_open") {
		return "ptrace"
	}
	return "perf"
}

// The kinds of setting that each version is tried in.
var (
	sharedBuild  = setting{shared: true}
	staticBuild  = setting{}
	unprivileged = setting{unprivileged: true}
	withoutPerf  = setting{unprivileged: true, denied: "perf_event_open"}
)

func (s setting) of(major string) setting {
	s.major = major
	return s
}

// eachVersion runs a test for each major version in each kind of setting.
func eachVersion(t *testing.T, test func(*testing.T, setting), first setting, more ...setting) {
	for _, major := range testenv.NodeMajors {
		for _, kind := range append([]setting{first}, more...) {
			t.Run(kind.of(major).String(), func(t *testing.T) { test(t, kind.of(major)) })
		}
	}
}

// eachSampler runs a test once for each sampler.
func eachSampler(t *testing.T, test func(*testing.T, setting)) {
	for _, s := range []setting{unprivileged.of("24"), withoutPerf.of("22")} {
		t.Run(s.String(), func(t *testing.T) { test(t, s) })
	}
}

func (s setting) node(t *testing.T) string {
	t.Helper()
	if s.shared {
		return testenv.Node(t, s.major)
	}
	return publish(t, testenv.StaticNode(t, s.major), "node"+s.major)
}

func workload(t *testing.T, name string) string {
	t.Helper()
	return publish(t, testenv.Workload(name), name)
}

// command returns a command that runs with the setting's rights.
func (s setting) command(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	testenv.Needs(t, "the rights to trace a process")
	command := exec.Command(args[0], args[1:]...)
	if s.denied != "" {
		self, err := os.Executable()
		if err != nil {
			t.Fatal(err)
		}
		command = exec.Command(publish(t, self, "deny"), args...)
		command.Env = append(os.Environ(), denyVariable+"="+s.denied)
	}
	command.Dir, command.SysProcAttr = public, &syscall.SysProcAttr{Setpgid: true}
	if s.unprivileged && os.Getuid() == 0 {
		command.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	return command
}

func (s setting) jsprof(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	return s.command(t, append([]string{publish(t, testenv.Binary(t), "jsprof")}, args...)...)
}

// scratch returns a folder that any user can write to.
func scratch(t *testing.T) string {
	t.Helper()
	folder, err := os.MkdirTemp(public, "scratch")
	if err == nil {
		err = os.Chmod(folder, 0o777)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(folder) })
	return folder
}
