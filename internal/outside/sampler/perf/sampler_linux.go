package perf

import (
	"errors"
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jsprof/jsprof/internal/outside/sampler"
	"github.com/jsprof/jsprof/internal/system/proc"
)

// Sampler implements [sampler.Sampler].
type Sampler struct {
	*sampler.Alarm
	period     time.Duration
	stackCopy  uint32
	seesKernel bool

	rings []*ring
	// roots are the threads that clocks were opened on. All others inherit theirs.
	roots       map[int]*root
	breakpoints map[int][]event // by thread
	watchIDs    map[uint64]bool
	// clockOf tells which of the two clocks an event is.
	clockOf map[uint64]uint8
	// owners holds the one event that counts for a thread which may have both its own and inherited ones.
	owners   map[int]map[clockSlot]uint64
	attached []int
	paused   bool
	kernel   kernelTime
	sweptAt  time.Duration

	sample  sampler.Sample
	scratch []byte
}

type root struct {
	clocks [len(periodFactors)][]event
	exited bool
}

const (
	// backlog is how long the reader may be held up before samples are lost.
	backlog = 60 * time.Millisecond
	// smallestRing is what the kernel lets any user lock for each CPU.
	smallestRing = 512 << 10
	allRings     = 32 << 20
)

// ErrLockedMemory means that not even the smallest rings fit.
var ErrLockedMemory = errors.New("the limit on locked memory is used up")

// New prepares to sample at a period, for a reader that may sleep for patience.
// It fails with a [DeniedError] if perf events are not allowed.
func New(period, patience time.Duration) (*Sampler, error) {
	cpus, err := onlineCPUs()
	if err != nil {
		return nil, &DeniedError{err}
	}
	s := &Sampler{
		Alarm: sampler.NewAlarm(), period: period, seesKernel: true, roots: map[int]*root{}, breakpoints: map[int][]event{},
		watchIDs: map[uint64]bool{}, clockOf: map[uint64]uint8{}, owners: map[int]map[clockSlot]uint64{},
		scratch: make([]byte, 1<<16),
	}
	// A record takes the whole size of its stack copy, however little of it is used.
	wanted, size := int(backlog/period), smallestRing
	for size < max(wanted, int(2*patience/period))<<16 && 2*size*len(cpus) <= allRings {
		size *= 2
	}
	// The limit on locked memory is shared among the user's processes, so find it by trying.
	for ; ; size /= 2 {
		if err = s.openRings(cpus, size); err == nil {
			break
		}
		if _, denied := errors.AsType[*DeniedError](err); denied {
			return nil, err
		}
		if size <= smallestRing/8 {
			return nil, &DeniedError{fmt.Errorf("%w (%w)", ErrLockedMemory, err)}
		}
	}
	// In a small ring, shorter copies lose less: the rest of a stack can be read later.
	const smallestCopy, fewestRecords = 8 << 10, 7
	copySize := 1 << 16
	for copySize > smallestCopy && size/copySize < max(wanted/3, fewestRecords) {
		copySize /= 2
	}
	s.stackCopy = uint32(min(copySize, largestCopy))
	for _, r := range s.rings {
		r.notify(s.Wake)
	}
	return s, nil
}

func (s *Sampler) openRings(cpus []int, size int) error {
	for _, cpu := range cpus {
		r, err := openRing(cpu, size)
		if err != nil {
			s.Close()
			return err
		}
		s.rings = append(s.rings, r)
	}
	return nil
}

// Name implements [sampler.Sampler].
func (s *Sampler) Name() string { return "perf" }

// FollowNextChild samples the processes that the calling thread starts, from
// their exec on. The thread must stay locked, and is not sampled itself.
func (s *Sampler) FollowNextChild() error {
	return s.openClocks(unix.Gettid(), unix.PerfBitDisabled|unix.PerfBitEnableOnExec)
}

