package switches

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/jsprof/jsprof/internal/inside/logdir"
	"github.com/jsprof/jsprof/internal/system/launch"
)

// The names of files in the spool start with these.
const (
	// V8Log is followed by the clock time of the isolate's start, in milliseconds.
	// V8 puts "isolate-ADDRESS-PID-" before the whole name.
	V8Log = "v8-"
	// V8Traces is text that V8 would otherwise print. It is of no use.
	V8Traces = "traces"
	// NodeProfile is followed by "PID-TIME.cpuprofile".
	NodeProfile = "node-"
	// BunLog is followed by "PID-THREAD-TIME".
	BunLog = "bun-"
	// ShellLog is followed by the number of the batch.
	ShellLog = "jsc-"
)

// Command is a command to which switches are being added.
type Command struct {
	launch.Command
	Spool  *logdir.Spool
	Period time.Duration
	// Helper is the script that drives JavaScriptCore's sampler, if one was added.
	Helper string
	// Executable is set if the command names one that Bun built.
	Executable BunExecutable
}

// NewCommand starts from a command line and jsprof's own environment.
func NewCommand(args []string, logs *logdir.Spool, period time.Duration) *Command {
	return &Command{Command: launch.Command{Args: args, Env: os.Environ()}, Spool: logs, Period: period}
}

func (c *Command) set(name string, value any) { c.Env = append(c.Env, fmt.Sprint(name, "=", value)) }

// prepend puts ours before the user's value of a variable, so that theirs has the last word.
func (c *Command) prepend(name, ours, separator string) {
	if theirs := os.Getenv(name); theirs != "" {
		ours += separator + theirs
	}
	c.set(name, ours)
}

// insert puts flags straight after the program.
func (c *Command) insert(flags ...string) { c.Args = slices.Concat(c.Args[:1], flags, c.Args[1:]) }

// words splits lists of flags, whichever runtime they are for.
func words(lists ...string) []string {
	return strings.FieldsFunc(strings.Join(lists, " "), func(r rune) bool { return r == ' ' || r == ',' || r == '=' })
}
