package route

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/jsprof/jsprof/internal/inside/switches"
	"github.com/jsprof/jsprof/internal/outside/pipeline"
	"github.com/jsprof/jsprof/internal/sink"
	"github.com/jsprof/jsprof/internal/system/proc"
)

// Snapshot takes one sample of each thread of a running process, or of a browser's renderers. With async, markers say what they wait for.
func Snapshot(pid int, async bool) Route {
	return func(ctx context.Context, rec *sink.Recording) error {
		s, err := pipeline.OpenSnapshot()
		if err != nil {
			return err
		}
		defer s.Close()
		pipe := pipeline.New(s, rec, pipeline.Options{})
		pipe.Walker.Snapshot, pipe.Walker.Probes, pipe.Walker.Features.Async = true, true, async
		// Checking loads the binary's tables, so the stacks are read while they are fresh.
		if err := checkTarget(pipe.Walker, pid); err != nil {
			return err
		}
		members := []proc.PID{proc.PID(pid)}
		if runtimeOf(pid) == switches.Chromium && !members[0].IsRenderer() {
			members = slices.DeleteFunc(members[0].Family(), func(member proc.PID) bool { return !member.IsRenderer() })
		}
		if len(members) == 0 {
			return fmt.Errorf("process %d of Chromium runs no page, and has started none that does; 'jsprof ps' lists those", pid)
		}
		for _, member := range members {
			// A browser's renderers come and go.
			if err := s.Attach(int(member)); err != nil && (int(member) == pid || !errors.Is(err, unix.ESRCH)) {
				return explain(int(member), err)
			}
		}
		ctx, cancel := context.WithCancel(ctx)
		cancel()
		return pipe.Run(ctx, nil)
	}
}
