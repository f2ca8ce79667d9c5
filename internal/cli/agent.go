package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"os/user"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/jsprof/jsprof/internal/agent"
	"github.com/jsprof/jsprof/internal/agent/backend"
)

type agentFlags struct {
	agent.Config
	otlp, pyroscope, spool string
	headers                []string
	percent                float64
	megabytes              uint32
}

func agentCommand() *cobra.Command {
	var f agentFlags
	command := &cobra.Command{
		Use:   "agent (--otlp URL | --pyroscope URL | --dir DIR) [flags]",
		Short: "Profile all JavaScript processes, all the time",
		Long: `Profile the Node.js, Bun and Deno processes of a machine or pod. Profiles go
to an OpenTelemetry Collector or Pyroscope, through a spool on disk that outlasts
outages and restarts, or into a rolling history that report and view read.
The standard OTEL_ variables give the endpoint, headers, certificates and labels.`,
		Example: `  jsprof agent --otlp http://localhost:4318
  jsprof agent --dir history
  jsprof report history --from 03:10 --to 03:15`,
		DisableFlagsInUseLine: true,
		Args:                  cobra.NoArgs,
		RunE: func(c *cobra.Command, _ []string) error {
			if err := f.complete(); err != nil {
				return &exitError{exitUsage, err}
			}
			ctx, stop := signal.NotifyContext(c.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			// A log that nobody reads any more is no reason to stop.
			signal.Ignore(syscall.SIGPIPE)
			if strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") && f.Client != nil {
				// Exiting would only have a supervisor start it again.
				fmt.Fprintln(os.Stderr, "jsprof: OTEL_SDK_DISABLED is true, so nothing is sampled")
				<-ctx.Done()
				return nil
			}
			return agent.Run(ctx, f.Config)
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.otlp, "otlp", "", "send OTLP over HTTP to this `URL` (default $OTEL_EXPORTER_OTLP_ENDPOINT)")
	flags.StringVar(&f.pyroscope, "pyroscope", "", "send to the Pyroscope server at this `URL`")
	flags.StringVar(&f.Dir, "dir", "", "keep a rolling history in this `folder`")
	flags.IntSliceVarP(&f.PIDs, "pid", "p", nil, "sample only this `PID` and its descendants; may be repeated")
	flags.DurationVar(&f.Interval, "interval", 10*time.Second, "send a profile this often")
	flags.IntVar(&f.Rate, "rate", attachRate, "sample at this many `HZ`, if the budget allows")
	addFeatureFlags(command, &f.Features)
	flags.StringVar(&f.Sampler, "sampler", "auto", "how to sample, by `NAME`: auto, perf, ptrace")
	flags.Float64Var(&f.percent, "cpu-budget", 0, "lower the rate to stay within this `percentage` of one core (default 1 for each core, at least 5)")
	flags.StringArrayVar(&f.headers, "header", nil, "send this `header`, as \"Name: value\"; may be repeated")
	addFrameFlags(command, &f.Frames, &f.Own)
	flags.StringVar(&f.spool, "spool", "", "keep what is not yet sent in this `folder` (default ~/.local/state/jsprof/spool)")
	flags.Uint32Var(&f.megabytes, "max-size", 0, "limit the spool or history to this many `MB` (default 256 or 1024)")
	flags.DurationVar(&f.MaxAge, "max-age", 0, "drop what is older than this (default 24h, and for Pyroscope 59m)")
	flags.StringVar(&f.Listen, "listen", "", "serve /healthz and /metrics at this `address`, such as 127.0.0.1:9464")
	return command
}

// complete checks the flags and fills in the rest of the configuration.
func (f *agentFlags) complete() error {
	switch {
	case len(f.PIDs) > 0 && slices.Min(f.PIDs) <= 0:
		return errors.New("--pid must be a positive number; jsprof ps lists processes")
	case f.Interval < time.Second || f.Interval > 10*time.Minute:
		return errors.New("--interval must be between 1s and 10m")
	case f.Rate < 1 || f.Rate > maxRate:
		return fmt.Errorf("--rate must be between 1 and %d samples per second", maxRate)
	case f.Sampler == "engine" || !slices.Contains(samplers, f.Sampler):
		return errors.New("--sampler must be one of auto, perf, ptrace")
	case !(f.percent >= 0 && f.percent <= 10_000):
		return errors.New("--cpu-budget must be a percentage of one core, such as 2.5")
	case f.MaxAge != 0 && f.MaxAge < 2*f.Interval:
		return errors.New("--max-age must be at least twice --interval")
	}
	f.Log = os.Stderr
	f.CPUShare = cmp.Or(f.percent, float64(max(5, runtime.NumCPU()))) / 100
	if _, err := strconv.Atoi(strings.TrimPrefix(f.Listen, ":")); err == nil {
		// Other machines reach it only if the user names an address for that.
		f.Listen = net.JoinHostPort("127.0.0.1", strings.TrimPrefix(f.Listen, ":"))
	}
	return f.completeDestination()
}

func (f *agentFlags) completeDestination() (err error) {
	protocol, named := backend.OTLP, len(slices.DeleteFunc([]string{f.otlp, f.pyroscope, f.Dir}, func(s string) bool { return s == "" }))
	switch {
	case named > 1, named == 0 && !backend.InEnvironment():
		return errors.New("give one of --otlp URL, --pyroscope URL and --dir DIR")
	case f.Dir != "":
		f.MaxBytes, f.MaxAge = int64(cmp.Or(f.megabytes, 1024))<<20, cmp.Or(f.MaxAge, 24*time.Hour)
		return nil
	case f.pyroscope != "":
		protocol = backend.Pyroscope
	}
	if f.Client, err = backend.New(protocol, f.otlp+f.pyroscope, f.headers, "jsprof/"+version()); err != nil {
		return err
	}
	f.MaxBytes, f.MaxAge = int64(cmp.Or(f.megabytes, 256))<<20, cmp.Or(f.MaxAge, protocol.MaxAge)
	if f.Dir = f.spool; f.Dir == "" {
		f.Dir, err = defaultSpool()
	}
	return err
}

func defaultSpool() (string, error) {
	if dir, _, _ := strings.Cut(os.Getenv("STATE_DIRECTORY"), ":"); dir != "" { // from systemd
		return filepath.Join(dir, "spool"), nil
	}
	if dir := os.Getenv("XDG_STATE_HOME"); dir != "" {
		return filepath.Join(dir, "jsprof", "spool"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		account, err := user.Current()
		if err != nil {
			return "", errors.New("this user has no home for the spool; name a folder with --spool")
		}
		home = account.HomeDir
	}
	return filepath.Join(home, ".local", "state", "jsprof", "spool"), nil
}
