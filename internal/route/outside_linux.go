package route

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/jsprof/jsprof/internal/inside/switches"
	"github.com/jsprof/jsprof/internal/outside/sampler/perf"
	"github.com/jsprof/jsprof/internal/outside/walk"
	"github.com/jsprof/jsprof/internal/sink"
	"github.com/jsprof/jsprof/internal/system/launch"
	"github.com/jsprof/jsprof/internal/system/proc"
)

// OutsideLaunch starts a command and samples it, and all that it starts, from outside.
func OutsideLaunch(command launch.Command, opts Options) Route {
	return func(ctx context.Context, rec *sink.Recording) error {
		pipe, process, err := launchSampled(command, rec, opts)
		if err != nil {
			return err
		}
		defer pipe.sampler.Close()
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
		return pipe.run(ctx, nil)
	}
}

func launchSampled(command launch.Command, rec *sink.Recording, opts Options) (*pipeline, *launch.Process, error) {
	// The command inherits its events from the thread that forks it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	s, err := openSampler(opts, (*perf.Sampler).FollowNextChild)
	if err != nil {
		return nil, nil, err
	}
	pipe := newPipeline(s, rec, opts)
	process, err := opts.Start(command)
	if err == nil && s.poller != nil {
		if err = s.poller.Attach(process.PID); errors.Is(err, unix.ESRCH) {
			err = nil
		}
		err = explain(process.PID, err)
	}
	if err != nil {
		s.Close()
	}
	return pipe, process, err
}

// OutsideAttach samples a running Node.js process and its descendants until it is gone.
func OutsideAttach(pid int, opts Options) Route {
	return func(ctx context.Context, rec *sink.Recording) error {
		s, err := openSampler(opts, func(s *perf.Sampler) error { return s.Probe(pid) })
		if err != nil {
			return err
		}
		defer s.Close()
		pipe := newPipeline(s, rec, opts)
		// Naming a sampler asks for native frames where there is nothing better.
		err = checkTarget(pipe.resolver, pid)
		if asked := opts.Sampler == "perf" || opts.Sampler == "ptrace"; err != nil && (!asked || !lacksEngine(err)) {
			return err
		}
		for _, member := range proc.PID(pid).Family() {
			switch err := s.Attach(int(member)); {
			case err != nil && int(member) == pid:
				return explain(pid, err)
			case err != nil && !errors.Is(err, unix.ESRCH):
				pipe.resolver.Note(fmt.Sprintf("Child process %d is left out: %v.", member, err))
			}
		}
		if strings.HasPrefix(proc.PID(pid).Status("State"), "T") {
			pipe.resolver.Note(fmt.Sprintf("Process %d was stopped when the recording began; 'kill -CONT %[1]d' lets it run.", pid))
		}
		pipe.resolver.Target = pid
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		return pipe.run(ctx, func() {
			if !pipe.resolver.Follows(pid) {
				pipe.resolver.Note(fmt.Sprintf("Process %d exited, which ended the recording.", pid))
				cancel()
			}
		})
	}
}

// OutsideWatch samples each process whose id arrives on pids, and all that it starts,
// until ctx is done. All share one sampler and one copy of each binary's tables.
// failed is told of a process that cannot be sampled.
func OutsideWatch(pids <-chan int, failed func(pid int, err error), opts Options) Route {
	opts.patience = watchPatience
	return func(ctx context.Context, rec *sink.Recording) error {
		s, err := openSampler(opts, func(*perf.Sampler) error { return nil })
		if err != nil {
			return err
		}
		defer s.Close()
		pipe := newPipeline(s, rec, opts)
		return pipe.run(ctx, func() {
			pipe.followRate(failed)
			for {
				select {
				case pid, open := <-pids:
					if !open {
						return
					}
					if pipe.resolver.Follows(pid) {
						continue
					}
					err := checkTarget(pipe.resolver, pid)
					if err == nil {
						err = explain(pid, s.Attach(pid))
					}
					if err != nil {
						failed(pid, err)
					}
				default:
					return
				}
			}
		})
	}
}

// checkTarget returns why a process cannot be profiled from outside, before anything is done to it.
func checkTarget(resolver *walk.Resolver, pid int) error {
	if err := proc.PID(pid).CheckReadable(); err != nil {
		return explain(pid, err)
	}
	if leader := proc.PID(pid).Status("Tgid"); leader != "" && leader != fmt.Sprint(pid) {
		return fmt.Errorf("%d is a thread; its process is %s", pid, leader)
	}
	_, err := resolver.Check(pid)
	return explain(pid, err)
}

func explain(pid int, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, unix.ESRCH):
		return fmt.Errorf("there is no process %d; 'jsprof ps' lists those that run JavaScript", pid)
	case lacksEngine(err) && runtimeOf(pid) != switches.Other:
		return &unreadable{pid, runtimeOf(pid), err}
	case errors.Is(err, walk.ErrNoEngine):
		return fmt.Errorf("process %d (%s): %w; 'jsprof ps' lists those that run JavaScript", pid, proc.PID(pid).Name(), err)
	case errors.Is(err, unix.EPERM), errors.Is(err, unix.EACCES):
		return fmt.Errorf("permission to read process %d is denied: %w\nRun jsprof as its user or as root; 'jsprof doctor --pid %d' names the exact fix", pid, err, pid)
	}
	return fmt.Errorf("cannot profile process %d: %w", pid, err)
}
