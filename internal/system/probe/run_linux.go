package probe

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jsprof/jsprof/internal/system/proc"
)

// Process is a probe that runs.
type Process struct {
	PID proc.PID

	reads    bool
	deadline time.Time
	input    *os.File
	output   *bufio.Scanner
}

var errTooLong = errors.New("the probe ran out of time")

// Model is the program of a process, and the rights that the process had when this was made.
type Model struct {
	program *os.File
	name    string
	user    *syscall.Credential
}

// ModelOf fails with [ErrConfined] if a probe would have more rights or reach than a process.
func ModelOf(pid proc.PID) (*Model, error) {
	// The process may run exec at any time. If it gains rights by that, they must not be given to the program from before.
	program, err := os.OpenFile(pid.Path("exe"), unix.O_PATH, 0)
	if err != nil {
		return nil, err
	}
	m := &Model{program: program, name: filepath.Base(pid.Executable())}
	m.user, err = userLike(pid)
	if !sameFile(pid.Path("exe"), "/proc/self/fd/"+strconv.Itoa(int(program.Fd()))) {
		err = errors.New("the process has ended, or replaced its program")
	}
	if err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

// Close lets go of the program's file.
func (m *Model) Close() { m.program.Close() }

// Run starts the program on a probe, and calls look. Nothing of the probe is left when it returns.
func (m *Model) Run(p Probe, look func(*Process) error) error {
	user := m.user
	folder, err := os.MkdirTemp("", "jsprof-probe-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	if err := fill(folder, p.Files, user); err != nil {
		return err
	}

	stdin, input, err := os.Pipe()
	if err != nil {
		return err
	}
	defer input.Close()
	defer stdin.Close()
	output, stdout, err := os.Pipe()
	if err != nil {
		return err
	}
	defer output.Close()
	defer stdout.Close()
	null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer null.Close()

	// The path may lead to another file by now, so the program is run through its descriptor.
	files := []*os.File{stdin, stdout, null, m.program}
	child, end, err := startConfined("/proc/self/fd/3", append([]string{m.name}, p.Args...), &os.ProcAttr{
		Dir: folder, Env: append([]string{"HOME=" + folder, "TMPDIR=" + folder}, p.Env...), Files: closingOthers(files),
		// A session of its own keeps it from jsprof's terminal.
		Sys: &syscall.SysProcAttr{Credential: user, Setsid: true, Pdeathsig: syscall.SIGKILL},
	})
	if err != nil {
		return fmt.Errorf("starting the probe: %w", err)
	}
	defer end()
	stdin.Close()
	stdout.Close()

	limit := cmp.Or(p.Limit, 10*time.Second)
	running := &Process{PID: proc.PID(child.Pid), reads: p.Reads, deadline: time.Now().Add(limit), input: input, output: bufio.NewScanner(output)}
	timer := time.AfterFunc(limit, func() { _ = child.Kill() })
	defer timer.Stop()
	if err := errors.Join(input.SetDeadline(running.deadline), output.SetDeadline(running.deadline)); err != nil {
		return err
	}
	return look(running)
}

func fill(folder string, files map[string]string, user *syscall.Credential) error {
	for name, text := range files {
		path := filepath.Join(folder, filepath.Base(name))
		if err := errors.Join(os.WriteFile(path, []byte(text), 0o600), giveTo(user, path)); err != nil {
			return err
		}
	}
	return giveTo(user, folder)
}

func giveTo(user *syscall.Credential, path string) error {
	if user == nil {
		return nil
	}
	return os.Lchown(path, int(user.Uid), int(user.Gid))
}

// closingOthers pads a child's files with nil, which closes the descriptors that jsprof itself has inherited.
func closingOthers(files []*os.File) []*os.File {
	entries, _ := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		fd, _ := strconv.Atoi(entry.Name())
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err == nil && flags&unix.FD_CLOEXEC == 0 && fd >= len(files) {
			files = append(files, make([]*os.File, fd+1-len(files))...)
		}
	}
	return files
}

// startConfined starts a child from a thread that has given up its rights. end kills the child's process group, and ends that thread.
func startConfined(path string, args []string, attr *os.ProcAttr) (child *os.Process, end func(), err error) {
	started, done := make(chan struct{}), make(chan struct{})
	var start func()
	start = func() {
		// The thread stays locked, so it ends with this goroutine. The main one cannot end, so that is held meanwhile.
		runtime.LockOSThread()
		if unix.Gettid() == os.Getpid() {
			go start()
			<-started
			runtime.UnlockOSThread()
			return
		}
		err = confineThread(attr.Sys.Credential != nil)
		if err == nil {
			child, err = os.StartProcess(path, args, attr)
		}
		close(started)
		<-done
	}
	go start()
	<-started
	if err != nil {
		close(done)
		return nil, nil, err
	}
	return child, func() {
		// The child has not been waited for, so the number of its group is still its own.
		_ = unix.Kill(-child.Pid, unix.SIGKILL)
		_, _ = child.Wait()
		close(done)
	}, nil
}

// ReadLine returns the next line of the probe's standard output.
func (p *Process) ReadLine() (string, error) {
	switch {
	case p.output.Scan():
		return p.output.Text(), nil
	case !time.Now().Before(p.deadline):
		return "", errTooLong
	}
	return "", fmt.Errorf("the probe ended early: %w", cmp.Or(p.output.Err(), io.EOF))
}

// WriteLine adds a line to its standard input.
func (p *Process) WriteLine(line string) error {
	_, err := io.WriteString(p.input, line+"\n")
	return err
}

// Stop stops the probe, and returns where its main thread is and that thread's stack.
func (p *Process) Stop() (pc, sp uint64, stack []byte, err error) {
	for p.reads && !p.isReading() && time.Now().Before(p.deadline) {
		time.Sleep(200 * time.Microsecond)
	}
	if err := unix.Kill(int(p.PID), unix.SIGSTOP); err != nil {
		return 0, 0, nil, err
	}
	// The kill at the time limit ends this wait too.
	if event, err := p.PID.Peek(unix.WSTOPPED | unix.WEXITED); err != nil || event.Code != proc.ChildStopped {
		return 0, 0, nil, errors.New("the probe ended early")
	}
	// A thread reports its stop a moment before it leaves its CPU.
	for strings.HasPrefix(p.PID.Status("State"), "T") && time.Now().Before(p.deadline) {
		if sp, pc, asleep := p.PID.Sleep(); asleep {
			const deepest = 1 << 20
			stack = make([]byte, min(max(p.PID.MappingEnd(sp), sp)-sp, deepest))
			return pc, sp, stack[:p.PID.ReadAt(stack, sp)], nil
		}
		time.Sleep(time.Millisecond)
	}
	return 0, 0, nil, errors.New("the probe's stack cannot be found")
}

// isReading is also true of a probe that has ended, since nothing is gained by waiting for that.
func (p *Process) isReading() bool {
	call, err := os.ReadFile(p.PID.Path("syscall"))
	return err != nil || strings.HasPrefix(string(call), strconv.Itoa(unix.SYS_READ)+" ") || strings.HasPrefix(p.PID.Status("State"), "Z")
}

// Resume undoes Stop.
func (p *Process) Resume() { _ = unix.Kill(int(p.PID), unix.SIGCONT) }
