// Package gojarun runs a script on the embedded engine and records it.
package gojarun

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"strings"
	"time"

	"github.com/jsprof/jsprof/host"
	"github.com/jsprof/jsprof/internal/inside/calltrace"
	"github.com/jsprof/jsprof/internal/route"
	"github.com/jsprof/jsprof/internal/sink"
	"github.com/jsprof/jsprof/internal/sourcemap"
	"github.com/jsprof/jsprof/profile"
)

const (
	flushInterval = 500 * time.Millisecond
	heapBallast   = 32 << 20
)

// Record compiles a script, and returns the route that runs it with its arguments and samples it.
func Record(args []string, opts route.Options) (route.Route, error) {
	if opts.Sampler != "auto" && opts.Sampler != "engine" {
		return nil, fmt.Errorf("--sampler %s cannot read the embedded engine; leave it out, or run %s", opts.Sampler, nodeCommand(args, false))
	}
	return job{args: args, mode: host.Sample, opts: opts}.route()
}

// Trace is Record for a route that counts calls.
func Trace(args []string, trace calltrace.Options, opts route.Options) (route.Route, error) {
	j := job{args: args, mode: host.Count, opts: opts, traces: trace.Matcher()}
	if trace.Timed {
		j.mode = host.CountAndTime
	}
	return j.route()
}

// Preface opens the summary of a script's recording.
func Preface(args []string, meta profile.Meta) string {
	return "ran on goja, an interpreter. Hot spots differ under Node.js: " + nodeCommand(args, meta.Sampler == calltrace.Sampler)
}

// nodeCommand returns the command that records or traces a script under Node.js.
func nodeCommand(args []string, traced bool) string {
	subcommand := "record"
	if traced {
		subcommand = "trace"
	}
	plain := regexp.MustCompile(`^[\w@%+=:,./-]+$`)
	words := []string{"jsprof", subcommand, "--", "node"}
	for _, arg := range args {
		if !plain.MatchString(arg) {
			arg = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
		words = append(words, arg)
	}
	return strings.Join(words, " ")
}

// job is one run of a script.
type job struct {
	args []string
	mode host.Mode
	opts route.Options
	// traces picks the files whose calls are counted; nil when sampling.
	traces func(path string) bool
}

func (j job) nodeCommand() string { return nodeCommand(j.args, j.mode != host.Sample) }

// needsNode is the error for a module that the embedded engine lacks.
func (j job) needsNode(module string) error {
	return fmt.Errorf("%s needs the module %q, which the embedded engine lacks; run it under Node.js:\n%s", j.args[0], module, j.nodeCommand())
}

func (j job) route() (route.Route, error) {
	code, err := j.load()
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, rec *sink.Recording) error { return j.record(ctx, rec, code) }, nil
}

func (j job) record(ctx context.Context, rec *sink.Recording, code *loaded) error {
	meta := &rec.Builder().Meta
	meta.Sampler, meta.ValueTypes = calltrace.Sampler, j.mode.ValueTypes()
	var thread threadClock
	options := host.Options{Name: "main"}
	if j.mode == host.Sample {
		meta.Sampler = "embedded"
		if hasThreadClock && !j.opts.Wall {
			meta.ValueTypes, options.Skip = []profile.ValueType{profile.CPUTime}, thread.offCPU
		}
	}
	// With one, the sampler would run only when Go preempts the script, 50 times a second.
	if runtime.GOMAXPROCS(0) < 2 {
		runtime.GOMAXPROCS(2)
	}
	// goja allocates all the time. With a small heap the collector would always be
	// running, on the sampler's processor. These pages are never touched.
	defer runtime.KeepAlive(make([]byte, heapBallast))
	profiler := &host.Profiler{Rate: j.opts.Rate}
	process, err := newProcess(j, code, profiler, options)
	if err != nil {
		return err
	}
	session := profiler.Start("", j.mode)
	flush := func() error {
		session.Drain(host.Sink{Builder: rec.Builder(), AddSource: func(source profile.Source) profile.SourceID {
			return rec.AddSource(source, sourcemap.LocalFiles)
		}})
		return rec.Flush()
	}
	status := make(chan int, 1)
	go func() {
		if options.Skip != nil {
			defer thread.bind()()
		}
		status <- process.run()
	}()
	end := j.supervise(ctx, session, status, flush)
	session.End()
	if err := flush(); err != nil {
		return err
	}
	return end
}

// supervise saves and pauses the recording until it is to end, and returns how the script did.
func (j job) supervise(ctx context.Context, session *host.Session, status <-chan int, flush func() error) (err error) {
	ticker := time.NewTicker(flushInterval)
	defer ticker.Stop()
	for err == nil && ctx.Err() == nil {
		select {
		case <-ticker.C:
			err = flush()
		case pause := <-j.opts.Pause:
			if pause {
				session.Pause()
			} else {
				session.Resume()
			}
		case code := <-status:
			return route.ExitStatus(code)
		case <-ctx.Done():
		}
	}
	if signal, ok := errors.AsType[route.Interrupted](context.Cause(ctx)); ok {
		return route.ExitStatus(128 + int(signal))
	}
	if j.opts.RunsOn != nil {
		j.opts.RunsOn(status)
	}
	return err
}
