package survey

import (
	"errors"

	"github.com/jsprof/jsprof/internal/inside/switches"
	"github.com/jsprof/jsprof/internal/outside/jsc"
	"github.com/jsprof/jsprof/internal/outside/target"
	"github.com/jsprof/jsprof/internal/outside/walk"
	"github.com/jsprof/jsprof/profile"
)

// checkJSC completes the result of [walk.Walker.Check]. It returns Other and the same error unless the process has JavaScriptCore.
func checkJSC(walker *walk.Walker, pid int, version string, err error) (switches.Runtime, error) {
	unsupported, isUnsupported := errors.AsType[*jsc.UnsupportedError](err)
	isRead := err == nil && walker.EngineIn(pid) == profile.JavaScriptCore
	// A survey runs no program, but attaching would calibrate this one.
	mayBeRead := isUnsupported && errors.Is(err, target.ErrNoProbes)
	if mayBeRead {
		err = nil
	}
	switch {
	case isRead && version != "", isUnsupported && unsupported.IsBun:
		return switches.Bun, err
	case isRead, mayBeRead:
		return switches.Shell, err
	}
	return switches.Other, err
}