func (s *Sampler) openClocks(tid int, bits uint64) error {
	t := &root{}
	for clock := range t.clocks {
		for _, r := range s.rings {
			attr := s.clockAttr(clock)
			attr.Bits |= bits
			e, err := r.open(&attr, tid)
			if isDenial(err) && s.seesKernel && len(s.clockOf) == 0 {
				s.seesKernel = false
				attr.Bits |= unix.PerfBitExcludeKernel
				e, err = r.open(&attr, tid)
			}
			if err != nil {
				s.closeRoot(t)
				if isDenial(err) {
					return &DeniedError{err}
				}
				return fmt.Errorf("sampling thread %d: %w", tid, err)
			}
			t.clocks[clock], s.clockOf[e.id] = append(t.clocks[clock], e), uint8(clock)
		}
	}
	s.roots[tid] = t
	return nil
}

// Probe returns a [DeniedError] if the kernel would not let this process be sampled.
func (s *Sampler) Probe(pid int) error {
	// Each thread needs two clocks and a breakpoint on each CPU.
	var limit unix.Rlimit
	threads, _ := proc.PID(pid).Threads()
	if needed := 3 * len(threads) * len(s.rings); unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) == nil && uint64(needed) > limit.Cur {
		return &DeniedError{fmt.Errorf("they would take %d descriptors, and ulimit -n is %d", needed, limit.Cur)}
	}
	attr := baseAttr()
	attr.Config, attr.Bits = unix.PERF_COUNT_SW_DUMMY, attr.Bits|unix.PerfBitDisabled
	e, err := s.rings[0].open(&attr, pid)
	if err == nil {
		unix.Close(e.fd)
	} else if isDenial(err) {
		return &DeniedError{err}
	}
	return nil
}

// Attach implements [sampler.Sampler].
func (s *Sampler) Attach(pid int) error {
	// A thread that starts meanwhile may or may not inherit, so go round until none is new.
	const rounds = 8
	found := false
	var opened []int
	for range rounds {
		threads, _ := proc.PID(pid).Threads()
		settled := true
		for _, thread := range threads {
			tid := int(thread)
			if t := s.roots[tid]; t != nil && !t.exited {
				found = true
				continue
			} else if t != nil {
				s.closeRoot(t)
				delete(s.roots, tid)
			}
			switch err := s.openClocks(tid, 0); {
			case err == nil:
				found, settled = true, false
				s.owners[tid], opened = map[clockSlot]uint64{}, append(opened, tid)
			case !errors.Is(err, unix.ESRCH):
				for _, tid := range opened {
					s.closeRoot(s.roots[tid])
					delete(s.roots, tid)
				}
				return err
			}
		}
		if settled {
			break
		}
	}
	if !found {
		return unix.ESRCH
	}
	s.attached = append(s.attached, pid)
	return nil
}

// Watch implements [sampler.Sampler].
func (s *Sampler) Watch(task sampler.Task, address uint64) error {
	s.unwatch(task.TID)
	attr := breakpointAttr(address)
	for _, r := range s.rings {
		e, err := r.open(&attr, task.TID)
		if err != nil {
			s.unwatch(task.TID)
			if errors.Is(err, unix.ESRCH) {
				return nil
			}
			return err
		}
		s.breakpoints[task.TID], s.watchIDs[e.id] = append(s.breakpoints[task.TID], e), true
	}
	return nil
}

func (s *Sampler) unwatch(tid int) {
	for _, e := range s.breakpoints[tid] {
		unix.Close(e.fd)
		delete(s.watchIDs, e.id)
	}
	delete(s.breakpoints, tid)
}

// SetPaused implements [sampler.Sampler]. The clocks go on, since they also report
// mappings and new processes, and their samples are dropped unread.
func (s *Sampler) SetPaused(paused bool) {
	if paused != s.paused {
		s.kernel.pause(s, paused)
		s.paused = paused
	}
}

func (s *Sampler) closeRoot(t *root) {
	for clock, events := range t.clocks {
		for _, e := range events {
			if clock == 0 {
				s.kernel.closed += e.elapsed()
			}
			unix.Close(e.fd)
			delete(s.clockOf, e.id)
		}
	}
}

// Close implements [sampler.Sampler].
func (s *Sampler) Close() {
	for _, t := range s.roots {
		s.closeRoot(t)
	}
	for tid := range s.breakpoints {
		s.unwatch(tid)
	}
	for _, r := range s.rings {
		r.close()
	}
	clear(s.roots)
	s.rings = nil
}
