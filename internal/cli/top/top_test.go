package top

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/jsprof/jsprof/internal/analysis/analysistest"
	"github.com/jsprof/jsprof/internal/cli/tally"
	"github.com/jsprof/jsprof/internal/sink"
	"github.com/jsprof/jsprof/internal/view/report"
	"github.com/jsprof/jsprof/profile"
)

// screen drives a model as a terminal and a sampler would.
type screen struct {
	*testing.T
	model   *model
	builder *analysistest.Builder
	paused  []bool
}

func newScreen(t *testing.T) *screen {
	s := &screen{T: t, model: newModel(Options{PID: 1, Window: 3 * time.Second}, report.Style{}), builder: analysistest.New()}
	s.model.pauses = func(state bool) { s.paused = append(s.paused, state) }
	s.model.Update(tea.WindowSizeMsg{Width: 80, Height: 16})
	return s
}

// second flushes what was added to the builder as one second of samples.
func (s *screen) second() {
	parts := make(chan tally.Part, 1)
	if _, err := (&store{parts: parts}).Save(s.builder.Profile); err != nil {
		s.Fatal(err)
	}
	s.builder.ClearEvents()
	part := <-parts
	part.Length = time.Second
	s.model.Update(part)
}

func (s *screen) press(keys ...string) {
	for _, key := range keys {
		s.model.press(key)
	}
}

// expect takes regular expressions; one that starts with "!" must not match.
func (s *screen) expect(patterns ...string) {
	s.Helper()
	text := ansi.Strip(s.model.View().Content)
	for _, pattern := range patterns {
		pattern, absent := strings.CutPrefix(pattern, "!")
		if regexp.MustCompile("(?m)"+pattern).MatchString(text) == absent {
			s.Errorf("%q (absent: %v) on this screen:\n%s", pattern, absent, text)
		}
	}
}

func TestTheTableCoversItsWindowAndNowTheLastSecond(t *testing.T) {
	s := newScreen(t)
	s.expect("Waiting for samples")
	s.builder.Run(900, "main;startup;memcpy kind=native")
	s.second()
	s.builder.Run(250, "main;serve")
	s.second()
	s.expect("25% CPU now", `^> +900 ms .* startup`, `^ +25% +250 ms .* serve`, "!memcpy")
	s.press("s")
	s.expect(`^>.* main`, "sort:total")
	s.press("s")
	s.expect(`^>.* serve`)
	s.second()
	s.second()
	s.expect("0% CPU now", "serve", "!startup")
}

func TestPauseAndClear(t *testing.T) {
	s := newScreen(t)
	s.builder.Run(10, "before")
	s.second()
	s.press("p")
	for range 5 {
		s.builder.Run(10, "during")
		s.second()
	}
	s.expect("PAUSED", "before", "!during")
	s.press("p", "c")
	s.expect("!PAUSED", "!before")
	s.builder.Run(10, "after")
	s.second()
	s.expect("after", "!before")
	if len(s.paused) != 2 || !s.paused[0] || s.paused[1] {
		t.Errorf("the sampler was told %v", s.paused)
	}
}

func TestCallersThreadsAndTheCursor(t *testing.T) {
	s := newScreen(t)
	s.builder.Run(30, "main;a").Run(20, "main;route;b").Run(5, "main;route;b;leaf").On(2, "worker").Run(10, "job")
	s.second()
	s.press("down")
	s.builder.On(1, "node").Run(50, "main;route;b")
	s.second()
	s.expect(`^>.* b\b`)
	s.press("enter")
	s.expect(`Callers of b\n.*\n +75.0 ms .* route`, `Called by b\n.*\n +5.0 ms .* leaf`)
	s.press("esc", "t", "down")
	s.expect(`^>.* worker +1/2`)
	s.press("enter")
	s.expect("thread worker 2", "job", "!route")
	s.press("esc")
	s.expect("job", "route")
}

func TestAnyKeysOnAnyScreen(t *testing.T) {
	keys := []string{"down", "pgdown", "enter", "b", "t", "c", "s", "esc", "up"}
	for _, size := range []tea.WindowSizeMsg{{}, {Width: 1, Height: 1}, {Width: 30, Height: 6}} {
		for i := range len(keys) * len(keys) * len(keys) {
			s := newScreen(t)
			s.model.Update(size)
			for ; i > 0; i /= len(keys) {
				s.builder.Run(2, "main;f\x1b[2J@a.js:1:1 line=2").Run(1, "").Run(1, "(idle)")
				s.second()
				s.press(keys[i%len(keys)])
				if text := s.model.View().Content; strings.Count(text, "\n") >= max(size.Height, 1) || strings.Contains(text, "\x1b[2J") {
					t.Fatalf("%v: %q", size, text)
				}
			}
		}
	}
}

func TestWithoutATerminalTablesArePrinted(t *testing.T) {
	out, err := os.Create(filepath.Join(t.TempDir(), "out"))
	if err != nil {
		t.Fatal(err)
	}
	defer out.Close()
	opts := Options{PID: 7, Window: time.Minute, Meta: profile.Meta{ValueTypes: []profile.ValueType{profile.CPUTime}}}
	route := func(_ context.Context, rec *sink.Recording) error {
		(&analysistest.Builder{Builder: rec.Builder()}).Run(5, "hot")
		time.Sleep(20 * time.Millisecond) // a tick of Windows' clock
		return rec.Flush()
	}
	if err := Run(t.Context(), route, opts, out, out); err != nil {
		t.Fatal(err)
	}
	if text, _ := os.ReadFile(out.Name()); !regexp.MustCompile(`(?s)hot.*Process 7 has exited`).Match(text) {
		t.Errorf("printed:\n%s", text)
	}
	denied := errors.New("denied")
	if err := Run(t.Context(), func(context.Context, *sink.Recording) error { return denied }, opts, out, out); !errors.Is(err, denied) {
		t.Errorf("error %v", err)
	}
}

func TestAllocationsAndMemory(t *testing.T) {
	s := newScreen(t)
	s.builder, s.model.Column = analysistest.New(profile.CPUTime, profile.AllocBytes), 1
	s.builder.Add("main;serve", int64(250*time.Millisecond), 0).Add("main;parse", 0, 3e6).Add("main;format", 0, 1e6)
	s.builder.Mark(profile.Marker{Kind: profile.MarkerCounter, Name: profile.CounterHeap, Count: 75e6}, "")
	s.second()
	s.expect("25% CPU and 4 MB/s now", "^2 samples", "^Heap: 75 MB", `^> +75% +3,000.0 kB .* parse`, "!serve")
	s.press("v")
	s.expect("25% CPU now", "^1 sample", `^> +25% +250.0 ms .* serve`, "!parse")
}
