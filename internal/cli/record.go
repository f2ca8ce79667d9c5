package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/jsprof/jsprof/internal/cli/session"
	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/route"
	"github.com/jsprof/jsprof/internal/route/gojarun"
	"github.com/jsprof/jsprof/profile"
)

// Samples per second.
const (
	launchRate = 1000
	attachRate = 100
	maxRate    = 20_000
)

var (
	samplers   = []string{"auto", "perf", "ptrace", "engine"}
	deoptModes = []string{"auto", "on", "off"}
)

func recordCommand() *cobra.Command {
	var (
		flags sessionFlags
		what  target
		opts  route.Options
	)
	command := &cobra.Command{
		Use:   "record [flags] (-- COMMAND... | --pid PID | --inspect URL | SCRIPT)",
		Short: "Profile a command, a running process or a script",
		Long: `Profile a command and all that it starts, a running process, or a script on the
embedded engine. The program keeps its input, output, signals and exit status.
The file is saved every second, so it survives a crash of the program or of jsprof.
SIGUSR1 to jsprof pauses and resumes sampling.`,
		Example: `  jsprof record -- node server.js
  jsprof record script.ts
  jsprof record -o build.cpuprofile -- npm run build
  jsprof record --pid 4242 --duration 30s`,
		DisableFlagsInUseLine: true,
		RunE: func(c *cobra.Command, args []string) error {
			if err := what.parse(c, args); err != nil {
				return err
			}
			if !c.Flags().Changed("rate") {
				if opts.Rate = launchRate; what.kind() == session.Attached {
					opts.Rate = attachRate
				}
			}
			if !slices.Contains(deoptModes, opts.Deopts) {
				return usageError("--deopts must be one of %s", strings.Join(deoptModes, ", "))
			}
			meta, err := samplingMeta(opts)
			if err != nil {
				return err
			}
			return flags.run(what, meta, opts, pickRoute)
		},
	}
	flags.add(command)
	f := command.Flags()
	f.IntVarP(&what.pid, "pid", "p", 0, "attach to the process with this `PID`")
	f.StringVar(&what.inspect, "inspect", "", "attach to the inspector that listens at this `URL`")
	f.IntVar(&opts.Rate, "rate", 0, "sample at this many `HZ` (default 1000 when launching, 100 when attaching)")
	f.BoolVar(&opts.Wall, "wall", false, "also sample threads that are waiting")
	addFeatureFlags(command, &opts.Features)
	f.StringVar(&opts.Sampler, "sampler", "auto", "how to sample, by `NAME`: "+strings.Join(samplers, ", "))
	f.StringVar(&opts.Deopts, "deopts", "auto", "`WHEN` to watch for deoptimizations: auto (where that is cheap), on or off")
	_ = command.RegisterFlagCompletionFunc("deopts", cobra.FixedCompletions(deoptModes, cobra.ShellCompDirectiveNoFileComp))
	_ = command.RegisterFlagCompletionFunc("sampler", cobra.FixedCompletions(samplers, cobra.ShellCompDirectiveNoFileComp))
	return command
}

// samplingMeta checks the sampling flags and describes the profile that they ask for.
func samplingMeta(opts route.Options) (profile.Meta, error) {
	if opts.Rate < 1 || opts.Rate > maxRate {
		return profile.Meta{}, usageError("--rate must be between 1 and %d samples per second", maxRate)
	}
	if !slices.Contains(samplers, opts.Sampler) {
		return profile.Meta{}, usageError("--sampler must be one of %s", strings.Join(samplers, ", "))
	}
	if opts.Features != (engine.Features{}) && opts.Sampler == "engine" {
		return profile.Meta{}, usageError("--alloc, --async and --requests read a process from outside, so they do not work with --sampler engine")
	}
	return opts.Meta(), nil
}

func addFeatureFlags(command *cobra.Command, features *engine.Features) {
	f := command.Flags()
	f.BoolVar(&features.Alloc, "alloc", false, "also sample allocations, in bytes")
	f.BoolVar(&features.Async, "async", false, "also record who awaits each sample, and the time spent awaiting")
	f.BoolVar(&features.Requests, "requests", false, "label samples with their route and trace id")
}

// pickRoute chooses how a target is sampled. It starts nothing. A route that launches
// a command does so with opts.Start.
func pickRoute(what target, opts route.Options) (route.Route, error) {
	switch {
	case opts.Features != (engine.Features{}) && (what.inspect != "" || what.script != nil):
		return nil, route.ErrFeatures
	case what.inspect != "":
		return route.Inspect(what.inspect, opts)
	case what.pid != 0:
		return route.Attach(what.pid, opts)
	case what.script != nil:
		return gojarun.Record(what.script, opts)
	default:
		return route.Launch(what.command, opts)
	}
}
