package route

import (
	"errors"
	"fmt"
	"path/filepath"
	"syscall"

	"github.com/jsprof/jsprof/internal/outside/v8"
	"github.com/jsprof/jsprof/internal/outside/v8/calibrate"
	"github.com/jsprof/jsprof/internal/system/launch"
)

// checkChromium returns why the pages of a browser cannot be read from outside. One that is not known is calibrated now, once.
func checkChromium(program string, sandboxed bool) error {
	path := browserBehind(program)
	if path == "" {
		return errors.New("its program was not found behind its launcher")
	}
	if err := checkReadable(path); err != nil {
		return err
	}
	// Without user namespaces the sandbox is made by a set-user-id program, which ends the sampling of all that it starts.
	if sandboxed {
		if err := withHeld(path, syscall.CLONE_NEWUSER, func(int) error { return nil }); err != nil {
			return fmt.Errorf("its sandbox cannot have a user namespace here (%w)", err)
		}
	}
	return checkAhead(path, v8.Engine{})
}

// browserBehind looks where distributions and Google put what their shell script runs.
func browserBehind(program string) string {
	found, _ := launch.Find(program)
	launcher, err := filepath.EvalSymlinks(found)
	if err != nil {
		return ""
	}
	folder, name := filepath.Split(launcher)
	for _, path := range []string{launcher, folder + "chrome", folder + "../lib/" + name + "/" + name} {
		if file := mapProgram(path); file != nil && calibrate.RuntimeOf(file, func() string { return path }) == calibrate.Chromium {
			return path
		}
	}
	return ""
}
