package route

import (
	"context"

	"github.com/jsprof/jsprof/internal/outside/pipeline"
	"github.com/jsprof/jsprof/internal/sink"
)

// Snapshot takes one sample of each thread of a running Node.js process. With async, markers say what they wait for.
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
		if err := s.Attach(pid); err != nil {
			return explain(pid, err)
		}
		ctx, cancel := context.WithCancel(ctx)
		cancel()
		return pipe.Run(ctx, nil)
	}
}
