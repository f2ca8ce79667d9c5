package route

import (
	"fmt"
	"os"
	"runtime"
	"syscall"

	"github.com/jsprof/jsprof/internal/inside/switches"
	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/outside/jsc"
	"github.com/jsprof/jsprof/internal/outside/target/live"
	"github.com/jsprof/jsprof/internal/outside/walk"
	"github.com/jsprof/jsprof/internal/system/launch"
)

// checkBun returns why a Bun cannot be read from outside in full. One that is not known is calibrated now, once.
func checkBun(program string) error {
	path, _ := launch.Find(program)
	if file := mapProgram(path); file == nil || jsc.KnowsInFull(file) {
		return nil // a version manager's script, or starting it will say what is wrong
	}
	// A probe is modelled on a process. This one stops before its first instruction.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	model, err := os.StartProcess(path, []string{path}, &os.ProcAttr{Env: []string{}, Sys: &syscall.SysProcAttr{Ptrace: true, Pdeathsig: syscall.SIGKILL}})
	if err != nil {
		return fmt.Errorf("this build is not known, and cannot be calibrated: %w", err)
	}
	defer func() {
		_ = model.Kill()
		_, _ = model.Wait()
	}()
	if _, err := syscall.Wait4(model.Pid, nil, 0, nil); err != nil {
		return err
	}
	_, err = walk.New(walk.Options{System: live.System{}, Engines: []engine.Engine{jsc.Engine{InFull: true}}, Probes: true}).Check(model.Pid)
	return err
}

// mayOnlyStartKnownBun reports whether there is a Bun that a command is likely to start, and all such can be read in full.
func mayOnlyStartKnownBun(args []string) (found bool) {
	for _, program := range []string{switches.EarlyBunExecutable(args), "bun", "node_modules/.bin/bun"} {
		if path, err := launch.Find(program); program != "" && err == nil {
			if file := mapProgram(path); file == nil || !jsc.KnowsInFull(file) {
				return false
			}
			found = true
		}
	}
	return found
}
