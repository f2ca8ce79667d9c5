package perf

import (
	"errors"
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jsprof/jsprof/internal/outside/sampler"
	"github.com/jsprof/jsprof/internal/system/proc"
)

// thread is one that has been sampled, or has events of its own.
type thread struct {
	sampler.Task
	// clocks holds, for each CPU that it was seen on, the slow clock that counts.
	// One that started during an attach may have both its own and an inherited one.
	clocks    map[int]uint64
	sampledAt time.Duration
	// ring is nil on a small host.
	ring *ring
	// fast is its fast clock, which has run since focusedAt, or else ran until unfocusedAt. wanted says that it should have one.
	fast                   []event
	focusedAt, unfocusedAt time.Duration
	wanted                 bool

	// watched is the address of its breakpoint, which is open only while that is cheap.
	watched    uint64
	breakpoint []event
	// switches counts the times that it had been given a CPU at countedAt.
	switches  uint64
	countedAt time.Duration
	// excess is how many of its recent switches went beyond what a breakpoint may cost.
	excess float64
}

func (s *Sampler) thread(task sampler.Task) *thread {
	t := s.threads[task.TID]
	if t == nil {
		t = &thread{Task: task, clocks: map[int]uint64{}}
		s.threads[task.TID] = t
	}
	return t
}

var errNoRing = errors.New("too many threads run JavaScript")

// ringsOf returns the rings that a thread's own events write to.
func (s *Sampler) ringsOf(t *thread) ([]*ring, error) {
	if s.plan.own == 0 {
		return s.shared, nil
	}
	if t.ring == nil {
		if s.ownRings >= s.plan.owners || !s.descriptors.Take(1) {
			return nil, errNoRing
		}
		r, err := openRing(t.TID, anyCPU, s.plan.own)
		if err != nil {
			s.descriptors.Give(1)
			return nil, err
		}
		t.ring = r
		s.ownRings++
		s.copier.add(r)
	}
	return []*ring{t.ring}, nil
}

// Focus implements [sampler.Controls].
func (s *Sampler) Focus(task sampler.Task) {
	t := s.thread(task)
	t.wanted = true
	if t.fast != nil || s.group != nil || s.strained {
		return
	}
	rings, err := s.ringsOf(t)
	if err == nil {
		t.fast, err = s.openAll(rings, s.clockAttr(fastFactor), t.TID, 0)
	}
	t.focusedAt = sampler.Now()
	if err != nil && !errors.Is(err, unix.ESRCH) && !isDenial(err) {
		s.note(fmt.Sprintf("The rate fell to about a quarter for some threads, since %v. Their samples weigh more, so totals and shares hold.", err))
	}
}

func (s *Sampler) unfocus(t *thread) {
	s.closeAll(t.fast)
	t.fast = nil
}

func (s *Sampler) note(text string) {
	s.Put(&sampler.Event{Kind: sampler.Note, Time: sampler.Now(), Text: text})
}

// Watch implements [sampler.Controls].
func (s *Sampler) Watch(task sampler.Task, address uint64) error {
	t := s.thread(task)
	s.disarm(t)
	t.watched, t.switches, t.countedAt = address, proc.PID(t.TID).Schedule().Slices, sampler.Now()
	err := s.arm(t)
	if err != nil {
		t.watched = 0
	}
	return unlessGone(err)
}

func (s *Sampler) arm(t *thread) error {
	rings, err := s.ringsOf(t)
	if err == nil {
		t.breakpoint, err = s.openAll(rings, breakpointAttr(t.watched), t.TID, 0)
	}
	return err
}

func (s *Sampler) disarm(t *thread) {
	s.closeAll(t.breakpoint)
	t.breakpoint = nil
}

// reviewBreakpoint keeps a thread's breakpoint only while it is cheap. The kernel loads the debug
// registers each time that the thread gets a CPU, which takes about 5 µs in a virtual machine.
func (s *Sampler) reviewBreakpoint(t *thread, now time.Duration) {
	const (
		often, seldom = 3000, 1000 // a second
		// burst lets a spell of output pass, which would else cost a build its deoptimizations.
		burst = 15_000
	)
	elapsed := now - t.countedAt
	if t.watched == 0 || s.alwaysWatch || elapsed < 250*time.Millisecond {
		return
	}
	switches := proc.PID(t.TID).Schedule().Slices
	rate := float64(switches-min(t.switches, switches)) / elapsed.Seconds()
	t.switches, t.countedAt = switches, now
	t.excess = min(max(t.excess+(rate-often)*elapsed.Seconds(), 0), burst)
	switch {
	case t.breakpoint != nil && t.excess == burst:
		s.disarm(t)
		s.note(fmt.Sprintf("Deoptimizations were not recorded while a thread woke over %d times a second, since watching it would slow it; --deopts on does so all the same.", often))
	case t.breakpoint == nil && rate < seldom:
		_ = s.arm(t) // it is tried again later
	}
}

func (s *Sampler) forget(tid int) {
	t := s.threads[tid]
	if t == nil {
		return
	}
	s.unfocus(t)
	s.disarm(t)
	if t.ring != nil {
		s.copier.remove(t.ring)
		s.descriptors.Give(1)
		s.ownRings--
	}
	delete(s.threads, tid)
}
