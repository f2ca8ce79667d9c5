package cli

import (
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/internal/text/jsimport"
	"github.com/jsprof/jsprof/internal/view/report"
)

func reportCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "report FILE...",
		Short: "Show where the time went, and why",
		Long:  "Show where the time went, and why.\n\nA FILE is a profile in any supported format, a folder of them, or - for standard input.\nSeveral are merged.",
		Example: `  jsprof report app.jsprof
  jsprof report app.jsprof --frames own --tree
  jsprof report app.jsprof --by module
  jsprof report app.jsprof --focus parse --by line
  jsprof report app.jsprof --thread main --from 2s --to 5s --json`,
		Args: needFiles,
	}
	by := analysis.ByFunction
	command.Flags().Var(&by, "by", "group by "+strings.Join(analysis.Groupings, ", "))
	command.RegisterFlagCompletionFunc("by", cobra.FixedCompletions(analysis.Groupings, cobra.ShellCompDirectiveNoFileComp)) //nolint:errcheck // the flag exists
	order := command.Flags().String("sort", "self", "order the rows by `self|total`")
	tree := command.Flags().Bool("tree", false, "show the call tree, with the hot paths opened")
	summary := command.Flags().Bool("summary", false, "print the few findings that matter, in at most 6 KB of Markdown")
	out, in := addOutputFlags(command, 20), addInputFlags(command)
	for _, other := range []string{"json", "by", "sort", "tree", "frames"} {
		command.MarkFlagsMutuallyExclusive("summary", other)
	}
	command.MarkFlagsMutuallyExclusive("tree", "by")
	in.totalsSuffice, in.filter.Files = true, &jsimport.Disk{}
	command.RunE = func(_ *cobra.Command, args []string) error {
		if *order != "self" && *order != "total" {
			return usageError("--sort must be self or total")
		}
		out.markdown = out.markdown || *summary
		if by == analysis.ByModule {
			in.filter.Frames = analysis.JSFrames
		}
		in.readFor(out)
		p, err := in.load(args...)
		if err != nil {
			return err
		}
		return report.Write(os.Stdout, p, report.Options{
			Style: out.style(), By: by, Top: out.rows(), Filter: in.filter,
			ByTotal: *order == "total", Tree: *tree, Summary: *summary, Arguments: slices.Concat(args, selectingFlags(command)),
		})
	}
	return command
}

// selectingFlags returns the flags that were given and that a further command needs to see the same samples.
func selectingFlags(command *cobra.Command) (words []string) {
	for _, name := range []string{"thread", "from", "to", "ignore", "title", "label", "value", "own", "source-maps"} {
		flag := command.Flags().Lookup(name)
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(interface{ GetSlice() []string }); ok {
			values = list.GetSlice()
		}
		for _, value := range values {
			if flag.Changed {
				words = append(words, "--"+name+"="+value)
			}
		}
	}
	return words
}
