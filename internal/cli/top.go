package cli

import (
	"cmp"
	"context"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/jsprof/jsprof/internal/cli/top"
	"github.com/jsprof/jsprof/internal/route"
	"github.com/jsprof/jsprof/profile"
)

func topCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "top --pid PID",
		Short: "Watch where a running process spends its time",
		Long: `Watch where a running process and its children spend their time. Nothing is saved.
The keys are shown at the bottom. Without a terminal, a table is printed every second.`,
		Args: cobra.NoArgs,
	}
	var (
		what     target
		opts     route.Options
		view     top.Options
		duration time.Duration
	)
	flags := command.Flags()
	flags.SortFlags = false
	flags.IntVarP(&what.pid, "pid", "p", 0, "attach to the process with this `PID`")
	flags.IntVar(&opts.Rate, "rate", attachRate, "sample at this many `HZ`")
	flags.BoolVar(&opts.Wall, "wall", false, "also sample threads that are waiting")
	addFeatureFlags(command, &opts.Features)
	flags.StringVar(&opts.Sampler, "sampler", "auto", "how to sample, by `NAME`: "+strings.Join(samplers, ", "))
	value := flags.String("value", "", "show this `value` at first: cpu, wall, alloc or await (default alloc with --alloc)")
	addFrameFlags(command, &view.Frames, &view.Own)
	flags.DurationVar(&view.Window, "window", time.Minute, "add up the last `TIME`")
	flags.DurationVar(&duration, "duration", 0, "quit after this `TIME`")
	command.RunE = func(c *cobra.Command, _ []string) (err error) {
		switch {
		case what.pid <= 0:
			return usageError("name a process with --pid; jsprof ps lists them")
		case view.Window <= 0 || duration < 0:
			return usageError("--window and --duration must be positive")
		}
		if !slices.Contains([]string{"", "cpu", "wall", "alloc", "await"}, *value) || *value == "cpu" && opts.Wall {
			return usageError("--value must be cpu, wall, alloc or await, and cannot be cpu with --wall")
		}
		// Asking for a value is enough to have it sampled.
		opts.Wall = opts.Wall || *value == "wall"
		opts.Features.Alloc = opts.Features.Alloc || *value == "alloc"
		opts.Features.Async = opts.Features.Async || *value == "await"
		if view.Meta, err = samplingMeta(opts); err != nil {
			return err
		}
		view.Column = max(0, slices.IndexFunc(view.Meta.ValueTypes, func(t profile.ValueType) bool { return t.Name == cmp.Or(*value, "alloc") }))
		pause := make(chan bool)
		opts.Pause, view.Pause, view.PID = pause, pause, what.pid
		route, err := pickRoute(what, opts)
		if err != nil {
			return err
		}
		ctx, stop := signal.NotifyContext(c.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
		defer stop()
		if duration > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, duration)
			defer cancel()
		}
		return top.Run(ctx, route, view, os.Stdin, os.Stdout)
	}
	return command
}
