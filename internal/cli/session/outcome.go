package session

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/internal/text/safetext"
	"github.com/jsprof/jsprof/profile"
)

// crash returns why the program ended, if it has crashed by now. p holds the latest frames.
func (s *Session) crash(p *profile.Profile) (cause string) {
	switch {
	case s.watch == nil:
		return ""
	case s.process == nil:
		cause = s.watch.Crash()
	case hasClosed(s.process.Done()):
		// Once it was waited for, signals are no longer the program's.
		s.catchEndings()
		cause = s.watch.CrashOf(s.process.Wait())
	}
	switch {
	case cause == "" || strings.Contains(cause, "memory"):
	case slices.ContainsFunc(p.Functions, reportsFullHeap):
		cause += ", out of memory"
	// V8 gives up within a millisecond, so often no sample shows that.
	case strings.HasPrefix(cause, "SIGABRT") && s.totals.EndedCollecting:
		cause += ", out of memory"
	}
	return cause
}

// noteFailure records an exit with an error, which is how an uncaught exception ends a program. status is a script's.
func (s *Session) noteFailure(b *profile.Builder, status int) {
	if s.process != nil && hasClosed(s.process.Done()) {
		status = s.process.Wait()
	}
	if note := analysis.FailureNote(status); note != "" && b.Meta.Crash == "" {
		b.Note(note)
	}
}

func hasClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// reportsFullHeap finds the function in which V8 gives up, and which never returns.
func reportsFullHeap(f profile.Function) bool {
	return f.Kind == profile.KindNative && strings.Contains(f.Name, "FatalProcessOutOfMemory")
}

// missedWork returns an error if there are no samples although the program has used enough CPU time for many.
func (s *Session) missedWork(p *profile.Profile) error {
	if s.watch == nil || s.progress.samples.Load() > 0 || p.Samples.Len() > 0 || s.wasPaused.Load() {
		return nil
	}
	// A runtime starts for a while before its own sampler does.
	const startUp, periods = 300 * time.Millisecond, 20
	used := s.watch.CPUTime()
	if used < startUp+periods*p.Meta.Period {
		return nil
	}
	causes := slices.Clone(s.totals.Notes)
	for _, note := range append(slices.Clip(p.Notes), p.Meta.CrashNote()) {
		if note != "" && !slices.Contains(causes, note) {
			causes = append(causes, note)
		}
	}
	if len(causes) == 0 {
		causes = []string{fmt.Sprintf("The sampler (%s) delivered none and gave no reason; 'jsprof doctor' checks it, and --sampler chooses another.", p.Meta.Sampler)}
	}
	message := fmt.Sprintf("no samples were recorded, though the program used %.1f s of CPU time", used.Seconds())
	for _, cause := range causes {
		message += "\n" + safetext.Line(cause)
	}
	return errors.New(message)
}
