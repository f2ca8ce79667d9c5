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
	"github.com/jsprof/jsprof/internal/text/jsimport"
	"github.com/jsprof/jsprof/internal/text/safetext"
	"github.com/jsprof/jsprof/internal/view/report"
	"github.com/jsprof/jsprof/profile"
)

// sessionFlags are the flags that record and trace share.
type sessionFlags struct {
	output      string
	duration    time.Duration
	withSources bool
	own         analysis.Own
	summary     bool
}

func (f *sessionFlags) add(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVarP(&f.output, "output", "o", "", "write to this `FILE`, in the format of its extension (default jsprof-<date>-<time>.jsprof)")
	flags.DurationVar(&f.duration, "duration", 0, "stop after this `TIME`, such as 30s, and let the program run on")
	flags.BoolVar(&f.withSources, "with-sources", false, "keep the text of scripts, and names made at run time, in a format other than .jsprof")
	addOwnFlag(command, &f.own)
	flags.BoolVar(&f.summary, "summary", false, "end with the findings of report --summary, on standard error, in place of the table")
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
	if f.output == "-" && f.summary {
		return usageError("--summary reads the recording back; name a file with -o")
	}
	meta.Program = what.program()
	s := &session.Session{
		Target: what.kind(), PID: what.pid, Output: f.outputFor(what), Duration: f.duration, Meta: meta,
		Own: f.own, Finished: f.finish, Failed: printError,
	}
	if what.script != nil {
		s.Finished = func(summary *session.Summary) {
			fmt.Fprint(os.Stderr, "\njsprof: ", safetext.Line(gojarun.Preface(what.script, summary.Meta)))
			f.finish(summary)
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
	output.Shared = !f.withSources && name != "jsprof"
	output.Export = func(path string, p *profile.Profile) error {
		if slices.Contains(foldedFormats, name) {
			p = analysis.Trim(analysis.Fold(p), new(analysis.Filter).Span(&p.Meta))
		}
		// The recording holds only what may be written.
		return format.WriteFile(path, p, name, format.Options{WithSources: true})
	}
	return output
}

func (f *sessionFlags) finish(s *session.Summary) {
	if f.summary {
		err := f.printFindings(s.Path)
		if err == nil {
			return
		}
		printError(err)
	}
	printSummary(s)
}

func (f *sessionFlags) printFindings(path string) error {
	if !isRegularFile(path) {
		return fmt.Errorf("--summary cannot read the recording back from %s", path)
	}
	in := &input{filter: analysis.Filter{Own: f.own, Files: &jsimport.Disk{}, MergeRealms: true}, shared: !f.withSources}
	p, err := in.load(path)
	if err != nil {
		return err
	}
	opts := report.Options{Style: report.StyleFor(os.Stderr, report.Markdown), Filter: in.filter, Summary: true, Arguments: []string{path}}
	for _, pattern := range f.own {
		opts.Arguments = append(opts.Arguments, "--own="+pattern)
	}
	var out strings.Builder
	if err := report.Write(&out, p, opts); err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "\n%s\nSaved %s\n", &out, safetext.Line(path))
	return nil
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
	// The table answers for a program that is only busy.
	if diagnosis := analysis.Diagnose(s.Health, ""); diagnosis != "" && s.Health.Matter() != analysis.MatterCPU {
		fmt.Fprintln(&out, safetext.Line(diagnosis))
	}
	if warning := report.GrowthWarning(s.Memory); warning != "" {
		fmt.Fprintln(&out, warning)
	}
	if s.Table.Weight != 0 || s.Table.Calls != 0 {
		out.WriteString("\n")
		_ = report.WriteDigest(&out, s.Table, topRows, report.StyleFor(os.Stderr, report.Text)) // a builder takes everything
		out.WriteString("\n")
	}
	if s.Allocated != nil && s.Allocated.Weight != 0 {
		fmt.Fprintf(&out, "%s; 'jsprof report --value alloc' shows more\n\n", report.Overview(&s.Allocated.Totals))
		_ = report.WriteDigest(&out, s.Allocated, topRows/2, report.StyleFor(os.Stderr, report.Text))
		out.WriteString("\n")
	}
	for _, note := range s.Notes {
		fmt.Fprintf(&out, "Note: %s\n", safetext.Line(note))
	}
	fmt.Fprintf(&out, "Saved %s\n", safetext.Line(s.Path))
	os.Stderr.WriteString(out.String())
}
