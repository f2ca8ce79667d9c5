// Package session runs one recording into a file for a person at a terminal. It is
// what record and trace share: the output, signals, progress and the closing table.
package session

import (
	"context"
	"errors"
	"math/bits"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/internal/cli/tally"
	"github.com/jsprof/jsprof/internal/route"
	"github.com/jsprof/jsprof/internal/share"
	"github.com/jsprof/jsprof/internal/sink"
	"github.com/jsprof/jsprof/internal/system/ending"
	"github.com/jsprof/jsprof/internal/system/launch"
	"github.com/jsprof/jsprof/internal/text/jsimport"
	"github.com/jsprof/jsprof/profile"
)

// Target is the sort of program that is recorded.
type Target int

const (
	// Command is launched by the route. Signals and the terminal are its own.
	Command Target = iota
	// Script runs inside jsprof. The terminal is its own, and a signal ends it.
	Script
	// Attached runs elsewhere. A signal ends only the recording.
	Attached
)

// Session is one recording.
type Session struct {
	Target Target
	// PID is the process of an Attached target, if it runs on this machine.
	PID    int
	Output Output
	// Duration ends the recording, but not the program; 0 is no limit.
	Duration time.Duration
	// Meta is completed by the route. Run sets its start.
	Meta profile.Meta
	// Own names more code as the user's own, for the closing table.
	Own analysis.Own
	// Finished is called once the file is whole, perhaps with the program still running.
	Finished func(*Summary)
	// Failed is told at once of an error, since Run returns only when the program ends.
	Failed func(error)

	ctx       context.Context
	cancel    context.CancelCauseFunc
	pause     chan bool
	file      *file
	totals    tally.Totals
	saves     uint
	progress  progress
	process   *launch.Process
	script    <-chan int
	watch     *ending.Watch
	wasPaused atomic.Bool
	// programEnd is when the program exited or the recording was told to stop.
	programEnd atomic.Pointer[time.Time]
	signals    chan os.Signal
	watchers   sync.WaitGroup
	afterwards []func()
}

// Summary is what a finished recording holds.
type Summary struct {
	Path  string
	Meta  profile.Meta
	Notes []string
	// Table is by function. It lacks rows that are too light to matter.
	Table *analysis.Digest
	// Allocated and Memory may be nil.
	Allocated *analysis.Digest
	Memory    *analysis.Memory
	// Health is nil if no event loop was watched.
	Health *analysis.Health
}

// Options returns opts with the session's own hooks, for the route that Run will get.
func (s *Session) Options(opts route.Options) route.Options {
	s.pause = make(chan bool)
	opts.Pause, opts.Launched = s.pause, s.launched
	opts.Duration = s.Duration
	opts.Afterwards = func(work func()) { s.afterwards = append(s.afterwards, work) }
	opts.RunsOn = func(status <-chan int) { s.script = status }
	return opts
}

// Run records, waits for a launched program, and returns the status for jsprof to
// exit with: the program's, unless that is 0 and the recording failed.
func (s *Session) Run(way route.Route) (status int) {
	var err error
	if s.file, err = s.Output.open(); err != nil {
		s.Failed(err)
		return 1
	}
	s.ctx, s.cancel = context.WithCancelCause(context.Background())
	stopSignals := s.watchSignals()
	if s.PID != 0 {
		s.watch = ending.Of(s.PID)
	}
	if status, err = s.record(way); err != nil {
		s.Failed(err)
	}
	if s.watch != nil {
		s.watch.Close()
	}
	if s.process != nil {
		status = s.process.Wait()
	}
	for _, work := range s.afterwards {
		work()
	}
	stopSignals()
	if s.script != nil {
		status = <-s.script
	}
	if s.process != nil {
		s.process.MirrorInterrupt()
	}
	if cannotRun, ok := errors.AsType[*launch.Error](err); ok {
		return cannotRun.Status
	}
	if err != nil && status == 0 {
		return 1
	}
	return status
}

func (s *Session) record(way route.Route) (status int, err error) {
	s.Meta.Start, s.totals.Own = time.Now(), s.Own
	// Another's process names files in a root, and with rights, that may not be ours.
	if s.Target == Command {
		s.totals.Files = &jsimport.Disk{}
	}
	rec := sink.New(s.Meta, (*store)(s))
	if s.Output.Shared {
		// A process that jsprof did not start may be another user's.
		s.file.sharing.Local, rec.Met = s.Target != Attached, s.file.sharing.Meet
	}
	if s.Duration > 0 {
		defer time.AfterFunc(s.Duration, func() { s.stop(nil) }).Stop()
	}
	s.watchers.Go(func() { s.progress.show(s.ctx, s.Target == Attached, s.file.path) })
	err = way(s.ctx, rec)
	s.stop(nil)
	s.watchers.Wait()

	if exit, ok := errors.AsType[route.ExitStatus](err); ok {
		status, err = int(exit), nil
	}
	if errors.Is(err, context.Canceled) {
		err = nil
	}
	meta := &rec.Builder().Meta
	if meta.Crash = s.crash(rec.Builder().Profile); err == nil {
		err = s.missedWork(rec.Builder().Profile)
	}
	if err != nil && s.progress.samples.Load() == 0 && rec.Builder().Samples.Len() == 0 && s.file.err == nil {
		s.file.abandon()
		return status, err
	}
	s.noteFailure(rec.Builder(), status)
	s.file.claim()
	meta.Duration = max(meta.Duration, s.programEnd.Load().Sub(meta.Start))
	if flushErr := rec.Flush(); err == nil {
		err = flushErr
	}
	if fileErr := s.file.finish(); fileErr != nil {
		return status, fileErr
	}
	table := s.totals.Table()
	notes := append(table.Warnings(meta), s.totals.Notes...)
	if s.file.sharing.Hid {
		notes = append(notes, share.Note)
	}
	s.Finished(&Summary{
		Path: s.file.path, Meta: *meta, Notes: notes, Table: table, Health: s.totals.Readings.Health(),
		Allocated: s.totals.Allocated(), Memory: s.totals.Readings.Memory(),
	})
	return status, err
}

func (s *Session) markEnd() {
	now := time.Now()
	s.programEnd.CompareAndSwap(nil, &now)
}

func (s *Session) stop(cause error) {
	s.markEnd()
	s.cancel(cause)
}

func (s *Session) launched(process *launch.Process) {
	s.process, s.watch = process, ending.Of(process.PID)
	s.watchers.Go(func() {
		select {
		case <-process.Done():
			// With no program left to answer them, signals end the recording.
			s.markEnd()
			s.catchEndings()
		case <-s.ctx.Done():
		}
	})
}

// store is the session as its recording sees it.
type store Session

func (s *store) Save(p *profile.Profile) (restart bool, err error) {
	if restart, err = s.file.save(p); err != nil {
		(*Session)(s).stop(err)
	}
	s.progress.samples.Add(s.totals.Add(p))
	// It cannot be asked once the process is gone. Asking reads all of /proc, so it is done ever more rarely.
	s.saves++
	if s.PID != 0 && s.progress.samples.Load() == 0 && bits.OnesCount(s.saves) == 1 {
		s.watch.CPUTime()
	}
	if restart {
		s.totals.Settle()
	}
	return restart, err
}

func (s *store) ExpectEnd() { s.totals.Settle() }
