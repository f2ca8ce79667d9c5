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
	"github.com/jsprof/jsprof/internal/cli/session"
	"github.com/jsprof/jsprof/internal/route"
	"github.com/jsprof/jsprof/internal/route/gojarun"
	"github.com/jsprof/jsprof/internal/text/safetext"
	"github.com/jsprof/jsprof/internal/view/report"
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
func (f *sessionFlags) run(what target, meta profile.Meta, opts route.Options, pick func(target, route.Options) (route.Route, error)) error {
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
	if what.script != nil {
		s.Finished = func(summary *session.Summary) {
			fmt.Fprint(os.Stderr, "\njsprof: ", safetext.Line(gojarun.Preface(what.script, summary.Meta)))
			printSummary(summary)
		}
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
		if slices.Contains(foldedFormats, name) {
			p = analysis.Trim(analysis.Fold(p), new(analysis.Filter).Span(&p.Meta))
		}
		return format.WriteFile(path, p, name, opts)
	}
	return output
}

// printSummary writes once, so that the table is not mixed with the output of a program that runs on.
func printSummary(s *session.Summary) {
	const topRows = 10
	var out strings.Builder
	headline := report.Overview(&s.Table.Totals)
	if s.Meta.Program != "" {
		headline += " in " + s.Meta.Program
	}
	fmt.Fprintf(&out, "\njsprof: %s\n", safetext.Line(headline))
	if !s.Table.Traced {
		fmt.Fprintf(&out, "%s; from %s\n", report.QualityPhrase(&s.Table.Totals), safetext.Line(s.Meta.Sampler))
	}
	rows := slices.DeleteFunc(s.Table.Rows[:min(topRows, len(s.Table.Rows))], func(r analysis.Row) bool { return r.Self == 0 && r.Calls == 0 })
	if len(rows) > 0 {
		fmt.Fprintf(&out, "\n%s\n\n", strings.Join(report.TableLines(s.Table, rows, report.StyleFor(os.Stderr, report.Text)), "\n"))
	}
	for _, note := range s.Notes {
		fmt.Fprintf(&out, "Note: %s\n", safetext.Line(note))
	}
	fmt.Fprintf(&out, "Saved %s\n", safetext.Line(s.Path))
	os.Stderr.WriteString(out.String())
}
