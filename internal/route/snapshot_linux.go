package route

import (
	"context"
	"fmt"
	"time"

	"github.com/jsprof/jsprof/internal/outside/sampler/ptrace"
	"github.com/jsprof/jsprof/internal/sink"
)

// Snapshot takes one sample of each thread of a running Node.js process.
func Snapshot(pid int) Route {
	return func(ctx context.Context, rec *sink.Recording) error {
		opts := Options{Rate: int(time.Second / time.Millisecond)}
		s, err := ptrace.New(opts.period(), ptrace.Mode{Running: true, Waiting: true, Once: true})
		if err != nil {
			return fmt.Errorf("%w\n%w", err, ErrNoSampler)
		}
		defer s.Close()
		pipe := newPipeline(chosen{Sampler: s, poller: s}, rec, opts)
		pipe.resolver.Snapshot = true
		// Checking loads the binary's tables, so the stacks are read while they are fresh.
		if err := checkTarget(pipe.resolver, pid); err != nil {
			return err
		}
		if err := s.Attach(pid); err != nil {
			return explain(pid, err)
		}
		ctx, cancel := context.WithCancel(ctx)
		cancel()
		return pipe.run(ctx, nil)
	}
}
