package route

import (
	"errors"
	"strings"

	"github.com/jsprof/jsprof/internal/inside/switches"
	"github.com/jsprof/jsprof/internal/outside/jsc"
	"github.com/jsprof/jsprof/internal/outside/pipeline"
	"github.com/jsprof/jsprof/internal/outside/v8"
	"github.com/jsprof/jsprof/internal/outside/walk"
	"github.com/jsprof/jsprof/internal/system/proc"
)

// lacksEngine reports whether a process could be sampled, but not its JavaScript read.
func lacksEngine(err error) bool {
	_, unsupported := errors.AsType[*v8.UnsupportedError](err)
	_, unknown := errors.AsType[*jsc.UnsupportedError](err)
	return unsupported || unknown || errors.Is(err, walk.ErrNoEngine)
}

// calibrateAhead finds a layout that is not known yet, so that the time for that is not taken from the recording's.
func calibrateAhead(pid int) {
	if runtime := runtimeOf(pid); runtime == switches.Other && !strings.HasPrefix(proc.PID(pid).Name(), "workerd") || runtime == switches.Node && checkNode(proc.PID(pid).Path("exe")) == nil {
		return
	}
	walker := pipeline.NewWalker()
	walker.Probes = true
	_, _ = walker.Check(pid) // attaching says what is wrong
}

func runtimeOf(pid int) switches.Runtime {
	if runtime := switches.ByName(proc.PID(pid).Executable()); runtime != switches.Other {
		return runtime
	}
	return switches.Recognise(proc.PID(pid).Path("exe"))
}
