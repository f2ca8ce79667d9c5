package cli

import (
	"cmp"
	"fmt"
	"os"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/jsprof/jsprof/internal/cli/survey"
	"github.com/jsprof/jsprof/internal/text/safetext"
	"github.com/jsprof/jsprof/internal/view/report"
)

func psCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "ps",
		Short: "List the JavaScript processes on this machine",
		Long:  "List the processes that run JavaScript, the busiest first, and say which can be attached to.",
		Args:  cobra.NoArgs,
	}
	asJSON := command.Flags().Bool("json", false, "write JSON")
	command.RunE = func(*cobra.Command, []string) error {
		processes, err := survey.Processes()
		switch {
		case err != nil:
			return err
		case *asJSON:
			return report.WriteJSON(os.Stdout, map[string]any{"processes": processes})
		case len(processes) == 0:
			fmt.Fprintln(os.Stderr, "No process here runs JavaScript. Those in another container show only from the host, or if the two share a PID namespace.")
			return nil
		}
		table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "PID\tUSER\tCPU\tRUNTIME\tATTACH\tPROGRAM")
		for _, p := range processes {
			attach := "no: " + p.Problem
			if p.Attachable {
				attach = "yes"
			}
			if p.Engine != "" {
				p.Runtime += " (V8 " + p.Engine + ")"
			}
			program := cmp.Or(p.Script, p.Executable)
			if p.Worker != "" {
				program += " (" + p.Worker + ")"
			}
			fmt.Fprintf(table, "%d\t%s\t%.0f%%\t%s\t%s\t%s\n", p.PID, safetext.Line(p.User), p.CPU, p.Runtime, attach, safetext.Line(program))
		}
		return table.Flush()
	}
	return command
}
