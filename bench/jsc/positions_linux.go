package main

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"time"

	"github.com/jsprof/jsprof/internal/inside/switches"
	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/outside/jsc"
	"github.com/jsprof/jsprof/internal/outside/sampler"
	"github.com/jsprof/jsprof/internal/outside/sampler/perf"
	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/target/live"
	"github.com/jsprof/jsprof/internal/outside/walk"
	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/internal/text/jstext"
	"github.com/jsprof/jsprof/profile"
)

// share counts how often something held.
type share struct{ held, of int }

func (s *share) add(held bool) {
	if s.of++; held {
		s.held++
	}
}

func (s share) String() string {
	return fmt.Sprintf("%.1f%% of %d", 100*float64(s.held)/float64(max(s.of, 1)), s.of)
}

type tally struct {
	whole, inlined, lines share
	texts                 map[*site.Script]jstext.Lines
}

// positions has the engine keep its own map of the code, and reads each sample twice: with that map and without.
func (t *tally) positions(bun string, program testenv.Program) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	s, err := perf.New(perf.Options{Period: time.Millisecond})
	if err != nil {
		return err
	}
	defer s.Close()
	var walkers [2]*walk.Walker
	for i := range walkers {
		walkers[i] = walk.New(walk.Options{System: live.System{}, Engines: []engine.Engine{jsc.Engine{Estimates: i == 0}}, Controls: s, Probes: true})
	}
	command := exec.Command(bun, program.Args...)
	command.Dir, command.Env = program.Dir, append(os.Environ(), "BUN_JSC_"+switches.ExactOption)
	if err := s.FollowNextChild(); err != nil {
		return err
	}
	if err := command.Start(); err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- command.Wait() }()
	t.texts = map[*site.Script]jstext.Lines{}
	for ; len(ended) == 0; s.Wait(4 * time.Millisecond) {
		walkers[0].NextRound()
		walkers[1].NextRound()
		s.Drain(func(e *sampler.Event) {
			var stacks [2][]*site.Site
			for i, w := range walkers {
				w.Batch.Reset()
				w.Handle(e)
				for event, stack := range w.Batch.Events() {
					if event.Marker == nil && e.Kind == sampler.Sample {
						stacks[i] = stack
					}
				}
			}
			t.add(stacks[0], stacks[1])
		}, false)
	}
	return nil
}

func isScript(s *site.Site) bool { return s.Function().Kind == profile.KindJS }

func (t *tally) add(estimated, exact []*site.Site) {
	top := slices.IndexFunc(estimated, isScript)
	if top < 0 {
		return
	}
	t.whole.add(!slices.ContainsFunc(estimated, func(s *site.Site) bool {
		return s.Function().Name == profile.NameTruncated || s.Function().Kind == profile.KindUnknown
	}))
	if len(exact) != len(estimated) {
		return
	}
	guess, truth := estimated[top].Frames, exact[top].Frames
	if guess[0].Flags&profile.Estimated == 0 || truth[0].Flags&profile.Estimated != 0 || guess[0].Tier < profile.TierMid {
		return
	}
	same := slices.EqualFunc(guess, truth, func(a, b site.Frame) bool {
		return a.Function.Name == b.Function.Name && a.Function.Start == b.Function.Start
	})
	t.inlined.add(same)
	t.lines.add(same && t.line(guess[len(guess)-1]) == t.line(truth[len(truth)-1]))
}

func (t *tally) line(f site.Frame) int32 {
	script := f.Function.Script
	if script == nil {
		return 0
	}
	lines, ok := t.texts[script]
	if !ok {
		lines = jstext.IndexLines(script.Text.String())
		t.texts[script] = lines
	}
	line, _ := lines.Position(f.Offset)
	return line
}
