package cli

import (
	"context"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/jsprof/jsprof/internal/cli/top"
	"github.com/jsprof/jsprof/internal/route"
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
		if view.Meta, err = samplingMeta(opts); err != nil {
			return err
		}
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
