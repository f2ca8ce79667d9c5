// Package route chooses how a program is sampled, and wires a target, a sampler and an engine to a recording.
package route

import (
	"context"
	"fmt"
	"time"

	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/sink"
	"github.com/jsprof/jsprof/internal/system/launch"
	"github.com/jsprof/jsprof/profile"
)

// Options say how to sample.
type Options struct {
	// Rate is in samples per second.
	Rate int
	// Wall also samples threads that are waiting.
	Wall bool
	// Features need a sampler from outside.
	Features engine.Features
	// Sampler is "auto", "perf", "ptrace" or "engine".
	Sampler string
	// Deopts says when to watch for deoptimizations from outside: "on", "off", or otherwise where that is cheap.
	Deopts string
	// Pause pauses sampling on true and resumes it on false. It may be nil.
	Pause <-chan bool
	// Rates changes the Rate of OutsideWatch. It may be nil.
	Rates <-chan int
	// Launched is told of the command that a route has started, whose exit status
	// becomes jsprof's. Routes call it through Start. It may be nil.
	Launched func(*launch.Process)

	// RunsOn is told of a script that runs inside jsprof and outlives its recording,
	// with the channel that will have its exit status. It may be nil.
	RunsOn func(status <-chan int)
	// Afterwards is given work for when the launched command has ended, which may
	// be long after its route has returned. It may be nil.
	Afterwards func(func())
	// Duration is when the route's context will end, for engines that must be told; 0 is no limit.
	Duration time.Duration

	// logs, if set, has the logs of the engines that the outside sampler cannot read.
	logs *follower
}

// Meta describes the profile that the options ask for.
func (o Options) Meta() profile.Meta {
	meta := profile.Meta{Period: o.period(), ValueTypes: []profile.ValueType{profile.CPUTime}}
	if o.Wall {
		meta.ValueTypes[0] = profile.WallTime
	}
	if o.Features.Alloc {
		meta.ValueTypes = append(meta.ValueTypes, profile.AllocBytes)
	}
	if o.Features.Async {
		meta.ValueTypes = append(meta.ValueTypes, profile.AwaitTime)
	}
	return meta
}

func (o Options) period() time.Duration { return time.Second / time.Duration(o.Rate) }

// Start is how a route launches its command: [launch.Start], reported to the caller.
func (o Options) Start(command launch.Command) (*launch.Process, error) {
	process, err := launch.Start(command)
	if err == nil && o.Launched != nil {
		o.Launched(process)
	}
	return process, err
}

// ExitStatus is what a route returns when the recording is whole, and a script
// that ran inside jsprof ended with this status and has printed its own error.
type ExitStatus int

func (s ExitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// Interrupted is the cause of a route's context when a signal, whose number it
// holds, ended the recording. A script that runs inside jsprof should then stop too.
type Interrupted int

func (i Interrupted) Error() string { return fmt.Sprintf("interrupted by signal %d", int(i)) }

// A Route samples one target into rec until the target ends or ctx is done, and
// flushes rec before it returns. It never waits for a launched command to be
// reaped and never ends the target. Routes set Meta.Sampler, and count times from Meta.Start.
type Route func(ctx context.Context, rec *sink.Recording) error
