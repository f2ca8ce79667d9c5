package route

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/outside/target/live"
	"github.com/jsprof/jsprof/internal/outside/walk"
	"github.com/jsprof/jsprof/internal/system/proc"
)

// checkAhead returns why an engine cannot read a program that is not running yet. It calibrates one that is not known.
func checkAhead(path string, e engine.Engine) error {
	// A probe is modelled on a process.
	return withHeld(path, 0, func(pid int) error {
		if library := engineFile(path); library != path {
			if err := runUntilMapped(pid, library); err != nil {
				return err
			}
		}
		_, err := walk.New(walk.Options{System: live.System{}, Engines: []engine.Engine{e}, Probes: true}).Check(pid)
		return err
	})
}

// withHeld starts a program, which stops before its first instruction and is killed when look returns.
func withHeld(path string, namespaces uintptr, look func(pid int) error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	attr := &syscall.SysProcAttr{Ptrace: true, Pdeathsig: syscall.SIGKILL, Cloneflags: namespaces}
	held, err := os.StartProcess(path, []string{path}, &os.ProcAttr{Env: []string{}, Sys: attr})
	if err != nil {
		return fmt.Errorf("it cannot be started for a check: %w", err)
	}
	defer func() {
		_ = held.Kill()
		_, _ = held.Wait()
	}()
	if _, err := syscall.Wait4(held.Pid, nil, 0, nil); err != nil {
		return err
	}
	return look(held.Pid)
}

// runUntilMapped lets the loader of a held process run until it has mapped a library. No code of the program has run by then.
func runUntilMapped(pid int, library string) error {
	const mostCalls = 2000
	library, _ = filepath.EvalSymlinks(library)
	for range mostCalls {
		var status syscall.WaitStatus
		if err := syscall.PtraceSyscall(pid, 0); err != nil {
			return err
		}
		if _, err := syscall.Wait4(pid, &status, 0, nil); err != nil || !status.Stopped() {
			break
		}
		mappings, _ := os.ReadFile(proc.PID(pid).Path("maps"))
		for line := range strings.Lines(string(mappings)) {
			// Its data comes last.
			if strings.Contains(line, " rw-p ") && strings.HasSuffix(line, library+"\n") {
				return nil
			}
		}
	}
	return fmt.Errorf("it did not load %s", library)
}
