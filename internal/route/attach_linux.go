package route

import (
	"errors"

	"github.com/jsprof/jsprof/internal/inside/switches"
	"github.com/jsprof/jsprof/internal/outside/v8"
	"github.com/jsprof/jsprof/internal/outside/walk"
	"github.com/jsprof/jsprof/internal/system/proc"
)

// lacksEngine reports whether a process could be sampled, but not its JavaScript read.
func lacksEngine(err error) bool {
	_, unsupported := errors.AsType[*v8.UnsupportedError](err)
	return unsupported || errors.Is(err, walk.ErrNoEngine)
}

func runtimeOf(pid int) switches.Runtime { return switches.ByName(proc.PID(pid).Executable()) }
