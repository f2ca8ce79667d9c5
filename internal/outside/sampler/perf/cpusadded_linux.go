package perf

import (
	"errors"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/jsprof/jsprof/internal/system/proc"
)

// FollowCPUs extends sampling to the CPUs that the sampled processes have gained: one was plugged in, a container's
// set has changed, or a new process has a set of its own. Such a change holds for all threads, so one of each is asked.
func (s *Sampler) FollowCPUs(pids []int) {
	var allowed cpuSet
	for _, pid := range pids {
		allowed.addAllowed(proc.PID(pid))
	}
	for _, r := range s.shared {
		allowed[r.cpu/64] &^= 1 << (r.cpu % 64)
	}
	if allowed == (cpuSet{}) {
		return
	}
	rings, err := s.addRings(allowed.list())
	if len(rings) > 0 {
		err = errors.Join(err, s.cover(rings, pids))
	}
	if err != nil {
		s.note("The program was given more CPUs, and its time on some of them is missing: descriptors or locked memory ran short.")
	}
}

// addRings returns the rings that it could open.
func (s *Sampler) addRings(cpus []int) (rings []*ring, err error) {
	for s.plan.shared > freeRing && s.plan.shared*(len(s.shared)+len(cpus)) > sharedBudget {
		s.plan.shared /= 2
		s.copier.setPace(s.period, s.plan.lasts(s.period))
	}
	for _, cpu := range cpus {
		if !s.descriptors.Take(1) {
			return rings, s.descriptors.Shortage()
		}
		r, err := openRing(os.Getpid(), cpu, s.plan.shared)
		if err != nil {
			s.descriptors.Give(1)
			return rings, err
		}
		rings, s.shared = append(rings, r), append(s.shared, r)
		s.copier.add(r)
	}
	return rings, nil
}

// cover opens on new rings all the events that the old ones have.
func (s *Sampler) cover(rings []*ring, pids []int) (err error) {
	if s.plan.own == 0 {
		for _, t := range s.threads {
			s.reopen(t)
		}
	}
	if s.group != nil {
		s.copier.setPace(s.period, plan{shared: s.plan.shared, stackCopy: s.plan.stackCopy}.lasts(s.period))
		return s.coverGroup(s.group, rings)
	}
	for _, pid := range pids {
		threads, _ := proc.PID(pid).Threads()
		for _, tid := range threads {
			if failure := s.extendRoot(int(tid), rings); failure != nil && !errors.Is(failure, unix.ESRCH) && !isDenial(failure) {
				err = failure
			}
		}
	}
	return err
}

// reopen moves a thread's own events to the rings that there are now.
func (s *Sampler) reopen(t *thread) {
	if since := t.focusedAt; t.fast != nil {
		s.unfocus(t)
		s.Focus(t.Task)
		t.focusedAt = since
	}
	if t.breakpoint != nil {
		s.disarm(t)
		_ = s.arm(t) // it is tried again later
	}
}

// extendRoot gives a thread slow clocks of its own on some rings, since those that it inherited cannot be added to.
func (s *Sampler) extendRoot(tid int, rings []*ring) error {
	attr := s.clockAttr(slowFactor)
	attr.Bits |= unix.PerfBitInherit | reportsChanges
	clocks, err := s.openAll(rings, attr, tid, 0)
	if err != nil {
		return err
	}
	for _, e := range clocks {
		s.slow[e.id] = true
	}
	if r := s.roots[tid]; r != nil {
		r.clocks = slices.Concat(r.clocks, clocks)
	} else {
		s.roots[tid] = &root{clocks: clocks}
	}
	return nil
}
