package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/jsprof/jsprof/internal/inside/calltrace"
	"github.com/jsprof/jsprof/internal/inside/calltrace/calltree"
	"github.com/jsprof/jsprof/internal/route"
	"github.com/jsprof/jsprof/internal/route/gojarun"
	"github.com/jsprof/jsprof/internal/sink"
	"github.com/jsprof/jsprof/profile"
)

func traceCommand() *cobra.Command {
	var (
		flags   sessionFlags
		what    target
		options calltrace.Options
	)
	command := &cobra.Command{
		Use:   "trace [flags] (-- COMMAND... | SCRIPT)",
		Short: "Count every call of a command or a script",
		Long: `Count every call, with its callers, in the Node.js processes that a command starts or
in a script on the embedded engine. Files on disk are not changed.
console.profile(title) and console.profileEnd(title) mark parts that --title selects.

A PATTERN matches whole parts of a file's path, and may hold *, ** and ?.`,
		Example: `  jsprof trace -- node app.js
  jsprof trace --time --exclude node_modules -- npm test
  jsprof trace --include 'src/**/*.js' -- node build.js`,
		DisableFlagsInUseLine: true,
		RunE: func(c *cobra.Command, args []string) error {
			if err := what.parse(c, args); err != nil {
				return err
			}
			if slices.Contains(options.Include, "") || slices.Contains(options.Exclude, "") {
				return usageError("--include and --exclude need a pattern, such as src or '*.test.js'")
			}
			meta := profile.Meta{ValueTypes: calltree.ValueTypes(options.Timed)}
			return flags.run(what, meta, route.Options{}, func(what target, opts route.Options) (route.Route, error) {
				return pickTracer(what, options, opts)
			})
		},
	}
	flags.add(command)
	f := command.Flags()
	f.BoolVar(&options.Timed, "time", false, "also measure self and total time, at about twice the cost")
	f.StringArrayVar(&options.Include, "include", nil, "trace only the files that match this `PATTERN`; may be repeated")
	f.StringArrayVar(&options.Exclude, "exclude", nil, "do not trace the files that match this `PATTERN`; may be repeated")
	return command
}

func pickTracer(what target, options calltrace.Options, opts route.Options) (route.Route, error) {
	if what.script != nil {
		return gojarun.Trace(what.script, options, opts)
	}
	return func(ctx context.Context, rec *sink.Recording) error {
		return calltrace.Node(ctx, rec, what.command, options, opts.Start)
	}, nil
}
