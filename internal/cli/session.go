package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/jsprof/jsprof/format"
	"github.com/jsprof/jsprof/format/jsprof"
	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/internal/record"
	"github.com/jsprof/jsprof/internal/safetext"
	"github.com/jsprof/jsprof/internal/session"
	"github.com/jsprof/jsprof/profile"
)

// sessionFlags are the flags that record and trace share.
type sessionFlags struct {
	output      string
	duration    time.Duration
	withSources bool
}

func (f *sessionFlags) add(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVarP(&f.output, "output", "o", "", "write to this `FILE`, in the format of its extension (default jsprof-<date>-<time>.jsprof)")
	flags.DurationVar(&f.duration, "duration", 0, "stop after this `TIME`, such as 30s, and let the program run on")
	flags.BoolVar(&f.withSources, "with-sources", false, "keep the text of scripts in a format other than .jsprof")
}

// run records a target through the route that pick returns, prints the closing
// table, and ends with the program's exit status.
func (f *sessionFlags) run(what target, meta profile.Meta, opts record.Options, pick func(target, record.Options) (record.Route, error)) error {
	if f.duration < 0 {
		return usageError("--duration must not be negative")
	}
	if f.output == "-" && what.kind() != session.Attached {
		return usageError("standard output is the program's; name a file with -o")
	}
	meta.Program = what.program()
	s := &session.Session{
		Target: what.kind(), Output: f.outputFor(what), Duration: f.duration, Meta: meta,
		Finished: printSummary, Failed: printError,
	}
	route, err := pick(what, s.Options(opts))
	if err != nil {
		return err
	}
	if status := s.Run(route); status != 0 {
		return &exitError{status: status}
	}
	return nil
}

func (f *sessionFlags) outputFor(what target) session.Output {
	output := session.Output{Path: f.output, Inputs: what.inputs()}
	name, known := format.ForPath(f.output)
	if !known || strings.HasSuffix(strings.ToLower(f.output), jsprof.Extension) {
		return output
	}
	opts := format.Options{WithSources: f.withSources || name == "jsprof"}
	output.WithoutSources = !opts.WithSources
	output.Export = func(path string, p *profile.Profile) error {
		if slices.Contains([]string{"stacks", "collapsed", "cpuprofile", "svg", "html"}, name) {
			p = analysis.Fold(p)
		}
		return format.WriteFile(path, p, name, opts)
	}
	return output
}

func printSummary(s *session.Summary) {
	fmt.Fprintf(os.Stderr, "Saved %s\n", safetext.Line(s.Path))
}
