package launch

import (
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/windows"
)

type system struct {
	command *exec.Cmd
	signals chan os.Signal
}

func (p *Process) start(path string, c Command) error {
	if len(c.Pass) > 0 {
		return errors.ErrUnsupported
	}
	p.command = &exec.Cmd{Path: path, Args: c.Args, Env: c.Env, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
	if kind := strings.ToLower(filepath.Ext(path)); kind == ".cmd" || kind == ".bat" {
		system, err := windows.GetSystemDirectory()
		if err != nil {
			return err
		}
		p.command.Path = filepath.Join(system, "cmd.exe")
		p.command.SysProcAttr = &syscall.SysProcAttr{CmdLine: "cmd.exe /d /s /c " + batchLine(filepath.Clean(path), c.Args[1:])}
	}
	// The console sends Ctrl-C to the program as well; jsprof only has to survive it.
	p.signals = make(chan os.Signal, 1)
	signal.Notify(p.signals, os.Interrupt)
	if err := p.command.Start(); err != nil {
		signal.Stop(p.signals)
		return err
	}
	p.PID = p.command.Process.Pid
	go func() {
		_ = p.command.Wait() // the status is in ProcessState
		close(p.done)
	}()
	return nil
}

func (p *Process) reap() int {
	signal.Stop(p.signals)
	return p.command.ProcessState.ExitCode()
}

// MirrorInterrupt does nothing here: the exit status says that Ctrl-C ended the program.
func (p *Process) MirrorInterrupt() {}

// InForeground reports whether jsprof is the job that its terminal's keys act on.
func InForeground() bool { return true }
