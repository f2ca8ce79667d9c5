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

	"github.com/jsprof/jsprof/internal/system/priority"
	"github.com/jsprof/jsprof/internal/system/proc"
)

// Process is a probe that runs.
type Process struct {
	// PID is the process that Stop last showed, and shown its handle. At first it is leader, the one that was started.
	PID    proc.PID
	shown  *os.Process
	leader proc.PID

	probe     Probe
	sandboxed bool
	deadline  time.Time
	input     *os.File
	output    *bufio.Scanner
}

var errTooLong = errors.New("the probe ran out of time")

// Model is the program of a process, and the rights that the process had when this was made.
type Model struct {
	program *os.File
	name    string
	user    *syscall.Credential
	// sandbox is set if the rights are those of an ancestor that runs the same file, and says how the process is more confined.
	sandbox error
}

// ModelOf fails with [ErrConfined] if a probe would have more rights or reach than a process, and than the [proc.PID.Origin] of that.
func ModelOf(pid proc.PID) (*Model, error) {
	// The process may run exec at any time. If it gains rights by that, they must not be given to the program from before.
	program, err := os.OpenFile(pid.Path("exe"), unix.O_PATH, 0)
	if err != nil {
		return nil, err
	}
	m := &Model{program: program, name: filepath.Base(pid.Executable())}
	runsIt := func(pid proc.PID) bool {
		return sameFile(pid.Path("exe"), "/proc/self/fd/"+strconv.Itoa(int(program.Fd())))
	}
	m.user, err = userLike(pid)
	if err != nil {
		origin := pid.Origin()
		if user, failure := userLike(origin); failure == nil && runsIt(origin) {
			m.user, m.sandbox, err = user, err, nil
		}
	}
	if !runsIt(pid) {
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
	if m.sandbox != nil {
		if p.Args = p.SandboxArgs; p.Args == nil {
			return m.sandbox
		}
	}
	removeAbandoned()
	folder, err := os.MkdirTemp("", folderPrefix)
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
	child, end, err := startConfined("/proc/self/fd/3", append([]string{m.name}, p.Args...), p.Listens, &os.ProcAttr{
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
	running := &Process{
		PID: proc.PID(child.Pid), leader: proc.PID(child.Pid), probe: p, sandboxed: m.sandbox != nil,
		deadline: time.Now().Add(limit), input: input, output: bufio.NewScanner(output),
	}
	if running.shown, err = os.FindProcess(child.Pid); err != nil {
		return err
	}
	defer func() { _ = running.shown.Release() }()
	timer := time.AfterFunc(limit, func() { _ = child.Kill() })
	defer timer.Stop()
	if err := errors.Join(input.SetDeadline(running.deadline), output.SetDeadline(running.deadline)); err != nil {
		return err
	}
	return look(running)
}

const folderPrefix = "jsprof-probe-"

// removeAbandoned removes the folders that a killed jsprof has left, since they may hold the text of scripts.
func removeAbandoned() {
	// No probe lives nearly as long.
	const abandoned = 10 * time.Minute
	entries, _ := os.ReadDir(os.TempDir())
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), folderPrefix) {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > abandoned {
			_ = os.RemoveAll(filepath.Join(os.TempDir(), entry.Name())) // it may be another user's
		}
	}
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
func startConfined(path string, args []string, listens bool, attr *os.ProcAttr) (child *os.Process, end func(), err error) {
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
		priority.Keep()
		err = confineThread(attr.Sys.Credential != nil, listens)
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
