//go:build unix

package launch

import (
	"errors"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jsprof/jsprof/internal/system/priority"
)

const shell = "/bin/sh"

// passedOn are the signals that the program gets in jsprof's place.
var passedOn = []os.Signal{unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGQUIT, unix.SIGUSR2}

type system struct {
	signals chan os.Signal
	relayed chan struct{}
	status  atomic.Pointer[unix.WaitStatus]
}

func (p *Process) start(path string, c Command) (err error) {
	p.signals, p.relayed = make(chan os.Signal, 16), make(chan struct{})
	// Go remembers only whether INT and HUP were ignored, but a shell that starts
	// a background job ignores QUIT along with INT.
	if signal.Ignored(unix.SIGINT) {
		signal.Ignore(unix.SIGQUIT)
	}
	// Catching an ignored signal before the fork would reset it for the program.
	for _, s := range passedOn {
		if !signal.Ignored(s) {
			signal.Notify(p.signals, s)
		}
	}
	if p.PID, err = forkExec(path, c); err != nil {
		signal.Stop(p.signals)
		return err
	}
	signal.Notify(p.signals, passedOn...)
	go func() {
		p.awaitExit()
		close(p.done)
	}()
	go p.relay(c.BeforeSignal)
	return nil
}

// forkExec leaves the program in jsprof's process group, where the shell's job
// control and the rest of a pipeline expect it, with all descriptors that jsprof inherited.
func forkExec(path string, c Command) (int, error) {
	for _, file := range c.Pass {
		if _, err := unix.FcntlInt(file.Fd(), unix.F_SETFD, 0); err != nil {
			return 0, err
		}
		defer unix.CloseOnExec(int(file.Fd()))
	}
	attr := &syscall.ProcAttr{Env: c.Env, Files: []uintptr{0, 1, 2}, Sys: &syscall.SysProcAttr{Setpgid: c.BeforeSignal != nil}}
	pid, err := syscall.ForkExec(path, c.Args, attr)
	if errors.Is(err, unix.ENOEXEC) && isText(path) {
		return syscall.ForkExec(shell, append([]string{"sh", path}, c.Args[1:]...), attr)
	}
	return pid, err
}

// isText tells a script that lacks a #! line from a binary for another machine.
func isText(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	head := make([]byte, 80)
	n, _ := file.Read(head)
	return len(unix.ByteSliceToString(head[:n])) == n
}

// relay passes on each signal that did not reach the program by itself.
func (p *Process) relay(before func()) {
	defer close(p.relayed)
	priority.Keep()
	witness := startWitness()
	defer witness.stop()
	for {
		select {
		case <-p.done:
			return
		case received := <-p.signals:
			s := received.(unix.Signal)
			if before != nil {
				before()
			}
			group, _ := unix.Getpgid(p.PID)
			if reached := witness.saw(s) && group == unix.Getpgrp(); !reached {
				_ = unix.Kill(p.PID, s) // it may have just exited
			}
		}
	}
}

// Reaped takes the program's status from a tracer whose own wait consumed it.
func (p *Process) Reaped(status unix.WaitStatus) { p.status.Store(&status) }

func (p *Process) collect() {
	for p.status.Load() == nil {
		var status unix.WaitStatus
		_, err := unix.Wait4(p.PID, &status, 0, nil)
		if err == nil && !status.Stopped() {
			p.Reaped(status)
		} else if err != nil && !errors.Is(err, unix.EINTR) {
			return
		}
	}
}

func (p *Process) reap() int {
	<-p.relayed
	p.collect()
	signal.Stop(p.signals)
	switch status := p.status.Load(); {
	case status == nil:
		return 1
	case status.Signaled():
		return 128 + int(status.Signal())
	default:
		return status.ExitStatus()
	}
}

// MirrorInterrupt ends jsprof by SIGINT if Ctrl-C ended the program, since a shell
// leaves a loop or a script only then. Call it last, with no signal still being caught.
func (p *Process) MirrorInterrupt() {
	p.Wait()
	if status := p.status.Load(); status != nil && status.Signal() == unix.SIGINT && InForeground() {
		_ = unix.Kill(os.Getpid(), unix.SIGINT)
		time.Sleep(100 * time.Millisecond) // another thread may be the one to take it
	}
}

// InForeground reports whether jsprof is the job that its terminal's keys act on.
func InForeground() bool {
	tty, err := unix.Open("/dev/tty", unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer unix.Close(tty)
	group, err := unix.IoctlGetInt(tty, unix.TIOCGPGRP)
	return err == nil && group == unix.Getpgrp()
}
