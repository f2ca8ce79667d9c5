package route

import (
	"fmt"

	"github.com/jsprof/jsprof/internal/inside/switches"
)

// Attach returns the route to a running process. It sends no signal: the one that
// opens an inspector in Node.js kills Bun.
func Attach(pid int, opts Options) (Route, error) {
	if canSampleOutside && opts.Sampler != "engine" {
		calibrateAhead(pid)
		return OutsideAttach(pid, opts), nil
	}
	why := "--pid needs Linux on x86-64"
	if canSampleOutside {
		why = "an engine's own sampler cannot be started from outside"
	}
	return nil, fmt.Errorf("%s\nRestart it under 'jsprof record --' or, if it is Node.js or Deno, %s", why, openInspector(pid))
}

func openInspector(pid int) string {
	return fmt.Sprintf("run 'kill -USR1 %d' and 'jsprof record --inspect 9229' (that port stays open to all local users)", pid)
}

// unreadable is the error for a runtime whose JavaScript cannot be read from outside.
type unreadable struct {
	pid     int
	runtime switches.Runtime
	cause   error
}

func (u *unreadable) Unwrap() error { return u.cause }

func (u *unreadable) Error() string {
	problem, other := "whose JavaScript cannot be read from outside", ""
	switch u.runtime {
	case switches.Node, switches.Deno:
		problem, other = fmt.Sprint("but ", u.cause), ", or "+openInspector(u.pid)
	case switches.Bun:
		problem, other = fmt.Sprint("but ", u.cause), ", or with --inspect for 'jsprof record --inspect URL'"
	case switches.Shell:
		problem = fmt.Sprint("but ", u.cause)
	case switches.Chromium:
		problem, other = fmt.Sprint("but ", u.cause), ", or with --remote-debugging-port for 'jsprof record --inspect PORT'"
	}
	return fmt.Sprintf("process %d is %s, %s\nRestart it under 'jsprof record --'%s; 'jsprof record --pid %[1]d --sampler perf' gives native frames now",
		u.pid, u.runtime, problem, other)
}
