// Package top shows a recording live, as a table of its last minute.
package top

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"golang.org/x/term"

	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/internal/cli/tally"
	"github.com/jsprof/jsprof/internal/route"
	"github.com/jsprof/jsprof/internal/sink"
	"github.com/jsprof/jsprof/internal/system/ending"
	"github.com/jsprof/jsprof/internal/view/report"
	"github.com/jsprof/jsprof/profile"
)

// Options say what is watched.
type Options struct {
	PID int
	// Meta is completed by the route.
	Meta profile.Meta
	// Column is that of the value which is shown at first.
	Column int
	// Window is how far back the table reaches.
	Window time.Duration
	// Frames says which frames are shown, and Own what more counts as the user's own code.
	Frames analysis.Frames
	Own    analysis.Own
	// Pause leads to the route.
	Pause chan<- bool
}

// backlog is how many flushes may wait for a slow terminal before sampling does.
const backlog = 64

// printedRows is the length of a table that is printed, not drawn.
const printedRows = 15

// Run shows what a route samples until the user quits, the route ends or ctx is done.
// It leaves the last table on the screen.
func Run(ctx context.Context, route route.Route, opts Options, in, out *os.File) error {
	sampling, stop := context.WithCancel(ctx)
	defer stop()
	watch := ending.Of(opts.PID)
	defer watch.Close()
	parts, ended := make(chan tally.Part, backlog), make(chan error, 1)
	go func() {
		opts.Meta.Start = time.Now()
		ended <- route(sampling, sink.New(opts.Meta, &store{parts: parts, last: opts.Meta.Start, cutter: tally.Cutter{Frames: opts.Frames, Own: opts.Own}}))
		close(parts)
	}()

	m := newModel(opts, report.StyleFor(out, report.Text))
	var shown error
	if term.IsTerminal(int(in.Fd())) && term.IsTerminal(int(out.Fd())) && os.Getenv("TERM") != "dumb" {
		m.pauses = newSwitch(sampling, opts.Pause)
		shown = draw(m, parts, in, out)
	} else {
		shown = printEach(m, parts, out)
	}
	targetEnded := sampling.Err() == nil && !m.quit && shown == nil
	stop()
	for range parts { // the route's last flush
	}
	if err := <-ended; err != nil && !errors.Is(err, ctx.Err()) && !errors.Is(err, context.Canceled) {
		return err
	}
	if crash := watch.Crash(); targetEnded && crash != "" {
		_, shown = fmt.Fprintf(out, "Process %d has crashed (%s).\n", opts.PID, crash)
	} else if targetEnded {
		_, shown = fmt.Fprintf(out, "Process %d has exited.\n", opts.PID)
	}
	return shown
}

func draw(m *model, parts <-chan tally.Part, in, out *os.File) error {
	// What keeps the route from attaching is printed with no flash of an empty screen.
	select {
	case first, ok := <-parts:
		if !ok {
			return nil
		}
		m.add(first)
	case <-time.After(200 * time.Millisecond):
	}
	// Drawing is idle work beside a production process, so it is done sparingly.
	program := tea.NewProgram(m, tea.WithInput(in), tea.WithOutput(out), tea.WithFPS(15), tea.WithoutSignalHandler())
	go func() {
		for p := range parts {
			program.Send(p)
		}
		program.Quit()
	}()
	if _, err := program.Run(); err != nil {
		return fmt.Errorf("drawing on the terminal: %w", err)
	}
	return printTable(m, out)
}

func printEach(m *model, parts <-chan tally.Part, out io.Writer) error {
	var unprinted time.Duration
	for p := range parts {
		m.add(p)
		// A flush that is meant to come each second may be a little early.
		if unprinted += p.Length; unprinted >= 9*time.Second/10 {
			if err := printTable(m, out); err != nil {
				return err
			}
			unprinted = 0
		}
	}
	if unprinted > 0 {
		return printTable(m, out)
	}
	return nil
}

func printTable(m *model, out io.Writer) error {
	if m.weights == nil {
		return nil
	}
	lines := append(m.header(), m.tableLines(m.rows[:min(len(m.rows), printedRows)])...)
	if m.by != analysis.ByRoute && m.route == "" && analysis.HasRoutes(m.weights.Profile) {
		routes := m.weights.Table(analysis.ByRoute)
		lines = append(append(lines, ""), report.TableLines(routes, routes.Rows[:min(len(routes.Rows), printedRows)], m.style)...)
	}
	_, err := io.WriteString(out, strings.Join(lines, "\n")+"\n\n")
	return err
}

// newSwitch returns a function that passes the latest state on to a route, and never waits for it.
func newSwitch(ctx context.Context, route chan<- bool) func(bool) {
	latest := make(chan bool, 1)
	go func() {
		for {
			select {
			case state := <-latest:
				select {
				case route <- state:
				case <-ctx.Done():
				}
			case <-ctx.Done():
				return
			}
		}
	}()
	return func(state bool) {
		select {
		case <-latest:
		default:
		}
		latest <- state
	}
}
