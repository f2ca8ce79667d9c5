package record

import (
	"context"
	"fmt"
	"runtime"
	"time"

	"github.com/jsprof/jsprof/internal/engine/spool"
	"github.com/jsprof/jsprof/internal/engine/switches"
	"github.com/jsprof/jsprof/internal/launch"
	"github.com/jsprof/jsprof/internal/recording"
)

// Launch chooses the route for a command, by the runtime that it starts.
func Launch(args []string, opts Options) (Route, error) {
	kind := switches.Recognise(args[0])
	if runtime.GOOS != "linux" && (opts.Sampler == "perf" || opts.Sampler == "ptrace") {
		return nil, fmt.Errorf("--sampler %s works only on Linux; use --sampler engine", opts.Sampler)
	}
	switch {
	case kind == switches.Firefox:
		return withSwitches(args, opts, firefox), nil
	case kind == switches.Chromium && switches.Sandboxed(args):
		return withSwitches(args, opts, sandboxedChromium), nil
	case opts.Sampler != "engine" && runtime.GOOS == "linux" && (kind == switches.Node || kind == switches.Other):
		return OutsideLaunch(launch.Command{Args: args}, opts), nil
	}
	return withSwitches(args, opts, func(ctx context.Context, f *follower) error { return f.engines(ctx, kind) }), nil
}

// withSwitches returns a route that has a spool, and removes it in the end.
func withSwitches(args []string, opts Options, run func(context.Context, *follower) error) Route {
	return func(ctx context.Context, rec *recording.Recording) error {
		logs, err := spool.Create()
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
func (f *follower) engines(ctx context.Context, kind switches.Runtime) error {
	if err := f.prepare(kind); err != nil {
		return err
	}
	if err := f.start(); err != nil {
		return err
	}
	return f.follow(ctx)
}

func (f *follower) prepare(kind switches.Runtime) error {
	c := f.command
	switch {
	case kind == switches.Shell:
		return c.Shell()
	case kind == switches.Chromium:
		f.browser = true
		return c.ChromiumLog(true)
	case switches.ChangesUser(c.Args[0]):
		return fmt.Errorf("an engine's own sampler cannot follow %[1]s to another user; put %[1]s before jsprof", c.Args[0])
	}
	if err := c.Node(kind); err != nil {
		return err
	}
	if err := c.Deno(true); err != nil {
		return err
	}
	return c.Bun(kind == switches.Bun)
}
