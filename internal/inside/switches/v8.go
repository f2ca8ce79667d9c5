package switches

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/jsprof/jsprof/internal/system/launch"
)

var (
	//go:embed preload/jsprof-node.cjs
	nodePreload string
	//go:embed preload/node.sh
	nodeShim string
)

// v8Flags returns the flags that make V8 log its code and, if ticks is set, its own samples.
// The user's flags are those that V8 will get as well.
func (c *Command) v8Flags(ticks bool, users []string) ([]string, error) {
	flags := []string{"--log-code", "--log-deopt", "--logfile=" + c.Spool.Path(V8Log+"%t")}
	if ticks {
		flags = append(flags, "--prof", fmt.Sprint("--prof-sampling-interval=", c.v8Interval()))
	}
	traces := false
	for _, flag := range users {
		switch flag = strings.ReplaceAll(flag, "_", "-"); {
		case flag == "--prof", flag == "--logfile", flag == "--no-logfile-per-isolate", flag == "--log-code", flag == "--log-all":
			return nil, fmt.Errorf("the command's own %s needs V8's one log, as jsprof does; drop it, or run the command alone and give its log to jsprof report", flag)
		case strings.HasPrefix(flag, "--trace-deopt"), strings.HasPrefix(flag, "--trace-opt"), strings.HasPrefix(flag, "--trace-osr"),
			strings.HasPrefix(flag, "--trace-turbo"), strings.HasPrefix(flag, "--print-"), strings.HasPrefix(flag, "--redirect-code-traces"):
			traces = true
		}
	}
	if !traces {
		// In some versions --log-deopt also prints each deoptimization on standard output.
		// V8 opens the place for that anew each time, and aborts if it cannot. On Unix that takes
		// a regular file. On Windows a file would do only while no other process has it open.
		place := c.Spool.Path(V8Traces)
		if runtime.GOOS == "windows" {
			place = os.DevNull
		}
		flags = append(flags, "--redirect-code-traces", "--redirect-code-traces-to="+place)
	}
	return flags, nil
}

// v8Interval returns the microseconds that V8 is to sleep between ticks. On Windows
// it drops what is below a millisecond, and with no sleep it would hardly let the program run.
func (c *Command) v8Interval() int64 {
	if runtime.GOOS == "windows" {
		return max(c.Period, time.Millisecond).Microseconds()
	}
	return c.Period.Microseconds()
}

// nodeOptions returns the flags that Node.js itself will take from a command line:
// at most those up to the first file.
func nodeOptions(args []string) []string {
	end := slices.IndexFunc(args, func(arg string) bool {
		info, err := os.Stat(arg)
		return arg == "--" || err == nil && info.Mode().IsRegular()
	})
	if end < 0 {
		end = len(args)
	}
	var names []string
	for _, arg := range args[:end] {
		name, _, _ := strings.Cut(arg, "=")
		names = append(names, name)
	}
	return names
}

// Node makes V8 write its ticks in every Node.js process of the tree. The command
// itself gets flags if it is Node.js; a preload and a script on PATH pass them on.
func (c *Command) Node(command Runtime) error {
	direct := command == Node
	users := words(os.Getenv("NODE_OPTIONS"))
	if direct {
		users = append(users, nodeOptions(c.Args[1:])...)
	}
	flags, err := c.v8Flags(true, users)
	if err != nil {
		return err
	}
	if direct {
		c.insert(flags...)
	}
	logs := c.Spool.Path(NodeProfile)
	// With permissions on, Node.js could not read the preload. Deno would load it, slowly and for nothing.
	if command != Deno && !slices.Contains(users, "--permission") && !slices.Contains(users, "--experimental-permission") {
		preload, err := c.Spool.Install("jsprof-node.cjs", nodePreload)
		if err != nil {
			return err
		}
		settings, _ := json.Marshal(map[string]any{"flags": flags, "logs": logs, "interval": c.v8Interval()})
		c.set("JSPROF_NODE", string(settings))
		c.prepend("NODE_OPTIONS", `--require "`+filepath.ToSlash(preload)+`"`, " ")
	}
	if _, missing := launch.Find("node"); missing == nil && runtime.GOOS != "windows" {
		shim, err := c.Spool.Install("node", nodeShim)
		if err != nil {
			return err
		}
		c.set("JSPROF_NODE_FLAGS", strings.Join(flags, " "))
		c.set("JSPROF_NODE_LOGS", logs)
		c.prepend("PATH", filepath.Dir(shim), ":")
	}
	return nil
}

// exactFlag has V8 keep the positions of all code, and the reasons for its deoptimizations.
const exactFlag = "--detailed-line-info"

// ExactDeno spares a Deno that is read from outside all estimates and twins.
func (c *Command) ExactDeno() { c.prepend("DENO_V8_FLAGS", exactFlag, ",") }

// Deno makes V8 write its log in every Deno process of the tree.
func (c *Command) Deno(ticks bool) error {
	users := words(os.Getenv("DENO_V8_FLAGS"))
	for _, arg := range c.Args {
		if list, ok := strings.CutPrefix(arg, "--v8-flags="); ok {
			users = append(users, words(list)...)
		}
	}
	flags, err := c.v8Flags(ticks, users)
	if err == nil {
		c.prepend("DENO_V8_FLAGS", strings.Join(flags, ","), ",")
	}
	return err
}
