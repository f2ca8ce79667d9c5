package probe

import (
	"bufio"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jsprof/jsprof/internal/system/proc"
	"github.com/jsprof/jsprof/internal/testenv"
)

// shell starts one that waits, as the process whose program is probed.
func shell(t *testing.T, attr *syscall.SysProcAttr) proc.PID {
	t.Helper()
	testenv.Needs(t, "seccomp, and the rights to trace a process")
	cmd := exec.Command("/bin/sh", "-c", "echo ready; read line")
	cmd.SysProcAttr, cmd.Dir = attr, "/"
	input, _ := cmd.StdinPipe()
	output, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		input.Close()
		_ = cmd.Wait()
	})
	if _, err := bufio.NewReader(output).ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	return proc.PID(cmd.Process.Pid)
}

func run(like proc.PID, p Probe, look func(*Process) error) error {
	model, err := ModelOf(like)
	if err != nil {
		return err
	}
	defer model.Close()
	return model.Run(p, look)
}

func TestProbeHasLessThanItsTarget(t *testing.T) {
	t.Setenv("SECRET", "kept")
	inherited, err := syscall.Dup(2)
	if err != nil {
		t.Fatal(err)
	}
	defer syscall.Close(inherited)
	users := []*syscall.SysProcAttr{nil}
	if os.Geteuid() == 0 {
		users = append(users, &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}})
	}
	for _, user := range users {
		target, folder, pid := shell(t, user), "", proc.PID(0)
		script := Probe{Files: map[string]string{"probe.sh": `read word; echo "$word" *; while :; do :; done`}, Args: []string{"probe.sh"}}
		err := run(target, script, func(p *Process) error {
			if err := p.WriteLine("hello"); err != nil {
				return err
			}
			if line, err := p.ReadLine(); line != "hello probe.sh" {
				t.Errorf("the probe said %q (%v)", line, err)
			}
			for field, want := range map[string]string{
				"Uid": target.Status("Uid"), "Gid": target.Status("Gid"), "Groups": target.Status("Groups"),
				"CapPrm": "0000000000000000", "CapAmb": "0000000000000000", "NoNewPrivs": "1", "Seccomp": "2",
			} {
				if got := p.PID.Status(field); got != want {
					t.Errorf("%s is %q, want %q", field, got, want)
				}
			}
			pid = p.PID
			folder, _ = os.Readlink(pid.Path("cwd"))
			if env, _ := os.ReadFile(pid.Path("environ")); strings.Contains(string(env), "SECRET") {
				t.Errorf("its environment is %q", env)
			}
			entries, _ := os.ReadDir(pid.Path("fd"))
			own, _ := os.Readlink(proc.Self().Path("fd/2"))
			if own != os.DevNull && slices.ContainsFunc(entries, func(e os.DirEntry) bool { link, _ := os.Readlink(pid.Path("fd/" + e.Name())); return link == own }) {
				t.Error("it has a descriptor that jsprof inherited")
			}
			for range 2 {
				if pc, _, stack, err := p.Stop(); pc == 0 || len(stack) == 0 {
					t.Errorf("stopped at %#x with %d bytes of stack (%v)", pc, len(stack), err)
				}
				p.Resume()
			}
			return nil
		})
		if _, left := os.Stat(folder); err != nil || left == nil || pid.Exists() {
			t.Errorf("the run gave %v; its folder is left: %t, its process: %t", err, left == nil, pid.Exists())
		}
	}
	if proc.Self().Status("NoNewPrivs") != shell(t, nil).Status("NoNewPrivs") {
		t.Error("a later child is confined too")
	}
}

func TestTimeLimit(t *testing.T) {
	err := run(shell(t, nil), Probe{Args: []string{"-c", "read line"}, Limit: 20 * time.Millisecond}, func(p *Process) error {
		_, err := p.ReadLine()
		return err
	})
	if !errors.Is(err, errTooLong) {
		t.Errorf("a silent probe gave %v", err)
	}
}

func TestConfinedTargetIsRefused(t *testing.T) {
	never := func(*Process) error { return errors.New("it ran") }
	// A probe is itself a process under a filter that jsprof lacks.
	err := run(shell(t, nil), Probe{Args: []string{"-c", "read line"}}, func(p *Process) error { return run(p.PID, Probe{}, never) })
	if !errors.Is(err, ErrConfined) {
		t.Errorf("a process with a seccomp filter gave %v", err)
	}
	if proc.HasCapability(unix.CAP_SYS_ADMIN) {
		if err := run(shell(t, &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}), Probe{}, never); !errors.Is(err, ErrConfined) {
			t.Errorf("a process in another namespace gave %v", err)
		}
	}
}
