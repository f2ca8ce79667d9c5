// Package launch starts a command so that it behaves as if the user had run it:
// its descriptors, terminal, signals and exit status are its own, and it outlives jsprof.
package launch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"sync"
)

// Command is a program to start.
type Command struct {
	// Args holds the program, which is looked up in PATH, and its arguments.
	Args []string
	// Env is the whole environment; nil means jsprof's own. Of two values for a name the last counts.
	Env []string
	// Pass are files that the program inherits under the numbers that they have
	// in jsprof, so that they displace none of the user's. Windows has no such thing.
	Pass []*os.File
	// BeforeSignal, if set, is called before the program gets a signal that would end it.
	// The program then has a process group of its own, and so cannot read the terminal.
	// Windows ignores it.
	BeforeSignal func()
}

// Process is a command that has started.
type Process struct {
	PID int

	done chan struct{}
	wait func() int
	system
}

// Error says that a command could not be run.
type Error struct {
	Program string
	// Status is what a shell would exit with: 127 if there is no such program, else 126.
	Status int
	Cause  error
}

func (e *Error) Error() string { return fmt.Sprintf("cannot run %s: %v", e.Program, e.Cause) }
func (e *Error) Unwrap() error { return e.Cause }

func cannotRun(program string, cause error) error {
	for errors.Unwrap(cause) != nil {
		cause = errors.Unwrap(cause)
	}
	status := 126
	if errors.Is(cause, exec.ErrNotFound) || errors.Is(cause, fs.ErrNotExist) {
		status = 127
	}
	return &Error{program, status, cause}
}

// Find returns the file that [Start] would run for a program's name, or an [*Error].
func Find(program string) (string, error) {
	path, err := exec.LookPath(program)
	if err != nil && !errors.Is(err, exec.ErrDot) {
		return "", cannotRun(program, err)
	}
	return path, nil
}

// Start runs a command. It forks on the calling OS thread, so the command inherits
// that thread's perf events. Until Wait returns, a signal that asks jsprof to end
// is the program's to answer.
func Start(c Command) (*Process, error) {
	if len(c.Args) == 0 {
		return nil, errors.New("no command to run")
	}
	path, err := Find(c.Args[0])
	if err != nil {
		return nil, err
	}
	c.Env = (&exec.Cmd{Env: c.Env}).Environ()
	p := &Process{done: make(chan struct{})}
	if err := p.start(path, c); err != nil {
		return nil, cannotRun(c.Args[0], err)
	}
	p.wait = sync.OnceValue(func() int {
		<-p.done
		return p.reap()
	})
	return p, nil
}

// Done is closed when the program has exited. On Linux its id stays taken until Wait.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait returns the program's exit status as a shell reports it: 128 and the
// signal's number if it was killed. It may be called more than once.
func (p *Process) Wait() int { return p.wait() }
