package route

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/jsprof/jsprof/internal/inside/logdir"
	"github.com/jsprof/jsprof/internal/inside/switches"
	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/sink"
	"github.com/jsprof/jsprof/internal/system/launch"
)

const canSampleOutside = runtime.GOOS == "linux" && (runtime.GOARCH == "amd64" || runtime.GOARCH == "arm64")

// ErrFeatures means that the target is not one that [Options.Features] can be read of.
var ErrFeatures = errors.New("--alloc, --async and --requests work only for Node.js on Linux, launched with -- or attached to with --pid; leave them out")

// Launch chooses the route for a command, by the runtime that it starts.
func Launch(args []string, opts Options) (Route, error) {
	kind := switches.Recognise(args[0])
	wantsNode := opts.Features != (engine.Features{})
	outsideOnly := opts.Sampler == "perf" || opts.Sampler == "ptrace" || wantsNode
	started, launched := false, opts.Launched
	opts.Launched = func(process *launch.Process) {
		if started = true; launched != nil {
			launched(process)
		}
	}
	engines := withSwitches(args, opts, func(ctx context.Context, f *follower) error { return f.engines(ctx, kind) })
	switch {
	case wantsNode && (!canSampleOutside || kind != switches.Node && kind != switches.Other):
		return nil, ErrFeatures
	case outsideOnly && !canSampleOutside:
		return nil, errNoOutside
	case kind == switches.Firefox && outsideOnly:
		return nil, fmt.Errorf("--sampler %s cannot name the JavaScript in Firefox; leave the flag out", opts.Sampler)
	case kind == switches.Firefox:
		return withSwitches(args, opts, firefox), nil
	case kind == switches.Chromium:
		return launchChromium(args, opts, engines, outsideOnly, &started)
	case opts.Sampler == "engine", !canSampleOutside, !outsideOnly && samplesItselfBest(kind):
		return engines, nil
	}
	if err := checkReadable(args[0]); err != nil {
		if outsideOnly {
			return nil, fmt.Errorf("these flags need the program's memory to be read, but %w; leave them out, or see 'jsprof doctor'", err)
		}
		return insteadOfOutside(engines, err), nil
	}
	if kind == switches.Node && !outsideOnly {
		if err := checkV8(args[0]); err != nil {
			return withNote(engines, fmt.Sprintf("V8's own sampler was used, since %v.", err)), nil
		}
	}
	if kind == switches.Bun && !outsideOnly {
		if err := checkBun(args[0]); err != nil {
			return withNote(engines, fmt.Sprintf("JavaScriptCore's own sampler was used, since %v.", err)), nil
		}
	}
	// Without the breakpoint of a perf event, only the log has deoptimizations.
	readsDeno := kind == switches.Deno && opts.Sampler != "ptrace" && hasPerf() && checkV8(args[0]) == nil
	outside := withSwitches(args, opts, func(ctx context.Context, f *follower) error {
		f.readsDeno = readsDeno
		return f.outside(ctx, kind)
	})
	if switches.ChangesUser(args[0]) || kind == switches.Node && !isInstalled("bun", "deno") {
		outside = OutsideLaunch(launch.Command{Args: args}, opts)
	}
	route := func(ctx context.Context, rec *sink.Recording) error {
		err := outside(ctx, rec)
		// Reading memory needs no file at all.
		if errors.Is(err, logdir.ErrNoFolder) && (kind == switches.Node || kind == switches.Bun || kind == switches.Other || readsDeno) {
			c := switches.NewCommand(args, nil, opts.period())
			c.ExactPositions()
			c.ExactDeno()
			err = OutsideLaunch(c.Command, opts)(ctx, rec)
		}
		return err
	}
	if outsideOnly {
		return route, nil
	}
	return orElse(route, engines, &started), nil
}

// orElse takes an engine's own sampler if the one from outside fails before the command has started.
func orElse(outside, own Route, started *bool) Route {
	return func(ctx context.Context, rec *sink.Recording) error {
		err := outside(ctx, rec)
		if _, cannotRun := errors.AsType[*launch.Error](err); err == nil || *started || cannotRun {
			return err
		}
		return insteadOfOutside(own, err)(ctx, rec)
	}
}

func insteadOfOutside(engines Route, why error) Route {
	cause, _, _ := strings.Cut(why.Error(), "\n")
	return withNote(engines, "The engine's own sampler was used, since "+cause+". 'jsprof doctor' says how to allow a better one.")
}

// samplesItselfBest holds for jsc, whose layout could be learnt only while its script runs.
func samplesItselfBest(kind switches.Runtime) bool {
	return kind == switches.Shell
}

func isInstalled(programs ...string) bool {
	return slices.ContainsFunc(programs, func(program string) bool {
		_, onPath := launch.Find(program)
		_, inProject := launch.Find("node_modules/.bin/" + program)
		return onPath == nil || inProject == nil
	})
}

func withNote(route Route, note string) Route {
	return func(ctx context.Context, rec *sink.Recording) error {
		rec.Builder().Note(note)
		return route(ctx, rec)
	}
}

// withSwitches returns a route that has a spool, and removes it in the end.
func withSwitches(args []string, opts Options, run func(context.Context, *follower) error) Route {
	return func(ctx context.Context, rec *sink.Recording) error {
		logs, err := logdir.Create()
		if err != nil {
			return err
		}
		f := newFollower(rec, opts, switches.NewCommand(args, logs, time.Second/time.Duration(opts.Rate)))
		defer f.close()
		rec.Builder().Meta.Sampler = "engine"
		return run(ctx, f)
	}
}

// engines has every runtime in the tree sample itself.
func (f *follower) engines(ctx context.Context, kind switches.Runtime) (err error) {
	switch c := f.command; {
	case kind == switches.Shell:
		err = c.Shell()
	case kind == switches.Chromium:
		f.browser, err = true, c.ChromiumLog()
	case switches.ChangesUser(c.Args[0]):
		err = fmt.Errorf("an engine's own sampler cannot follow %[1]s to another user; put %[1]s before jsprof", c.Args[0])
	default:
		err = cmp.Or(c.Node(kind), f.deno(kind, true), c.Bun(kind == switches.Bun))
	}
	if err == nil {
		err = f.start()
	}
	if err != nil {
		return err
	}
	return f.follow(ctx)
}

// deno adds Deno's switches. The user's own V8 log is an error only if the command is Deno.
func (f *follower) deno(kind switches.Runtime, ticks bool) error {
	if f.readsDeno {
		f.command.ExactDeno()
		return nil
	}
	if err := f.command.Deno(ticks); kind == switches.Deno {
		return err
	}
	return nil
}

// outside samples the tree from outside. Node.js gets no switch; the runtimes that
// cannot be read get those that make them log.
func (f *follower) outside(ctx context.Context, kind switches.Runtime) (err error) {
	switch c := f.command; kind {
	case switches.Shell:
		c.ExactPositions()
	default:
		if err = f.deno(kind, false); err != nil || kind == switches.Bun || mayOnlyStartKnownBun(c.Args) {
			c.ExactPositions()
		} else {
			err = c.Bun(false)
		}
	}
	if err != nil {
		return err
	}
	opts := f.opts
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	opts.logs, opts.Pause = f, f.sharePauses(ctx)
	if err := OutsideLaunch(f.command.Command, opts)(ctx, f.rec); err != nil {
		return err
	}
	f.awaitBun()
	return f.rec.Flush()
}
