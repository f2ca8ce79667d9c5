package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/internal/view/report"
	"github.com/jsprof/jsprof/profile"
)

const exitRegression = 3

// percentFlag is a share such as "5" or "5%".
type percentFlag struct {
	value float64
	set   bool
}

func (f *percentFlag) Type() string { return "percent" }

func (f *percentFlag) String() string {
	if !f.set {
		return ""
	}
	return strconv.FormatFloat(f.value, 'g', -1, 64) + "%"
}

func (f *percentFlag) Set(text string) error {
	value, err := strconv.ParseFloat(strings.TrimSuffix(text, "%"), 64)
	if err != nil || value < 0 || math.IsNaN(value) {
		return errors.New("give a percentage, such as 5")
	}
	*f = percentFlag{value, true}
	return nil
}

var sideNames = [2]string{"BEFORE", "AFTER"}

func diffCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "diff BEFORE AFTER",
		Short: "Show which functions changed between two runs by more than noise",
		Long: "Show which functions changed between two runs by more than noise.\n\n" +
			"BEFORE and AFTER are profiles or, with --runs, command lines to record in turn.",
		Example: `  jsprof diff main.jsprof branch.jsprof
  jsprof diff main.jsprof branch.jsprof --markdown --fail-above 2
  jsprof diff --runs 20 'node main/bench.js' 'node branch/bench.js' --fail-above 2`,
	}
	var limit percentFlag
	command.Flags().Var(&limit, "fail-above", "exit with status 3 if a significant increase exceeds this share of BEFORE's total")
	most := command.Flags().Int("runs", 0, "record two commands in turn, each up to `N` times, and stop once the answer is clear")
	command.Args = func(c *cobra.Command, args []string) error {
		switch records := c.Flags().Changed("runs"); {
		case records && (len(args) != 2 || strings.TrimSpace(args[0]) == "" || strings.TrimSpace(args[1]) == ""):
			return errors.New("give two commands, each in quotes: --runs 20 'node old.js' 'node new.js'")
		case records && *most < 2:
			return errors.New("--runs must be at least 2; 20 finds most changes of 5%")
		case len(args) != 2:
			return fmt.Errorf("name two profiles, BEFORE and AFTER, not %d", len(args))
		case args[0] == "-" && args[1] == "-":
			return errors.New("standard input can be read only once")
		default:
			return nil
		}
	}
	out, in := addOutputFlags(command, 20), addInputFlags(command)
	command.RunE = func(c *cobra.Command, args []string) (err error) {
		var runs [2]*profile.Profile
		var paired *analysis.Paired
		in.readFor(out)
		if *most > 0 {
			runs, paired, err = in.recordInTurn(c.Context(), args, *most, cmp.Or(limit.value, worthFinding))
		} else {
			runs, err = in.loadPair(args)
		}
		if err != nil {
			return err
		}
		d, err := in.filter.Own.Compare(runs[0], runs[1], paired)
		if err != nil {
			return err
		}
		for side, name := range sideNames {
			for _, note := range runs[side].Notes {
				d.Notes = append(d.Notes, name+": "+note)
			}
		}
		if err := report.WriteDiff(os.Stdout, d, out.rows(), out.style()); err != nil {
			return err
		}
		return gate(d, runs, &limit)
	}
	return command
}

// gate returns the error that a comparison ends with.
func gate(d *analysis.Diff, runs [2]*profile.Profile, limit *percentFlag) error {
	for side, name := range sideNames {
		// A run that stops early looks faster.
		if crash := runs[side].Meta.Crash; crash != "" {
			return fmt.Errorf("%s crashed (%s), so the comparison says nothing of its speed; record it again", name, crash)
		}
		// Two runs of a linter may both end so, and still be worth a look.
		if status := analysis.FailureStatus(runs[side]); status != 0 && (limit.set || status != analysis.FailureStatus(runs[1-side])) {
			return fmt.Errorf("%s exited with status %d, and may not have done all its work; record a run that succeeds", name, status)
		}
	}
	if !limit.set {
		return nil
	}
	share := func(weight int64) float64 { return 100 * float64(weight) / float64(max(d.Before.Weight, 1)) }
	if worse := d.Regressions(limit.value); len(worse) > 0 {
		return &exitError{status: exitRegression, cause: fmt.Errorf("%s grew by %.1f%% of BEFORE's total, which is above the limit of %s",
			worse[0].Name, share(worse[0].Growth), limit)}
	}
	if d.Paired != nil && d.Paired.Exceeds(limit.value) {
		change, _, _ := d.Paired.Change()
		return &exitError{status: exitRegression, cause: fmt.Errorf("the total grew by %.1f%%, which is above the limit of %s", change, limit)}
	}
	if share(d.Undecided) > limit.value {
		printError(fmt.Errorf("undecided: the total grew by %.1f%%, and two files cannot tell whether the program or the machine was slower; --runs can", share(d.Undecided)))
	}
	return nil
}

func (in *input) loadPair(args []string) (runs [2]*profile.Profile, err error) {
	var readers errgroup.Group
	for i, arg := range args {
		readers.Go(func() (err error) {
			runs[i], err = in.read(arg)
			return err
		})
	}
	if err := readers.Wait(); err != nil {
		return runs, err
	}
	var unmatched error
	for i, arg := range args {
		// An empty recording would pass every limit.
		if runs[i].Samples.Len() == 0 {
			return runs, fmt.Errorf("%s has no samples to compare", arg)
		}
		kept, err := in.apply(runs[i])
		// The function in focus may be new, or gone.
		if _, lacks := errors.AsType[*analysis.NoMatchError](err); lacks && unmatched == nil {
			unmatched, kept = err, profile.NewBuilder(runs[i].Meta).Profile
			kept.Notes = runs[i].Notes
		} else if err != nil {
			return runs, fmt.Errorf("%s: %w", arg, err)
		}
		runs[i] = kept
	}
	return runs, nil
}
