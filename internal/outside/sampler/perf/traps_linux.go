package perf

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/jsprof/jsprof/internal/outside/sampler"
	"github.com/jsprof/jsprof/internal/system/priority"
)

// This file implements [sampler.Traps]. Each thread has a ring for them, so that a burst of hits costs no sample of time.

const (
	// trapFields have the address where others have an id, and then the count of hits.
	trapFields = sampleFields&^unix.PERF_SAMPLE_ID | unix.PERF_SAMPLE_ADDR | unix.PERF_SAMPLE_READ
	// largestTrapRing holds 256 hits. All together get trapBudget, and further threads a small ring each.
	largestTrapRing, trapBudget = 16 << 20, 128 << 20
)

type trapped struct {
	ring         *ring
	instructions []event
	// spare is empty or has one event, which is onWrite or on an instruction.
	spare   []event
	onWrite bool
}

func (s *Sampler) trapAttr(address uint64) unix.PerfEventAttr {
	attr := breakpointAttr(address)
	attr.Sample_type, attr.Sample_stack_user = trapFields, s.plan.stackCopy
	if s.paused {
		attr.Bits |= unix.PerfBitDisabled
	}
	return attr
}

// Trap implements [sampler.Traps].
func (s *Sampler) Trap(task sampler.Task, instructions []uint64) error {
	s.Untrap(task)
	r, err := s.openTrapRing(task.TID)
	if err != nil {
		return unlessGone(err)
	}
	t := &trapped{ring: r}
	s.trapped[task.TID] = t
	s.copier.add(r)
	s.bursts.watch(r)
	for _, address := range instructions {
		events, err := s.openAll([]*ring{r}, s.trapAttr(address), task.TID, 0)
		if err != nil {
			s.Untrap(task)
			return unlessGone(err)
		}
		t.instructions = append(t.instructions, events...)
	}
	return nil
}

func unlessGone(err error) error {
	if errors.Is(err, unix.ESRCH) {
		return nil
	}
	return err
}

func (s *Sampler) openTrapRing(tid int) (*ring, error) {
	if !s.descriptors.Take(1) {
		return nil, s.descriptors.Shortage()
	}
	left := min(trapBudget, s.forTraps)
	for _, t := range s.trapped {
		left -= len(t.ring.data)
	}
	size := largestTrapRing
	// Half is left for the threads that are yet to come.
	for size > freeRing/2 && 2*size > left {
		size /= 2
	}
	r, err := openWakingRing(tid, anyCPU, size, size/2)
	for errors.Is(err, ErrLockedMemory) && size > 2*smallestRing {
		size /= 2
		r, err = openWakingRing(tid, anyCPU, size, size/2)
	}
	if err != nil {
		s.descriptors.Give(1)
		if errors.Is(err, ErrLockedMemory) {
			err = fmt.Errorf("%w; raise ulimit -l", ErrLockedMemory)
		}
		return nil, err
	}
	r.traps = true
	return r, nil
}

// Untrap implements [sampler.Traps].
func (s *Sampler) Untrap(task sampler.Task) (hits []int64) {
	t := s.trapped[task.TID]
	if t == nil {
		return nil
	}
	for _, e := range t.instructions {
		hits = append(hits, e.count())
	}
	s.closeAll(slices.Concat(t.instructions, t.spare))
	s.copier.remove(t.ring)
	s.descriptors.Give(1)
	delete(s.trapped, task.TID)
	return hits
}

// MoveTrap implements [sampler.Traps].
func (s *Sampler) MoveTrap(task sampler.Task, trap int, instruction uint64) error {
	if t := s.trapped[task.TID]; t != nil {
		return t.instructions[trap].modify(new(s.trapAttr(instruction)))
	}
	return nil
}

func (e event) modify(attr *unix.PerfEventAttr) error {
	// A call that Go's scheduler is told of has its monitor poll for a millisecond.
	if _, _, errno := unix.RawSyscall(unix.SYS_IOCTL, uintptr(e.fd), unix.PERF_EVENT_IOC_MODIFY_ATTRIBUTES, uintptr(unsafe.Pointer(attr))); errno != 0 {
		return unlessGone(errno)
	}
	return nil
}

// SetSpareTrap implements [sampler.Traps].
func (s *Sampler) SetSpareTrap(task sampler.Task, address uint64, onWrite bool) (err error) {
	const write, wordSize = 2, 8
	t := s.trapped[task.TID]
	if t == nil {
		return nil
	}
	attr := s.trapAttr(address)
	if onWrite {
		attr.Bp_type, attr.Ext2 = write, wordSize
	}
	if t.spare != nil && address != 0 && onWrite == t.onWrite {
		return t.spare[0].modify(&attr)
	}
	s.closeAll(t.spare)
	t.spare, t.onWrite = nil, onWrite
	if address != 0 {
		t.spare, err = s.openAll([]*ring{t.ring}, attr, task.TID, 0)
	}
	return unlessGone(err)
}

// bursts empties the rings as soon as one of traps is half full. A fragmented heap can fill one in milliseconds.
type bursts struct {
	poll   int
	closed atomic.Bool
}

// watchBursts returns nil if it cannot, and then more hits are lost.
func watchBursts(empty func()) *bursts {
	poll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil
	}
	b := &bursts{poll: poll}
	go func() {
		const lookAgain = 1000 // milliseconds
		priority.Raise()
		defer unix.Close(poll)
		for ready := make([]unix.EpollEvent, 16); !b.closed.Load(); {
			if n, _ := unix.EpollWait(poll, ready, lookAgain); n > 0 {
				empty()
			}
		}
	}()
	return b
}

func (b *bursts) watch(r *ring) {
	if b != nil {
		// The ring of a thread that has ended stays ready, so only changes count. Closing it ends the watch.
		_ = unix.EpollCtl(b.poll, unix.EPOLL_CTL_ADD, r.fd, &unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLET})
	}
}

func (b *bursts) close() {
	if b != nil {
		b.closed.Store(true)
	}
}

// pauseTraps spares the target their cost, and keeps their counts from running on.
func (s *Sampler) pauseTraps(paused bool) {
	request := uint(unix.PERF_EVENT_IOC_ENABLE)
	if paused {
		request = unix.PERF_EVENT_IOC_DISABLE
	}
	for _, t := range s.trapped {
		for _, e := range slices.Concat(t.instructions, t.spare) {
			_ = unix.IoctlSetInt(e.fd, request, 0) // its thread may be gone
		}
	}
}

// CanTrap returns why the kernel has no traps to give. Like [Allowed], it answers at once.
func CanTrap() error {
	// Only a kernel that has breakpoints, and one to spare, gets as far as finding fault with the length.
	const noLength = 99
	attr := breakpointAttr(uint64(os.Getpagesize()))
	attr.Ext2 = noLength
	fd, err := unix.PerfEventOpen(&attr, 0, anyCPU, -1, unix.PERF_FLAG_FD_CLOEXEC)
	if err == nil {
		unix.Close(fd)
	} else if !errors.Is(err, unix.EINVAL) {
		return fmt.Errorf("perf_event_open gives none here (%w)", err)
	}
	return nil
}
