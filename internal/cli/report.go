package cli

import (
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/internal/view/report"
)

func reportCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "report FILE...",
		Short: "Show where the time went, and why",
		Long:  "Show where the time went, and why.\n\nA FILE is a profile in any supported format, a folder of them, or - for standard input.\nSeveral are merged.",
		Example: `  jsprof report app.jsprof
  jsprof report app.jsprof --focus parse --by line
  jsprof report app.jsprof --thread main --from 2s --to 5s --json`,
		Args: needFiles,
	}
	by := analysis.ByFunction
	command.Flags().Var(&by, "by", "group by "+strings.Join(analysis.Groupings, ", "))
	command.RegisterFlagCompletionFunc("by", cobra.FixedCompletions(analysis.Groupings, cobra.ShellCompDirectiveNoFileComp)) //nolint:errcheck // the flag exists
	out, in := addOutputFlags(command, 20), addInputFlags(command)
	in.totalsSuffice = true
	command.RunE = func(_ *cobra.Command, args []string) error {
		p, err := in.load(args...)
		if err != nil {
			return err
		}
		return report.Write(os.Stdout, p, report.Options{Style: out.style(), By: by, Top: out.rows(), Filter: in.filter})
	}
	return command
}
