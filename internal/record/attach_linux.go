package record

import (
	"errors"

	"github.com/jsprof/jsprof/internal/engine/switches"
	"github.com/jsprof/jsprof/internal/engine/v8"
	"github.com/jsprof/jsprof/internal/proc"
	"github.com/jsprof/jsprof/internal/resolve"
)

// lacksEngine reports whether a process could be sampled, but not its JavaScript read.
func lacksEngine(err error) bool {
	_, unsupported := errors.AsType[*v8.UnsupportedError](err)
	return unsupported || errors.Is(err, resolve.ErrNoEngine)
}

func runtimeOf(pid int) switches.Runtime { return switches.ByName(proc.PID(pid).Executable()) }
