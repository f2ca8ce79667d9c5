package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"time"

	"github.com/spf13/cobra"

	"github.com/jsprof/jsprof/internal/heap/census"
	"github.com/jsprof/jsprof/internal/heap/graph"
	"github.com/jsprof/jsprof/internal/heap/heapfile"
	"github.com/jsprof/jsprof/internal/route"
	"github.com/jsprof/jsprof/internal/system/filelock"
	"github.com/jsprof/jsprof/internal/view/report"
)

func heapCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "heap (--pid PID [--growth 30s] | FILE [LATER])",
		Short: "Show what fills a heap, what holds it, and what grows",
		Long: "Show a heap's classes, each with the path that keeps it alive.\n\n" +
			"A running Node.js process stops while its heap is copied, and nothing is written to it.\n" +
			"FILE is a capture from -o, a .heapsnapshot or a core file. Two files are compared.",
		Example: `  jsprof heap --pid 4242
  jsprof heap --pid 4242 --growth 30s
  jsprof heap --pid 4242 -o app.heapsnapshot
  jsprof heap monday.heap friday.heap`,
		Args: cobra.MaximumNArgs(2),
	}
	flags := command.Flags()
	pid := flags.IntP("pid", "p", 0, "read the process with this `PID`")
	growth := flags.Duration("growth", 0, "read it again after this `time`, and show what grew")
	path := flags.StringP("output", "o", "", "also write a capture to this `file`, or a snapshot for Chrome DevTools if it ends in .heapsnapshot")
	withValues := flags.Bool("with-values", false, "show and write the contents of strings, and keys that may be data")
	out := addTableFlags(command, 20)
	command.RunE = func(c *cobra.Command, args []string) error {
		var heaps []route.Heap
		switch byPID, grows := flags.Changed("pid"), flags.Changed("growth"); {
		case byPID == (len(args) > 0), byPID && *pid <= 0:
			return usageError("name either a process with --pid, or one or two files; jsprof ps lists processes")
		case grows && (!byPID || *growth <= 0):
			return usageError("--growth needs --pid and a time such as 30s; to compare files, name two")
		case *path == "-":
			return usageError("-o needs the name of a file, since the table goes to standard output")
		case grows:
			heaps = []route.Heap{route.HeapOfProcess(*pid, *withValues), after(*growth, route.HeapOfProcess(*pid, *withValues))}
		case byPID:
			heaps = []route.Heap{route.HeapOfProcess(*pid, *withValues)}
		}
		for _, file := range args {
			heaps = append(heaps, route.HeapOfFile(file, *withValues))
		}
		// A bad name must not cost the process a stop.
		if *path != "" {
			if err := cmp.Or(refuseInputAsOutput(args, *path), filelock.CheckWritable(*path)); err != nil {
				return err
			}
		}
		result, err := takeCensus(c.Context(), heaps, *path)
		if err != nil {
			return err
		}
		return report.WriteHeap(os.Stdout, result, out.rows(), out.style())
	}
	return command
}

// after puts a reading off until some time from now. Ctrl-C ends the wait early.
func after(wait time.Duration, heap route.Heap) route.Heap {
	due := time.Now().Add(wait)
	return func(ctx context.Context, use func(*graph.Graph) error) error {
		waiting, stop := signal.NotifyContext(ctx, os.Interrupt)
		select {
		case <-waiting.Done():
		case <-time.After(time.Until(due)):
		}
		stop()
		if err := heap(ctx, use); err != nil {
			return fmt.Errorf("the second reading failed: %w", err)
		}
		return nil
	}
}

// takeCensus adds up one heap, or compares two. The last is written to path, if there is one.
func takeCensus(ctx context.Context, heaps []route.Heap, path string) (result *census.Census, err error) {
	for n, heap := range heaps {
		err := heap(ctx, func(g *graph.Graph) error {
			if path != "" && n == len(heaps)-1 {
				if err := heapfile.WriteFile(path, g); err != nil {
					return err
				}
				fmt.Fprintln(os.Stderr, "jsprof: wrote", path)
			}
			if now := census.Take(g); result == nil {
				result = now
			} else {
				result = census.Compare(result, now)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return result, nil
}
