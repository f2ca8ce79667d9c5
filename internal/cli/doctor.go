package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/jsprof/jsprof/internal/cli/survey"
	"github.com/jsprof/jsprof/internal/text/safetext"
)

func doctorCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Say what works here, and the exact fix for what does not",
		Long:  "Try each thing that jsprof needs of the system, on a child process of its own. It fails if nothing could be profiled.",
		Args:  cobra.NoArgs,
	}
	pid := command.Flags().IntP("pid", "p", 0, "also check the process with this `PID`")
	isSubject := command.Flags().Bool(survey.SubjectFlag, false, "be the process that another doctor samples")
	command.Flag(survey.SubjectFlag).Hidden = true
	command.RunE = func(*cobra.Command, []string) error {
		if *isSubject {
			survey.BeSubject()
			return nil
		}
		if *pid < 0 {
			return usageError("--pid must be positive")
		}
		var failure error
		for _, f := range survey.Diagnose(*pid) {
			verdict := "ok  "
			switch {
			case f.Needed && !f.Works:
				verdict, failure = "FAIL", &exitError{status: exitFailure}
			case !f.Works:
				verdict = "no  "
			}
			fmt.Printf("%s  %s: %s\n", verdict, f.Subject, safetext.Line(f.Detail))
			for _, fix := range f.Fixes {
				fmt.Printf("        %s\n", safetext.Line(fix))
			}
		}
		return failure
	}
	return command
}
