package perf

import (
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jsprof/jsprof/internal/outside/sampler"
	"github.com/jsprof/jsprof/internal/system/proc"
)

// Options say how to sample.
type Options struct {
	Period time.Duration
	// Patience is how long the reader would like to sleep, at most.
	Patience time.Duration
	Reach    Reach
	// AlwaysWatch keeps a breakpoint even on a thread that switches so often that it is dear.
	AlwaysWatch bool
	// OwnRings gives each thread in focus a ring, as on a host with many CPUs.
	OwnRings bool
	// Traps leaves room for the rings of [sampler.Traps], and empties each as it fills.
	Traps bool
}

// Sampler implements [sampler.Sampler].
type Sampler struct {
	*sampler.Queue
	*sampler.Alarm
	period      time.Duration
	alwaysWatch bool
	plan        plan
	seesKernel  bool
	descriptors *sampler.Descriptors

	copier *copier
	// shared are the CPUs' rings, and ownRings counts those of threads.
	shared   []*ring
	ownRings int
	// roots are the threads that slow clocks were opened on. All others inherit theirs.
	roots   map[int]*root
	threads map[int]*thread
	trapped map[int]*trapped
	bursts  *bursts
	// exit, if set, is the event of [Sampler.WakeAtExit].
	exit *os.File
	// forTraps is how much memory their rings may lock.
	forTraps int
	// group, if set, takes the place of all those clocks.
	group *group
	// slow holds the ids of the slow clocks.
	slow map[uint64]bool
	// attached makes the next drain reach the present, so that its caller hears of the new process.
	attached bool
	// strained is set while no thread may have a fast clock.
	strained bool
	paused   bool
	totals   totals
	sweptAt  time.Duration
}

type root struct {
	clocks []event
	exited bool
}

// ErrLockedMemory means that not even the smallest rings fit.
var ErrLockedMemory = errors.New("the limit on locked memory is used up")

// New prepares to sample. It fails with a [DeniedError] if perf events are not allowed.
func New(options Options) (*Sampler, error) {
	cpus := options.Reach.cpus()
	planned := len(cpus)
	if options.OwnRings {
		planned = max(planned, mostSharing+1)
	}
	alarm, err := sampler.NewAlarm()
	if err != nil {
		return nil, err
	}
	if proc.Self().HasCPULimit() {
		// After each pause that a limit imposes, the copier may come last among the program's threads.
		options.Patience = max(options.Patience, backlog)
	}
	lockable, forTraps := lockableMemory(planned), 0
	if options.Traps {
		forTraps = lockable / 2
	}
	s := &Sampler{
		Alarm: alarm, Queue: sampler.NewQueue(options.Period, sampler.Now, alarm.Wake),
		period: options.Period, alwaysWatch: options.AlwaysWatch, seesKernel: true,
		plan: newPlan(planned, options.Period, options.Patience, lockable-forTraps), descriptors: sampler.NewDescriptors(0.75),
		roots: map[int]*root{}, threads: map[int]*thread{}, trapped: map[int]*trapped{}, forTraps: forTraps, slow: map[uint64]bool{},
	}
	if forTraps > 0 && len(cpus)*s.plan.shared > lockable-forTraps {
		// Even the usual smallest rings would leave nothing for traps.
		s.plan = s.plan.withShared(s.plan.shared / 2)
	}
	// The limit on locked memory is shared among the user's processes, so find it by trying.
	err = s.descriptors.Shortage()
	if s.descriptors.Take(len(cpus)) {
		err = s.openRings(cpus)
	}
	for errors.Is(err, ErrLockedMemory) && s.plan.shared > smallestRing {
		s.plan = s.plan.withShared(s.plan.shared / 2)
		err = s.openRings(cpus)
	}
	if err == nil {
		s.copier, err = newCopier(s.Queue, s.shared)
	}
	if err != nil {
		s.closeRings()
		alarm.Close()
		return nil, &DeniedError{err}
	}
	s.copier.setPace(s.period, s.plan.lasts(s.period))
	if options.Traps {
		s.bursts = watchBursts(func() {
			s.copier.copy()
			s.Wake()
		})
	}
	return s, nil
}

func (s *Sampler) openRings(cpus []int) error {
	for _, cpu := range cpus {
		r, err := openRing(os.Getpid(), cpu, s.plan.shared)
		if err != nil {
			s.closeRings()
			return err
		}
		s.shared = append(s.shared, r)
	}
	return nil
}

func (s *Sampler) closeRings() {
	for _, r := range s.shared {
		r.close()
	}
	s.shared = nil
}

// Name implements [sampler.Sampler].
func (s *Sampler) Name() string { return "perf" }

// Wait implements [sampler.Sampler].
func (s *Sampler) Wait(d time.Duration) { s.Alarm.Wait(min(d, s.copier.longestSleep())) }

