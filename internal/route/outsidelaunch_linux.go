package route

import (
	"context"
	"errors"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/jsprof/jsprof/internal/outside/pipeline"
	"github.com/jsprof/jsprof/internal/outside/sampler/perf"
	"github.com/jsprof/jsprof/internal/sink"
	"github.com/jsprof/jsprof/internal/system/launch"
)

// OutsideLaunch starts a command and samples it, and all that it starts, from outside.
func OutsideLaunch(command launch.Command, opts Options) Route {
	return func(ctx context.Context, rec *sink.Recording) error {
		s, process, err := launchSampled(command, opts)
		if err != nil {
			return err
		}
		defer s.Close()
		// Memory that is never touched is free, and puts off the collections that would compete with a starting program.
		const heapFloor = 12 << 20
		defer runtime.KeepAlive(make([]byte, heapFloor))
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		go func() {
			select {
			case <-process.Done():
				cancel()
			case <-ctx.Done():
			}
		}()
		return opts.pipeline(s, rec, 0).Run(ctx, nil)
	}
}

func launchSampled(command launch.Command, opts Options) (pipeline.Source, *launch.Process, error) {
	// The command inherits its events from the thread that forks it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	request := opts.request()
	request.Stops, request.Prepare = true, (*perf.Sampler).FollowNextChild
	s, err := open(request)
	if err != nil {
		return s, nil, err
	}
	process, err := opts.Start(command)
	if err == nil {
		if failure := s.Poll(process.PID); !errors.Is(failure, unix.ESRCH) {
			err = explain(process.PID, failure)
		}
	}
	if err != nil {
		s.Close()
	}
	return s, process, err
}
