package probe

import (
	"bufio"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/jsprof/jsprof/internal/system/proc"
	"github.com/jsprof/jsprof/internal/testenv"
)

func TestOnlyLocalStreamsCanBeMadeAndNoneConnected(t *testing.T) {
	testenv.Needs(t, "seccomp")
	for _, listens := range []bool{false, true} {
		done := make(chan struct{})
		go func() {
			// The thread stays locked, so it ends with this goroutine.
			runtime.LockOSThread()
			defer close(done)
			if unix.Gettid() == unix.Getpid() {
				t.Error("this is the main thread")
			} else if err := errors.Join(unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), denySockets(listens)); err != nil {
				t.Error(err)
			}
			for _, kind := range [][2]int{{unix.AF_UNIX, unix.SOCK_STREAM}, {unix.AF_UNIX, unix.SOCK_DGRAM}, {unix.AF_INET, unix.SOCK_STREAM}} {
				fd, err := unix.Socket(kind[0], kind[1]|unix.SOCK_CLOEXEC, 0)
				if allowed := listens && kind == [2]int{unix.AF_UNIX, unix.SOCK_STREAM}; allowed != (err == nil) {
					t.Errorf("listens: %t; socket%v gave %v", listens, kind, err)
				}
				if err != nil {
					continue
				}
				if err := unix.Connect(fd, &unix.SockaddrUnix{Name: filepath.Join(t.TempDir(), "none")}); !errors.Is(err, unix.EPERM) {
					t.Errorf("connect gave %v", err)
				}
				unix.Close(fd)
			}
		}()
		<-done
	}
}

// The main goroutine keeps the main thread, which no test may confine.
func init() { runtime.LockOSThread() }

func TestProcessThatItsOwnProgramHasConfined(t *testing.T) {
	testenv.Needs(t, "a user namespace")
	cmd := exec.Command("/bin/sh", "-c", `unshare --user /bin/sh -c 'echo $$; read line'; :`)
	input, _ := cmd.StdinPipe()
	output, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() {
		input.Close()
		_ = cmd.Wait()
	}()
	var inner proc.PID
	if _, err := fmt.Fscan(bufio.NewReader(output), &inner); err != nil {
		t.Fatal(err)
	}
	var said string
	listen := func(p *Process) (err error) {
		said, err = p.ReadLine()
		return err
	}
	probe := Probe{Args: []string{"-c", "echo plain"}}
	if err := run(inner, probe, listen); !errors.Is(err, ErrConfined) {
		t.Errorf("a probe that makes no sandbox said %q (%v)", said, err)
	}
	probe.SandboxArgs = []string{"-c", "echo sandboxed"}
	for pid, want := range map[proc.PID]string{inner: "sandboxed", proc.PID(cmd.Process.Pid): "plain"} {
		if err := run(pid, probe, listen); err != nil || said != want {
			t.Errorf("the probe said %q, want %q (%v)", said, want, err)
		}
	}
}
