package switches

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Sandboxed reports whether Chromium will run its pages in a sandbox, where V8 can create no log.
func Sandboxed(args []string) bool {
	return !slices.Contains(args, "--no-sandbox") && !slices.Contains(args, "-no-sandbox")
}

// ChromiumLog makes V8 write its log in each process of a Chromium that has no sandbox.
func (c *Command) ChromiumLog() error {
	rest, theirs := cutJSFlags(c.Args)
	flags, err := c.v8Flags(true, words(theirs))
	if err == nil {
		c.Args = withJSFlags(rest, strings.Join(flags, " "), theirs)
	}
	return err
}

// WithExactPositions returns a command for Chromium in which V8 keeps the positions of all code.
func WithExactPositions(args []string) []string {
	rest, theirs := cutJSFlags(args)
	return withJSFlags(rest, exactFlag, theirs)
}

const jsFlags = "--js-flags="

// cutJSFlags takes V8's flags out of a command. Of two lists Chromium takes only the last.
func cutJSFlags(args []string) (rest []string, flags string) {
	for _, arg := range args {
		if list, ok := strings.CutPrefix(arg, jsFlags); ok {
			flags = list
		} else {
			rest = append(rest, arg)
		}
	}
	return rest, flags
}

func withJSFlags(args []string, ours, theirs string) []string {
	return slices.Insert(args, 1, strings.TrimSpace(jsFlags+ours+" "+theirs))
}

// ChromiumTrace makes Chromium trace V8's profiler from its start, until it quits or,
// if that is not 0, for duration. It needs no port, and returns the file to come.
func (c *Command) ChromiumTrace(duration time.Duration) (string, error) {
	if slices.ContainsFunc(c.Args, func(arg string) bool { return strings.HasPrefix(arg, "--trace-startup") }) {
		return "", errors.New("the command's own --trace-startup needs Chromium's one trace, as jsprof does; drop it, or give its file to jsprof report")
	}
	folder, err := c.folder("chromium")
	path := filepath.Join(folder, "trace.json")
	c.insert("--trace-startup=-*,disabled-by-default-v8.cpu_profiler", "--trace-startup-format=json", "--trace-startup-file="+path,
		fmt.Sprint("--trace-startup-duration=", math.Ceil(duration.Seconds())))
	return path, err
}

// Firefox starts Gecko's profiler. It returns the folder in which the profile will
// appear, when Firefox quits or gets SIGUSR2.
func (c *Command) Firefox() (string, error) {
	folder, err := c.folder("firefox")
	c.set("MOZ_PROFILER_STARTUP", 1)
	c.set("MOZ_PROFILER_STARTUP_INTERVAL", max(c.Period.Seconds()*1000, 0.1))
	for name, value := range map[string]string{"FEATURES": "js,cpu,jssources", "FILTERS": "GeckoMain,DOM Worker"} {
		if name = "MOZ_PROFILER_STARTUP_" + name; os.Getenv(name) == "" {
			c.set(name, value)
		}
	}
	c.set("MOZ_PROFILER_SHUTDOWN", filepath.Join(folder, "shutdown.json"))
	c.set("MOZ_UPLOAD_DIR", folder)
	return folder, err
}

func (c *Command) folder(name string) (string, error) {
	path := c.Spool.Path(name)
	return path, os.Mkdir(path, 0o700)
}
