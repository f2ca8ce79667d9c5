package cli

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/jsprof/jsprof/internal/view/report"
)

func deoptsCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "deopts FILE...",
		Short: "Show where optimized code was thrown away, and what that cost",
		Args:  needFiles,
	}
	out, in := addOutputFlags(command, 15), addInputFlags(command)
	command.RunE = func(_ *cobra.Command, args []string) error {
		in.readFor(out)
		p, err := in.load(args...)
		if err != nil {
			return err
		}
		return report.WriteDeopts(os.Stdout, p, out.rows(), out.style())
	}
	return command
}
