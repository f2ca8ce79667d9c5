package route

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jsprof/jsprof/internal/inside/switches"
	"github.com/jsprof/jsprof/internal/outside/pipeline"
	"github.com/jsprof/jsprof/internal/outside/sampler/perf"
	"github.com/jsprof/jsprof/internal/outside/walk"
	"github.com/jsprof/jsprof/internal/sink"
	"github.com/jsprof/jsprof/internal/system/proc"
)

func (o Options) request() pipeline.Request {
	return pipeline.Request{Options: perf.Options{Period: o.period(), AlwaysWatch: o.Deopts == "on"}, Sampler: o.Sampler, Wall: o.Wall, Features: o.Features}
}

func open(request pipeline.Request) (pipeline.Source, error) {
	if !canSampleOutside {
		return pipeline.Source{}, errNoOutside
	}
	return request.Open()
}

func (o Options) pipeline(s pipeline.Source, rec *sink.Recording, patience time.Duration) *pipeline.Pipeline {
	// At a low rate jsprof hardly runs, and moving it would cost more than it saves.
	options := pipeline.Options{Period: o.period(), Patience: patience, Pause: o.Pause, StepAside: o.Rate >= 500}
	if o.logs != nil {
		options.Logs, options.DenoLogs = newLogNamer(o.logs), !o.logs.readsDeno
	}
	pipe := pipeline.New(s, rec, options)
	pipe.Walker.NoDeopts = o.Deopts == "off"
	pipe.Walker.Probes = true
	return pipe
}

// run runs a pipeline, and keeps its sampler on every CPU that the processes may use.
func run(ctx context.Context, pipe *pipeline.Pipeline, s pipeline.Source, each func()) error {
	const interval = 250 * time.Millisecond
	checked := time.Now()
	return pipe.Run(ctx, func() {
		if s.FollowCPUs != nil && time.Since(checked) >= interval {
			checked = time.Now()
			s.FollowCPUs(pipe.Walker.Processes())
		}
		each()
	})
}

// OutsideAttach samples a running Node.js process and its descendants until it is gone.
func OutsideAttach(pid int, opts Options) Route {
	return func(ctx context.Context, rec *sink.Recording) error {
		request := opts.request()
		request.Patience = 12 * opts.period()
		request.Reach.Running, request.Prepare = proc.PID(pid).Family(), func(s *perf.Sampler) error {
			if s.UseGroup(pid) {
				return nil
			}
			return s.Probe(pid)
		}
		s, err := open(request)
		if err != nil {
			return err
		}
		defer s.Close()
		pipe := opts.pipeline(s, rec, 0)
		// Naming a sampler asks for native frames where there is nothing better.
		err = checkTarget(pipe.Walker, pid)
		if asked := opts.Sampler == "perf" || opts.Sampler == "ptrace"; err != nil && (!asked || !lacksEngine(err)) {
			return err
		}
		if err := attachFamily(s, pipe.Walker, pid); err != nil {
			return explain(pid, err)
		}
		if strings.HasPrefix(proc.PID(pid).Status("State"), "T") {
			pipe.Walker.Note(fmt.Sprintf("Process %d was stopped when the recording began; 'kill -CONT %[1]d' lets it run.", pid))
		}
		pipe.Walker.Target = pid
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		return run(ctx, pipe, s, func() {
			if !pipe.Walker.Follows(pid) {
				pipe.Walker.Note(fmt.Sprintf("Process %d exited, which ended the recording.", pid))
				cancel()
			}
		})
	}
}

// attachFamily attaches to a process and its descendants. Only the process itself can make that fail.
func attachFamily(s pipeline.Source, walker *walk.Walker, pid int) error {
	for _, member := range proc.PID(pid).Family() {
		switch err := s.Attach(int(member)); {
		case err != nil && int(member) == pid:
			return err
		case err != nil && !errors.Is(err, unix.ESRCH):
			walker.Note(fmt.Sprintf("Child process %d is left out: %v.", member, err))
		}
	}
	return nil
}

// OutsideWatch samples each process whose id arrives on pids, and all that it starts,
// until ctx is done. All share one sampler and one copy of each binary's tables.
// failed is told of a process that cannot be sampled.
func OutsideWatch(pids <-chan int, failed func(pid int, err error), opts Options) Route {
	return func(ctx context.Context, rec *sink.Recording) error {
		request := opts.request()
		// This sampling never ends, and waking up is most of its cost.
		request.Patience = 250 * time.Millisecond
		s, err := open(request)
		if err != nil {
			return err
		}
		defer s.Close()
		pipe := opts.pipeline(s, rec, request.Patience)
		// Nobody chose these processes, so none of their programs is run.
		pipe.Walker.Probes = false
		return run(ctx, pipe, s, func() {
			for {
				select {
				case opts.Rate = <-opts.Rates:
					pipe.SetPeriod(opts.period(), func(pid int, err error) { failed(pid, explain(pid, err)) })
				case pid, open := <-pids:
					if !open {
						return
					}
					if pipe.Walker.Follows(pid) {
						continue
					}
					err := checkTarget(pipe.Walker, pid)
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
func checkTarget(walker *walk.Walker, pid int) error {
	if err := checkProcess(pid); err != nil {
		return err
	}
	_, err := walker.Check(pid)
	return explain(pid, err)
}

func checkProcess(pid int) error {
	if err := proc.PID(pid).CheckReadable(); err != nil {
		return explain(pid, err)
	}
	if leader := proc.PID(pid).Status("Tgid"); leader != "" && leader != fmt.Sprint(pid) {
		return fmt.Errorf("%d is a thread; its process is %s", pid, leader)
	}
	return nil
}

func explain(pid int, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, unix.ESRCH):
		return fmt.Errorf("there is no process %d; 'jsprof ps' lists those that run JavaScript", pid)
	case lacksEngine(err) && runtimeOf(pid) != switches.Other:
		return &unreadable{pid: pid, runtime: runtimeOf(pid), cause: err}
	case errors.Is(err, walk.ErrNoEngine):
		return fmt.Errorf("process %d (%s): %w; 'jsprof ps' lists those that run JavaScript", pid, proc.PID(pid).Name(), err)
	case errors.Is(err, unix.EPERM), errors.Is(err, unix.EACCES):
		return fmt.Errorf("permission to read process %d is denied: %w\nRun jsprof as its user or as root; 'jsprof doctor --pid %d' names the exact fix", pid, err, pid)
	}
	return fmt.Errorf("cannot profile process %d: %w", pid, err)
}
