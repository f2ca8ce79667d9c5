package ptrace

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/jsprof/jsprof/internal/outside/sampler"
	"github.com/jsprof/jsprof/internal/system/proc"
)

// Mode says which threads to sample.
type Mode struct {
	// Running threads are stopped for their samples.
	Running bool
	Waiting bool
	// Once samples each thread a single time, at Attach.
	Once bool
}

// Sampler implements [sampler.Sampler].
type Sampler struct {
	*sampler.Alarm
	// OnStop, if set before Attach, is told how long each stop took at most.
	OnStop func(time.Duration)

	period time.Duration
	mode   Mode
	paused atomic.Bool
	timer  *os.File
	done   chan struct{}

	// busy guards the rest of this block, which the ticking goroutine works on.
	busy      sync.Mutex
	threads   map[int]*thread
	processes map[int]*process
	births    births
	tickedAt  time.Duration
	text      [1024]byte
	// samples counts those that were queued.
	samples int

	queue queue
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
	return nil
}

// New starts a sampler that watches nothing yet.
func New(period time.Duration, mode Mode) (*Sampler, error) {
	if mode.Running {
		if err := Allowed(); err != nil {
			return nil, err
		}
	}
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_CLOEXEC|unix.TFD_NONBLOCK)
	if err != nil {
		return nil, fmt.Errorf("creating a timer: %w", err)
	}
	s := &Sampler{
		Alarm: sampler.NewAlarm(), period: period, mode: mode, timer: os.NewFile(uintptr(fd), "timer"), done: make(chan struct{}),
		threads: map[int]*thread{}, processes: map[int]*process{}, tickedAt: sampler.Now(),
	}
	s.births.fd, _ = unix.Open("/proc/loadavg", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	s.births.latest = s.births.read(s.text[:])
	if mode.Running && !mode.Once && !signal.Ignored(unix.SIGTSTP) {
		s.suspendBetweenTicks()
	}
	if mode.Once {
		close(s.done)
	} else {
		go s.run()
	}
	return s, nil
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
	for _, t := range s.threads {
		if err := s.lookOnce(t); err != nil {
			return err
		}
	}
	return nil
}

// lookOnce tries until the thread is caught, either running or asleep.
func (s *Sampler) lookOnce(t *thread) error {
	const attempts = 100
	for range attempts {
		before := s.samples
		t.running = true
		if err := s.look(t, s.period); errors.Is(err, unix.EPERM) && HeldBy(t.TID) != nil {
			return HeldBy(t.TID)
		}
		if s.samples != before || s.threads[t.TID] == nil {
			break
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

// sleep waits for a period that varies by up to a fifth, so that samples cannot lock
// onto periodic work. It returns false once the sampler is closed.
func (s *Sampler) sleep() bool {
	s.busy.Lock()
	period := s.period
	s.busy.Unlock()
	next := s.tickedAt + time.Duration((0.8+0.4*rand.Float64())*float64(period))
	// A slow round must still leave the target some time.
	next = max(next, sampler.Now()+period/4)
	conn, err := s.timer.SyscallConn()
	armed := false
	return err == nil && conn.Read(func(fd uintptr) bool {
		if armed {
			return true
		}
		armed = true
		return armTimer(fd, next) != nil
	}) == nil
}

func (s *Sampler) tick() error {
	s.busy.Lock()
	defer s.busy.Unlock()
	now := sampler.Now()
	elapsed := now - s.tickedAt
	s.tickedAt = now
	s.followBirths(now)
	if s.paused.Load() {
		for _, t := range s.threads {
			if _, alive := parseStatus(reread(t.stat, s.text[:])); !alive {
				s.unwatch(t)
			}
			t.last, _ = t.readSchedule(s.text[:])
			t.running = true
		}
		return nil
	}
	for _, t := range s.threads {
		if err := s.look(t, elapsed); errors.Is(err, errStillTraced) {
			return err
		}
	}
	return nil
}

// Watch implements [sampler.Sampler].
func (s *Sampler) Watch(sampler.Task, uint64) error { return errors.New("that needs perf events") }

// SetPaused implements [sampler.Sampler].
func (s *Sampler) SetPaused(paused bool) { s.paused.Store(paused) }

// SetPeriod implements [sampler.Sampler].
func (s *Sampler) SetPeriod(period time.Duration) {
	s.busy.Lock()
	defer s.busy.Unlock()
	s.period = period
}

// Close implements [sampler.Sampler].
func (s *Sampler) Close() {
	s.timer.Close()
	if s.mode.Once {
		s.release()
	}
	// A thread in an endless system call never stops. It is let go when jsprof exits.
	select {
	case <-s.done:
	case <-time.After(100 * time.Millisecond):
	}
}

func (s *Sampler) release() {
	for _, t := range s.threads {
		t.close()
	}
	clear(s.threads)
	unix.Close(s.births.fd)
}

func armTimer(fd uintptr, at time.Duration) error {
	spec := unix.ItimerSpec{Value: unix.NsecToTimespec(int64(at))}
	if _, _, errno := unix.RawSyscall6(unix.SYS_TIMERFD_SETTIME, fd, unix.TFD_TIMER_ABSTIME, uintptr(unsafe.Pointer(&spec)), 0, 0, 0); errno != 0 {
		return errno
	}
	return nil
}
