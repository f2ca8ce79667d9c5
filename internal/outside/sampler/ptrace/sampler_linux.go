package ptrace

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os/signal"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jsprof/jsprof/internal/outside/sampler"
	"github.com/jsprof/jsprof/internal/system/proc"
)

// Mode says which threads to sample. With neither kind, only the threads that are asked for give spare samples.
type Mode struct {
	// Running threads are stopped for their samples.
	Running bool
	Waiting bool
	// Once samples each thread a single time, at Attach.
	Once bool
}

// Sampler implements [sampler.Sampler].
type Sampler struct {
	*sampler.Queue
	// Alarm is the reader's, and nil if another sampler drains the queue.
	*sampler.Alarm
	// OnStop, if set before Attach, is told how long each stop took at most.
	OnStop func(time.Duration)

	mode    Mode
	paused  atomic.Bool
	timer   *sampler.Alarm
	done    chan struct{}
	guard   sync.Once
	prompt  sync.Once
	surveys surveys

	// busy guards the rest, which the ticking goroutine works on.
	busy        sync.Mutex
	period      time.Duration
	threads     map[int]*thread
	processes   map[int]*process
	descriptors *sampler.Descriptors
	births      births
	tickedAt    time.Duration
	ticks       int
	// due are the threads to stop in this tick.
	due   []*thread
	text  [1024]byte
	stack []byte
	// stopTimes are the lengths of the first stops of inspected threads.
	stopTimes []time.Duration

	// asked holds the reader's requests for the next tick, so that it never waits for one to end.
	asked struct {
		sync.Mutex
		work []func()
	}
}

// DeniedError means that the ptrace call is not allowed here.
type DeniedError struct{ Cause error }

func (e *DeniedError) Error() string { return fmt.Sprintf("ptrace is not available: %v", e.Cause) }
func (e *DeniedError) Unwrap() error { return e.Cause }

// Allowed returns a [DeniedError] if the ptrace call is denied whatever its target.
func Allowed() error {
	// No thread has id 0, so any other answer comes from a filter.
	if err := request(unix.PTRACE_SEIZE, 0, 0); !errors.Is(err, unix.ESRCH) {
		return &DeniedError{err}
	}
	if proc.IsEmulated() {
		return &DeniedError{errors.New("a sandbox such as gVisor stands in for Linux")}
	}
	return nil
}

// New starts a sampler that watches nothing yet.
func New(period time.Duration, mode Mode) (*Sampler, error) {
	if mode.Running {
		if err := Allowed(); err != nil {
			return nil, err
		}
	}
	alarm, err := sampler.NewAlarm()
	if err != nil {
		return nil, err
	}
	queue := sampler.NewQueue(period, sampler.Now, alarm.Wake)
	if mode.Once {
		// No other sample could stand in for one that is skipped, and none is without a period.
		queue.SetPeriod(0)
	}
	s, err := start(queue, period, mode)
	if err != nil {
		alarm.Close()
		return nil, err
	}
	s.Alarm = alarm
	return s, nil
}

