package session

import (
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/jsprof/jsprof/internal/route"
)

func (s *Session) catchEndings() {
	signal.Notify(s.signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(s.signals, syscall.SIGHUP)
	}
}

// watchSignals ends and pauses the recording on request, until the result is called.
func (s *Session) watchSignals() (stop func()) {
	s.signals = make(chan os.Signal, 1)
	toggles, brokenPipes, done := make(chan os.Signal, 4), make(chan os.Signal, 1), make(chan struct{})
	notifyPause(toggles)
	if s.Target != Script {
		// A closed standard error must not replace the program's exit status with SIGPIPE.
		signal.Notify(brokenPipes, syscall.SIGPIPE)
	}
	if s.Target != Command {
		s.catchEndings()
	}
	go s.togglePause(toggles)
	go func() {
		select {
		case received := <-s.signals:
			s.stop(route.Interrupted(received.(syscall.Signal)))
			// A later one ends jsprof at once, in case the route is stuck. One that follows
			// closely is only an echo: timeout and npx pass on what the whole group got.
			time.Sleep(time.Second)
			signal.Stop(s.signals)
		case <-done:
		}
	}()
	return func() {
		close(done)
		for _, c := range []chan os.Signal{s.signals, toggles, brokenPipes} {
			signal.Stop(c)
		}
	}
}

func (s *Session) togglePause(toggles <-chan os.Signal) {
	for paused := true; ; paused = !paused {
		select {
		case <-toggles:
		case <-s.ctx.Done():
			return
		}
		select {
		case s.pause <- paused:
			s.progress.paused.Store(paused)
			s.wasPaused.Store(true)
		case <-s.ctx.Done():
			return
		}
	}
}
