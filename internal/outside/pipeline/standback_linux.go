package pipeline

import (
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jsprof/jsprof/internal/outside/sampler"
	"github.com/jsprof/jsprof/internal/system/priority"
)

// standBack has jsprof work only on CPU time that nothing else wants, for as long as there is enough of that. Otherwise
// a thread of the program that wakes finds no CPU free, and takes that of the main thread.
//
// A thread of its own watches the rounds. When one is late it gives jsprof its usual priority, each time for longer.
// Only a privileged process can get that back, so no other stands back.
type standBack struct {
	timer   int
	stopped atomic.Bool
	done    chan struct{}
	// active is set while the threads are lowered, and denied if they never will be.
	active, denied atomic.Bool
}

// lateness is how long a round may be kept waiting. Samples go stale meanwhile, and are lost to an exit.
const lateness = 6 * time.Millisecond

// newStandBack returns nil if it has no timer.
func newStandBack() *standBack {
	timer, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_CLOEXEC)
	if err != nil {
		return nil
	}
	s := &standBack{timer: timer, done: make(chan struct{})}
	go s.watch()
	return s
}

// expect says that the next round is due after a sleep.
func (s *standBack) expect(sleep time.Duration) {
	if s.active.Load() {
		s.ringIn(sleep + lateness)
	}
}

func (s *standBack) ringIn(d time.Duration) { _ = sampler.ArmTimer(uintptr(s.timer), sampler.Now()+d) }

// sleep reports false once stopped.
func (s *standBack) sleep(d time.Duration) bool {
	var expirations [8]byte
	if s.ringIn(d); !s.stopped.Load() {
		_, _ = unix.Read(s.timer, expirations[:]) // a signal only shortens it
	}
	return !s.stopped.Load()
}

func (s *standBack) watch() {
	const (
		shortest, longest = 10 * time.Millisecond, 10 * time.Second
		firstSleep, calm  = 10 * time.Millisecond, 100 * time.Millisecond
	)
	defer close(s.done)
	defer s.denied.Store(true)
	if !priority.Raise() {
		return
	}
	threads, err := priority.OpenThreads()
	if err != nil {
		return
	}
	defer threads.Close()
	for pause := shortest; ; pause = min(2*pause, longest) {
		began := sampler.Now()
		if s.ringIn(firstSleep + lateness); s.stopped.Load() {
			return
		}
		s.active.Store(true)
		threads.LowerUntil(s.timer)
		s.active.Store(false)
		if sampler.Now()-began > max(pause, calm) {
			pause = shortest
		}
		if s.sleep(lateness) {
			threads.Restore()
			s.sleep(pause)
		}
	}
}

// stop returns once jsprof has its usual priority for good.
func (s *standBack) stop() {
	s.stopped.Store(true)
	s.ringIn(0)
	<-s.done
	unix.Close(s.timer)
}
