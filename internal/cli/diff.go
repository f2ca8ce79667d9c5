package cli

import (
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

func diffCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "diff BEFORE AFTER",
		Short: "Show which functions changed between two runs by more than noise",
		Example: `  jsprof diff main.jsprof branch.jsprof
  jsprof diff main.jsprof branch.jsprof --markdown --fail-above 2`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 2 {
				return fmt.Errorf("name two profiles, BEFORE and AFTER, not %d", len(args))
			}
			if args[0] == "-" && args[1] == "-" {
				return errors.New("standard input can be read only once")
			}
			return nil
		},
	}
	var limit percentFlag
	command.Flags().Var(&limit, "fail-above", "exit with status 3 if a function's significant increase exceeds this share of BEFORE's total")
	out, in := addOutputFlags(command, 20), addInputFlags(command)
	command.RunE = func(_ *cobra.Command, args []string) error {
		in.readFor(out)
		runs, err := in.loadPair(args)
		if err != nil {
			return err
		}
		d, err := analysis.Compare(runs[0], runs[1])
		if err != nil {
			return err
		}
		for i, name := range []string{"BEFORE", "AFTER"} {
			for _, note := range runs[i].Notes {
				d.Notes = append(d.Notes, name+": "+note)
			}
		}
		if err := report.WriteDiff(os.Stdout, d, out.rows(), out.style()); err != nil {
			return err
		}
		if worse := d.Regressions(limit.value); limit.set && len(worse) > 0 {
			return &exitError{exitRegression, fmt.Errorf("%s grew by %.1f%% of BEFORE's total, which is above the limit of %s",
				worse[0].Name, 100*float64(worse[0].Delta())/float64(d.Before.Weight), &limit)}
		}
		return nil
	}
	return command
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
	for i, arg := range args {
		// An empty recording would pass every limit.
		if runs[i].Samples.Len() == 0 {
			return runs, fmt.Errorf("%s has no samples to compare", arg)
		}
		if runs[i], err = in.apply(runs[i]); err != nil {
			return runs, fmt.Errorf("%s: %w", arg, err)
		}
	}
	return runs, nil
}
