// Package cli holds one file for each command: flags in, a call, text out.
package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/jsprof/jsprof/internal/text/safetext"
)

// commands lists the constructor of each subcommand, in the order of the help text.
func commands() []*cobra.Command {
	return []*cobra.Command{
		recordCommand(),
		traceCommand(),
		topCommand(),
		dumpCommand(),
		heapCommand(),
		psCommand(),
		doctorCommand(),
		reportCommand(),
		deoptsCommand(),
		diffCommand(),
		convertCommand(),
		viewCommand(),
		agentCommand(),
	}
}

// Exit statuses.
const (
	exitFailure = 1
	exitUsage   = 2
)

// exitError ends jsprof with a status of its own. A nil cause prints nothing.
type exitError struct {
	status int
	cause  error
}

func (e *exitError) Error() string { return fmt.Sprint(e.cause) }
func (e *exitError) Unwrap() error { return e.cause }

func usageError(format string, args ...any) error {
	return &exitError{exitUsage, fmt.Errorf(format, args...)}
}

// NewRoot returns the jsprof command with all its subcommands.
func NewRoot() *cobra.Command {
	root := &cobra.Command{
		Use:           "jsprof",
		Short:         "Profile JavaScript programs that nobody prepared for it",
		Version:       version(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetVersionTemplate("jsprof {{.Version}}\n")
	root.AddCommand(commands()...)
	return root
}

// Main runs the command line and returns the exit status.
func Main(args []string) int {
	cobra.EnableCommandSorting = false
	root := NewRoot()
	root.SetArgs(args)
	// Whatever fails before a command starts to run is a mistake in its arguments.
	status := exitUsage
	for _, command := range root.Commands() {
		if run := command.RunE; run != nil {
			command.RunE = func(c *cobra.Command, args []string) error {
				status = exitFailure
				return run(c, args)
			}
		}
	}
	command, err := root.ExecuteC()
	if err == nil {
		return 0
	}
	if exit, ok := errors.AsType[*exitError](err); ok {
		status, err = exit.status, exit.cause
	}
	if err != nil {
		printError(err)
		if status == exitUsage {
			fmt.Fprintf(os.Stderr, "See '%s --help'.\n", command.CommandPath())
		}
	}
	return status
}

func printError(err error) { fmt.Fprintln(os.Stderr, "jsprof:", safetext.Lines(err.Error())) }
