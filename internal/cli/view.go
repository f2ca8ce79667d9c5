package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/pkg/browser"
	"github.com/spf13/cobra"

	"github.com/jsprof/jsprof/format"
	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/internal/heap/heapfile"
	"github.com/jsprof/jsprof/internal/route"
	"github.com/jsprof/jsprof/internal/text/jsimport"
	"github.com/jsprof/jsprof/internal/view/web"
	"github.com/jsprof/jsprof/internal/view/web/server"
	"github.com/jsprof/jsprof/profile"
)

func viewCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "view FILE | BEFORE AFTER",
		Short: "Explore a profile or a heap, or compare two, in the browser",
		Long:  "Explore a profile or a heap, or compare two, in the browser.\n\nPrints the page's URL and serves it until Ctrl-C. The profiles in a folder are merged.",
		Example: `  jsprof view app.jsprof
  jsprof view main.jsprof branch.jsprof
  jsprof view monday.heap friday.heap`,
		Args: cobra.MatchAll(needFiles, func(_ *cobra.Command, args []string) error {
			if len(args) > 2 {
				return fmt.Errorf("name one profile, or two to compare, not %d; to merge several, name their folder or use jsprof convert", len(args))
			}
			return nil
		}),
	}
	address := command.Flags().String("listen", "127.0.0.1:0", "serve on this loopback `address`; port 0 is any free one")
	noOpen := command.Flags().Bool("no-open", false, "do not start a browser")
	in := addInputFlags(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		s, err := server.Listen(*address)
		if _, malformed := errors.AsType[*net.AddrError](err); malformed || errors.Is(err, server.ErrNotLoopback) {
			return usageError("--listen %s: %w", *address, err)
		} else if err != nil {
			return fmt.Errorf("%w; give --listen another port, or port 0 for any free one", err)
		}
		defer s.Close()
		go web.BuildPage() //nolint:errcheck // Serve gets the same result
		viewer, err := in.anyViewer(command.Context(), args)
		if err != nil {
			return err
		}
		ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		fmt.Println(s.URL())
		fmt.Fprintln(os.Stderr, "jsprof: serving the viewer until Ctrl-C")
		if !*noOpen {
			go openBrowser(s.LaunchURL())
		}
		return s.Serve(ctx, viewer)
	}
	return command
}

// anyViewer reads the files as profiles or, if they are none, as heaps.
func (in *input) anyViewer(ctx context.Context, args []string) (server.Viewer, error) {
	viewer, err := in.viewer(args)
	if !errors.Is(err, format.ErrUnknown) || slices.Contains(args, "-") {
		return viewer, err
	}
	var heaps []route.Heap
	var names []string
	for _, path := range args {
		heaps, names = append(heaps, route.HeapOfFile(path, false)), append(names, filepath.Base(path))
	}
	result, heapErr := takeCensus(ctx, heaps, "")
	switch {
	case errors.Is(heapErr, heapfile.ErrUnknown):
		return nil, err
	case heapErr != nil:
		return nil, heapErr
	case in.filter.Selects():
		return nil, usageError("a heap has no samples to filter; leave the filters out")
	}
	return &web.HeapViewer{Name: strings.Join(names, " → "), Census: result}, nil
}

func (in *input) viewer(args []string) (*web.Viewer, error) {
	if _, err := inputPaths(args); err != nil {
		return nil, err
	}
	runs := make([]*profile.Profile, len(args))
	for i, arg := range args {
		var err error
		if runs[i], err = in.read(arg); err != nil {
			return nil, err
		}
	}
	last, names := len(args)-1, args
	if filepath.Base(args[0]) != filepath.Base(args[last]) || last == 0 {
		names = []string{filepath.Base(args[0]), filepath.Base(args[last])}
	}
	choices := web.Choices{Frames: []analysis.Frames{analysis.JSFrames}, Values: valuesOf(runs)}
	if in.filter.Own.Has(runs[last]) || in.filter.Frames == analysis.OwnFrames {
		choices.Frames = append(choices.Frames, analysis.OwnFrames)
	}
	if analysis.Folds(runs[last]) || in.filter.Frames == analysis.AllFrames {
		choices.Frames = append(choices.Frames, analysis.AllFrames)
	}
	return web.NewViewer(func(reading web.Reading) (input web.Input, err error) {
		filter := in.filter
		filter.Frames, filter.Value = reading.Frames, reading.Value
		if last == 0 {
			filter.Files = &jsimport.Disk{}
		}
		input = web.Input{Name: names[1], Path: args[last], Filter: filter}
		if input.Profile, err = filter.Apply(runs[last]); err != nil {
			return input, err
		}
		input.Profile = filter.Noted(input.Profile, false)
		if last > 0 {
			input.BeforeName = names[0]
			input.Before, err = filter.Apply(runs[0])
		}
		return input, err
	}, web.Reading{Frames: cmp.Or(in.filter.Frames, analysis.JSFrames), Value: in.filter.Value}, choices)
}

// valuesOf returns the names for --value that every run has.
func valuesOf(runs []*profile.Profile) []string {
	names := []string{profile.CPUTime.Name}
	for _, t := range runs[0].Meta.ValueTypes {
		if t != profile.CPUTime && t != profile.SampleCount {
			names = append(names, t.Name)
		}
	}
	return slices.DeleteFunc(names, func(name string) bool {
		return slices.ContainsFunc(runs, func(p *profile.Profile) bool {
			_, err := analysis.WithValue(p, name)
			return err != nil
		})
	})
}

func openBrowser(url string) {
	browser.Stdout, browser.Stderr = io.Discard, io.Discard
	if err := browser.OpenURL(url); err != nil {
		fmt.Fprintln(os.Stderr, "jsprof: could not start a browser; open the URL above in one")
	}
}
