package route

import (
	"context"
	"errors"
	"runtime"
	"runtime/debug"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jsprof/jsprof/internal/outside/pipeline"
	"github.com/jsprof/jsprof/internal/outside/sampler/perf"
	"github.com/jsprof/jsprof/internal/sink"
	"github.com/jsprof/jsprof/internal/system/launch"
	"github.com/jsprof/jsprof/internal/system/proc"
)

// OutsideLaunch starts a command and samples it, and all that it starts, from outside.
func OutsideLaunch(command launch.Command, opts Options) Route {
	return func(ctx context.Context, rec *sink.Recording) error {
		begin := sampleThenLaunch
		// What may be refused must not have started.
		if opts.Sampler != "ptrace" && !opts.Features.NeedsStops() && (!opts.Features.Alloc || perf.CanTrap() == nil) && bootsAlone(command.Args[0]) && hasPerf() {
			begin = launchThenSample
		}
		request := opts.request()
		request.Stops = true
		s, process, err := begin(command, request, opts)
		if err != nil {
			return err
		}
		defer s.Close()
		putOffCollection()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		go func() {
			select {
			case <-process.Done():
				cancel()
			case <-ctx.Done():
			}
		}()
		return run(ctx, opts.pipeline(s, rec, 0), s, func() {})
	}
}

func hasPerf() bool { return perf.Allowed() == nil }

// putOffCollection lets jsprof's heap reach 32 MB before Go first collects it, since that would compete with a starting program.
func putOffCollection() {
	const percentOfFourMegabytes = 800
	usual := debug.SetGCPercent(percentOfFourMegabytes)
	runtime.AddCleanup(new([32]byte), func(percent int) { debug.SetGCPercent(percent) }, usual)
}

// sampleThenLaunch has the command inherit its events from the thread that forks it, so that nothing of it is missed.
func sampleThenLaunch(command launch.Command, request pipeline.Request, opts Options) (pipeline.Source, *launch.Process, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	request.Prepare = (*perf.Sampler).FollowNextChild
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

// launchThenSample attaches while Node.js boots. The first perf event on a machine takes the kernel 10 ms or more.
func launchThenSample(command launch.Command, request pipeline.Request, opts Options) (pipeline.Source, *launch.Process, error) {
	began := time.Now()
	process, err := opts.Start(command)
	if err != nil {
		return pipeline.Source{}, nil, err
	}
	pid := proc.PID(process.PID)
	request.Prepare = func(s *perf.Sampler) error {
		err := s.Probe(process.PID)
		if err == nil {
			s.WakeAtExit(process.PID)
		}
		return err
	}
	s, err := open(request)
	if err != nil {
		return s, process, err
	}
	missed := pid.CPUTime()
	if err := s.Attach(process.PID); err != nil && !errors.Is(err, unix.ESRCH) {
		s.Close()
		return s, process, explain(process.PID, err)
	}
	// Node.js starts no process this early, and looking for them takes milliseconds.
	const boot = 15 * time.Millisecond
	if time.Since(began) > boot {
		for _, child := range pid.Family()[1:] {
			missed += child.CPUTime()
			_ = s.Attach(int(child)) // it may have ended, or run as another user
		}
	}
	s.Missed = missed
	return s, process, nil
}