func start(queue *sampler.Queue, period time.Duration, mode Mode) (*Sampler, error) {
	timer, err := sampler.NewAlarm()
	if err != nil {
		return nil, err
	}
	proc.DropChildSignals()
	// Beside perf, most descriptors are its own.
	share := 0.25
	if mode.Running {
		share = 1
	}
	s := &Sampler{
		Queue: queue, period: period, mode: mode, timer: timer, done: make(chan struct{}), descriptors: sampler.NewDescriptors(share),
		threads: map[int]*thread{}, processes: map[int]*process{}, tickedAt: sampler.Now(),
	}
	s.births.fd, _ = unix.Open("/proc/loadavg", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	s.births.latest = s.births.read(s.text[:])
	if mode.Once {
		close(s.done)
		return s, nil
	}
	if mode.Running {
		s.guardSuspension()
	}
	go s.run()
	return s, nil
}

func (s *Sampler) guardSuspension() {
	if !signal.Ignored(unix.SIGTSTP) {
		s.guard.Do(s.suspendBetweenTicks)
	}
}

// Name implements [sampler.Sampler].
func (s *Sampler) Name() string { return "ptrace" }

// Attach implements [sampler.Sampler].
func (s *Sampler) Attach(pid int) error {
	if err := proc.PID(pid).CheckReadable(); err != nil {
		return err
	}
	if err := HeldBy(pid); err != nil && s.mode.Running && !s.mode.Once {
		return err
	}
	s.busy.Lock()
	defer s.busy.Unlock()
	if err := s.watchProcess(pid); err != nil || !s.mode.Once {
		return err
	}
	return s.lookOnce()
}

// lookOnce tries until each thread is caught, either running or asleep.
func (s *Sampler) lookOnce() error {
	const attempts = 100
	for _, t := range s.threads {
		for n := 0; n < attempts && t.samples == 0 && s.threads[t.TID] != nil; n++ {
			t.running = true
			s.look(t, s.period)
			if err := s.stopDue(); err != nil {
				return err
			}
			if t.held != nil {
				return t.held
			}
		}
	}
	return nil
}

func (s *Sampler) run() {
	for s.sleep() {
		if errors.Is(s.tick(), errStillTraced) {
			go s.run()
			return
		}
	}
	s.busy.Lock()
	s.release()
	s.busy.Unlock()
	close(s.done)
}

// sleep waits for a period that varies by up to a half. Work with that same period is then met
// at any phase alike, wherever the last sample met it. It returns false once the sampler is closed.
func (s *Sampler) sleep() bool {
	s.busy.Lock()
	period := s.period
	if len(s.threads) == 0 {
		period = max(period, 5*time.Millisecond)
	}
	s.busy.Unlock()
	next := s.tickedAt + time.Duration((0.5+rand.Float64())*float64(period))
	// A slow round must still leave the target some time.
	return s.timer.Until(max(next, sampler.Now()+period/4))
}

func (s *Sampler) tick() error {
	s.busy.Lock()
	defer s.busy.Unlock()
	s.asked.Lock()
	work := s.asked.work
	s.asked.work = nil
	s.asked.Unlock()
	for _, do := range work {
		do()
	}
	now := sampler.Now()
	s.tickedAt = now
	s.ticks++
	if s.mode.Running || s.mode.Waiting {
		s.followBirths(now)
	}
	for _, t := range s.threads {
		elapsed := now - t.lookedAt
		switch {
		case s.paused.Load():
			s.skip(t)
		// A thread that was found in this tick has no time to account for.
		case elapsed > 0 && s.isTurnOf(t):
			s.look(t, elapsed)
		default:
			continue
		}
		t.lookedAt = now
	}
	return s.stopDue()
}

// isTurnOf gives the threads that are not in focus a quarter of the rate, and less while they sleep.
// Waiting threads are all looked at, since a short wait would be missed.
func (s *Sampler) isTurnOf(t *thread) bool {
	every := 4
	switch {
	case t.focused || t.spares || s.mode.Waiting:
		return true
	case t.asleep > 100*s.period:
		every = 16
	}
	return (s.ticks+t.TID)%every == 0
}

func (s *Sampler) ask(work func()) {
	s.asked.Lock()
	defer s.asked.Unlock()
	s.asked.work = append(s.asked.work, work)
}

// Focus implements [sampler.Controls].
func (s *Sampler) Focus(task sampler.Task) {
	s.ask(func() {
		if t := s.threads[task.TID]; t != nil {
			t.focused = true
		}
	})
}

// takeSpares turns a thread's spare samples on or off, and reports whether it may have any.
func (s *Sampler) takeSpares(task sampler.Task, on bool) bool {
	if on && (Allowed() != nil || HeldBy(task.TID) != nil) {
		return false
	}
	s.guardSuspension()
	s.ask(func() {
		if t, err := s.watch(task); err == nil && (on || s.mode.Waiting || t.inspect != nil) {
			t.spares = on
		} else if err == nil {
			s.drop(t)
		}
	})
	return true
}

// WholeStacks implements [sampler.Controls]. This sampler's are whole anyway.
func (*Sampler) WholeStacks(sampler.Task, bool) bool { return false }

// Watch implements [sampler.Controls].
func (*Sampler) Watch(sampler.Task, uint64) error { return errors.New("that needs perf events") }

// Drain implements [sampler.Sampler].
func (s *Sampler) Drain(handle func(*sampler.Event), last bool) int {
	return s.Queue.Drain(sampler.Now(), nil, handle, last)
}

// SetPaused implements [sampler.Sampler].
func (s *Sampler) SetPaused(paused bool) { s.paused.Store(paused) }

// SetPeriod implements [sampler.Sampler].
func (s *Sampler) SetPeriod(period time.Duration) {
	s.busy.Lock()
	defer s.busy.Unlock()
	s.period = period
	s.Queue.SetPeriod(period)
}

// Close implements [sampler.Sampler].
func (s *Sampler) Close() {
	s.timer.Close()
	s.surveys.close()
	if s.Alarm != nil {
		s.Alarm.Close()
	}
	if s.mode.Once {
		s.release()
		return
	}
	// A thread in an endless system call never stops. It is let go when jsprof exits.
	select {
	case <-s.done:
	case <-time.After(100 * time.Millisecond):
	}
}

func (s *Sampler) release() {
	for _, t := range s.threads {
		s.drop(t)
	}
	unix.Close(s.births.fd)
}
