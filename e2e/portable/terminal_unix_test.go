//go:build unix

package portable

import (
	"os/exec"
	"syscall"
)

// inTerminal starts a command as a terminal's job, and returns what presses Ctrl-C and waits for the job.
func (p project) inTerminal(command *exec.Cmd) (interrupt func()) {
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	p.start(command)
	return func() { _, _ = syscall.Kill(-command.Process.Pid, syscall.SIGINT), command.Wait() }
}
