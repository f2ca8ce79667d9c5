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
func (c *Command) ChromiumLog(ticks bool) error {
	// Of two --js-flags Chromium takes only the last.
	const name = "--js-flags="
	var theirs string
	c.Args = slices.DeleteFunc(slices.Clone(c.Args), func(arg string) bool {
		list, ok := strings.CutPrefix(arg, name)
		if ok {
			theirs = list
		}
		return ok
	})
	flags, err := c.v8Flags(ticks, words(theirs))
	if err == nil {
		c.insert(strings.TrimSpace(name + strings.Join(flags, " ") + " " + theirs))
	}
	return err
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
