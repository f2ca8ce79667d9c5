package cli

import (
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/internal/route"
	"github.com/jsprof/jsprof/internal/sink"
	"github.com/jsprof/jsprof/internal/view/report"
	"github.com/jsprof/jsprof/profile"
)

func dumpCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "dump --pid PID",
		Short: "Print each thread's stack, now",
		Long:  "Print where each thread of a running JavaScript process is, innermost frame first.\nA running thread stops for some microseconds, and a waiting one not at all.",
		Args:  cobra.NoArgs,
	}
	var filter analysis.Filter
	pid := command.Flags().IntP("pid", "p", 0, "read the process with this `PID`")
	asJSON := command.Flags().Bool("json", false, "write JSON")
	async := command.Flags().Bool("async", false, "also list the async functions, timers, sockets and jobs that are waiting")
	addFrameFlags(command, &filter.Frames, &filter.Own)
	command.RunE = func(c *cobra.Command, _ []string) error {
		if *pid <= 0 {
			return usageError("name a process with --pid; jsprof ps lists them")
		}
		var kept keeper
		rec := sink.New(profile.Meta{ValueTypes: []profile.ValueType{profile.WallTime}}, &kept)
		if err := route.Snapshot(*pid, *async)(c.Context(), rec); err != nil {
			return err
		}
		p, style := kept.profile(), report.StyleFor(os.Stdout, report.Text)
		if filter.Frames != analysis.AllFrames {
			p = analysis.FoldPart(p)
		}
		if filter.Frames == analysis.OwnFrames {
			p = filter.Own.Fold(p)
		}
		if *asJSON {
			style = report.Style{Format: report.JSON}
		}
		return report.WriteDump(os.Stdout, p, report.DumpOptions{Style: style, FoldIdle: filter.Frames != analysis.AllFrames, Async: *async})
	}
	return command
}

// keeper is a store that keeps a short recording in memory.
type keeper struct{ parts []*profile.Profile }

func (k *keeper) Save(p *profile.Profile) (restart bool, err error) {
	k.parts = append(k.parts, p)
	return true, nil
}

// profile returns the part that has the samples, which a snapshot hands over all at once.
func (k *keeper) profile() *profile.Profile {
	return slices.MaxFunc(k.parts, func(a, b *profile.Profile) int { return a.Samples.Len() - b.Samples.Len() })
}
