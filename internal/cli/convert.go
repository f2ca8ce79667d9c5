package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/jsprof/jsprof/format"
	_ "github.com/jsprof/jsprof/format/html" // adds the format
	_ "github.com/jsprof/jsprof/format/svg"  // adds the format
	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/internal/text/safetext"
	"github.com/jsprof/jsprof/internal/view/report"
	"github.com/jsprof/jsprof/profile"
)

// foldedFormats default to --frames js, because their viewers cannot hide native frames.
var foldedFormats = []string{"stacks", "collapsed", "cpuprofile", "svg", "html"}

func convertCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "convert FILE... -o OUT",
		Short: "Write a profile in another format",
		Long: "Write a profile in another format.\n\nSeveral files are merged. --frames defaults to js for " +
			strings.Join(foldedFormats, ", ") + ",\nand to all for the rest.",
		Example: `  jsprof convert app.jsprof -o app.cpuprofile
  jsprof convert app.jsprof --thread main --format collapsed -o -`,
		Args: needFiles,
	}
	var path, name string
	flags := command.Flags()
	flags.StringVarP(&path, "output", "o", "", "write this `file`, or standard output for -")
	flags.StringVar(&name, "format", "", "the `format`, if not that of OUT's extension: "+strings.Join(format.Names(), ", "))
	withSources := flags.Bool("with-sources", false, "keep the text of scripts, and the names and patterns that were made at run time")
	command.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(format.Names(), cobra.ShellCompDirectiveNoFileComp)) //nolint:errcheck // the flag exists
	in := addInputFlags(command)
	command.RunE = func(_ *cobra.Command, args []string) error {
		name, err := outputFormat(path, name)
		if err != nil {
			return err
		}
		if err := refuseInputAsOutput(args, path); err != nil {
			return err
		}
		if in.filter.Frames == "" && !slices.Contains(foldedFormats, name) {
			in.filter.Frames = analysis.AllFrames
		}
		in.filter.OtherValues = format.HoldsManyValues(name)
		in.shared = !*withSources && in.filter.Frames == analysis.OwnFrames
		p, err := in.load(args...)
		if err != nil {
			return err
		}
		if !*withSources {
			// The scripts that trimming drops still show which names are literals.
			p = format.WithoutSources(p)
		}
		if in.filter.Selects() || in.filter.Frames != analysis.AllFrames {
			p = analysis.Trim(p, in.filter.Span(&p.Meta))
		}
		// Most formats have no room for notes, and one may say that the input was cut.
		for _, note := range slices.Concat(qualityNotes(p), p.Notes) {
			fmt.Fprintln(os.Stderr, "jsprof: note:", safetext.Line(note))
		}
		if name == "html" || name == "svg" {
			p = in.filter.Noted(p, true)
		}
		return format.WriteFile(path, p, name, format.Options{WithSources: true})
	}
	return command
}

// qualityNotes tell of a crash and of any lost sample, since the viewers of other tools will not.
func qualityNotes(p *profile.Profile) (notes []string) {
	if note := p.Meta.CrashNote(); note != "" {
		notes = append(notes, note)
	}
	if p.Lost() > 0 {
		notes = append(notes, "The profile has "+report.QualityPhrase(&analysis.Weigh(p.WeighedBy(0)).Totals)+".")
	}
	return notes
}

func outputFormat(path, name string) (string, error) {
	names := strings.Join(format.Names(), ", ")
	switch {
	case path == "":
		return "", usageError("name the file to write with -o, or give -o - for standard output")
	case name != "" && !slices.Contains(format.Names(), name):
		return "", usageError("cannot write format %q; choose one of %s", name, names)
	case name != "":
		return name, nil
	}
	name, ok := format.ForPath(path)
	if !ok {
		return "", usageError("cannot tell a format from the name %q; give --format, one of %s", path, names)
	}
	return name, nil
}

// refuseInputAsOutput also sees through links, and through a redirected standard input or output.
func refuseInputAsOutput(args []string, output string) error {
	stat := func(path string, standard *os.File) os.FileInfo {
		info, err := os.Stat(path)
		if path == "-" {
			info, err = standard.Stat()
		}
		if err != nil || !info.Mode().IsRegular() {
			return nil
		}
		return info
	}
	paths, err := inputPaths(args)
	if err != nil {
		return err
	}
	target := stat(output, os.Stdout)
	for _, path := range paths {
		if os.SameFile(stat(path, os.Stdin), target) {
			return fmt.Errorf("%s is an input, and would be overwritten; give -o another name", output)
		}
	}
	return nil
}
