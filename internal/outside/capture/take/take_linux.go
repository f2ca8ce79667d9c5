package take

import (
	"os/exec"
	"runtime"
	"time"

	"github.com/jsprof/jsprof/internal/outside/capture"
	"github.com/jsprof/jsprof/internal/outside/pipeline"
	"github.com/jsprof/jsprof/internal/outside/sampler"
	"github.com/jsprof/jsprof/internal/outside/sampler/perf"
	"github.com/jsprof/jsprof/internal/outside/target/live"
	"github.com/jsprof/jsprof/internal/outside/walk"
)

// Command runs a command to its end under perf, and drains at an interval. keep, if set, selects the events.
func Command(command *exec.Cmd, period, interval time.Duration, keep func(*sampler.Event) bool) (*capture.Capture, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	s, err := perf.New(perf.Options{Period: period, AlwaysWatch: true})
	if err != nil {
		return nil, err
	}
	defer s.Close()
	recorder := capture.NewRecorder(live.System{})
	walker := walk.New(walk.Options{System: recorder, Engines: pipeline.Engines(), Controls: s})
	if err := s.FollowNextChild(); err != nil {
		return nil, err
	}
	if err := command.Start(); err != nil {
		return nil, err
	}
	ended := make(chan error, 1)
	go func() { ended <- command.Wait() }()
	for last := false; !last; s.Wait(interval) {
		last = len(ended) > 0
		recorder.NextRound()
		walker.NextRound()
		s.Drain(func(e *sampler.Event) {
			if keep == nil || keep(e) {
				recorder.Note(e)
				walker.Handle(e)
			}
		}, last)
		walker.Batch.Reset()
	}
	return recorder.Capture(), <-ended
}