// FollowNextChild samples the processes that the calling thread starts, from
// their exec on. The thread must stay locked, and is not sampled itself.
func (s *Sampler) FollowNextChild() error {
	return s.openRoot(unix.Gettid(), unix.PerfBitDisabled|unix.PerfBitEnableOnExec)
}

func (s *Sampler) openRoot(tid int, bits uint64) error {
	open := func() ([]event, error) {
		attr := s.clockAttr(slowFactor)
		attr.Bits |= bits | unix.PerfBitInherit | reportsChanges
		return s.openAll(s.shared, attr, tid, 0)
	}
	clocks, err := open()
	if isDenial(err) && s.seesKernel && len(s.slow) == 0 {
		s.seesKernel = false
		clocks, err = open()
	}
	switch {
	case isDenial(err), errors.Is(err, sampler.ErrDescriptors):
		return &DeniedError{err}
	case err != nil:
		return fmt.Errorf("sampling thread %d: %w", tid, err)
	}
	for _, e := range clocks {
		s.slow[e.id] = true
	}
	s.roots[tid] = &root{clocks: clocks}
	return nil
}

func (s *Sampler) closeRoot(tid int) {
	for _, e := range s.roots[tid].clocks {
		s.totals.closed += e.elapsed()
		delete(s.slow, e.id)
	}
	s.closeAll(s.roots[tid].clocks)
	delete(s.roots, tid)
}

// Probe returns a [DeniedError] if the kernel would not let this process be sampled.
func (s *Sampler) Probe(pid int) error {
	// Each thread needs a slow clock on each CPU, and one at least should be in focus.
	threads, _ := proc.PID(pid).Threads()
	if !s.descriptors.Has((len(threads) + 2) * len(s.shared)) {
		return &DeniedError{s.descriptors.Shortage()}
	}
	events, err := s.openAll(s.shared[:1], dummyAttr(), pid, 0)
	s.closeAll(events)
	if isDenial(err) {
		return &DeniedError{err}
	}
	return nil
}

// Attach implements [sampler.Sampler].
func (s *Sampler) Attach(pid int) error {
	s.attached = true
	if s.group != nil {
		s.group.members[pid] = true
		s.Put(&sampler.Event{Kind: sampler.Attached, Task: sampler.Task{PID: pid}, Time: sampler.Now()})
		return nil
	}
	// A thread that starts meanwhile may or may not inherit, so go round until none is new.
	const rounds = 8
	began, found := sampler.Now(), false
	var opened []int
	for range rounds {
		threads, _ := proc.PID(pid).Threads()
		before := len(opened)
		for _, thread := range threads {
			tid := int(thread)
			if r := s.roots[tid]; r != nil && !r.exited {
				found = true
				continue
			} else if r != nil {
				s.closeRoot(tid)
			}
			switch err := s.openRoot(tid, 0); {
			case err == nil:
				found, opened = true, append(opened, tid)
			case !errors.Is(err, unix.ESRCH):
				for _, tid := range opened {
					s.closeRoot(tid)
				}
				return err
			}
		}
		if len(opened) == before {
			break
		}
	}
	if !found {
		return unix.ESRCH
	}
	s.Put(&sampler.Event{Kind: sampler.Attached, Task: sampler.Task{PID: pid}, Time: began})
	return nil
}

// WholeStacks implements [sampler.Controls]. The kernel has none to give.
func (*Sampler) WholeStacks(sampler.Task, bool) bool { return false }

// SetPaused implements [sampler.Sampler]. The clocks go on, since they also report
// mappings and new processes, and their samples are dropped unread.
func (s *Sampler) SetPaused(paused bool) {
	if paused != s.paused {
		s.totals.pause(s.counted(), paused)
		s.paused = paused
		s.pauseTraps(paused)
	}
}

// SetPeriod stops all clocks, and makes Attach open new ones at another period. The
// kernel cannot change the period of clocks that were inherited.
func (s *Sampler) SetPeriod(period time.Duration) {
	for tid := range s.roots {
		s.closeRoot(tid)
	}
	for _, t := range s.threads {
		s.unfocus(t)
		clear(t.clocks)
	}
	s.period = period
	s.copier.setPace(period, s.plan.lasts(period))
	s.Queue.SetPeriod(period)
}

// Close implements [sampler.Sampler].
func (s *Sampler) Close() {
	s.bursts.close()
	if s.exit != nil {
		s.exit.Close()
	}
	for tid := range s.trapped {
		s.Untrap(sampler.Task{TID: tid})
	}
	for tid := range s.threads {
		s.forget(tid)
	}
	for tid := range s.roots {
		s.closeRoot(tid)
	}
	if s.group != nil {
		s.closeAll(s.group.clocks)
	}
	s.copier.close()
	s.Alarm.Close()
}
