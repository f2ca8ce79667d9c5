package perf

import (
	"errors"
	"fmt"
	"math"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	sampleFields = unix.PERF_SAMPLE_TID | unix.PERF_SAMPLE_TIME | unix.PERF_SAMPLE_ID | unix.PERF_SAMPLE_REGS_USER | unix.PERF_SAMPLE_STACK_USER
	// breakpointCopy reaches from the deoptimizer to the end of the frame that it replaces. No clock's copy has this size.
	breakpointCopy = 4096
	// anyCPU is for an event that follows one thread everywhere.
	anyCPU = -1
)

// DeniedError means that the kernel does not let jsprof use perf events here.
type DeniedError struct{ Cause error }

func (e *DeniedError) Error() string {
	return fmt.Sprintf("perf events are not available: %v", e.Cause)
}
func (e *DeniedError) Unwrap() error { return e.Cause }

// Allowed returns a [DeniedError] if perf events are denied whatever their target. It answers at once,
// while opening the first real event on a machine takes the kernel 10 ms or more.
func Allowed() error {
	// The kernel looks for the thread after it has checked the caller's rights, and before it sets anything up.
	attr := dummyAttr()
	if _, err := unix.PerfEventOpen(&attr, math.MaxInt32, anyCPU, -1, unix.PERF_FLAG_FD_CLOEXEC); !errors.Is(err, unix.ESRCH) {
		return &DeniedError{err}
	}
	return nil
}

func baseAttr() unix.PerfEventAttr {
	return unix.PerfEventAttr{
		Type:        unix.PERF_TYPE_SOFTWARE,
		Size:        uint32(unsafe.Sizeof(unix.PerfEventAttr{})),
		Sample_type: sampleFields,
		Bits:        unix.PerfBitExcludeKernel | unix.PerfBitExcludeHv | unix.PerfBitSampleIDAll | unix.PerfBitUseClockID,
		Clockid:     unix.CLOCK_MONOTONIC,

		Sample_regs_user: sampledRegisters,
	}
}

func dummyAttr() unix.PerfEventAttr {
	attr := baseAttr()
	attr.Config = unix.PERF_COUNT_SW_DUMMY
	attr.Bits |= unix.PerfBitDisabled
	return attr
}

func (s *Sampler) clockAttr(factor float64) unix.PerfEventAttr {
	attr := baseAttr()
	attr.Config = unix.PERF_COUNT_SW_TASK_CLOCK
	attr.Sample = uint64(factor * float64(s.period/time.Nanosecond))
	attr.Sample_stack_user = s.plan.stackCopy
	if s.seesKernel {
		attr.Bits &^= unix.PerfBitExcludeKernel
	}
	return attr
}

// reportsChanges has an event report mappings, names, and the starts and ends of threads.
const reportsChanges = unix.PerfBitMmap | unix.PerfBitMmap2 | unix.PerfBitComm | unix.PerfBitCommExec | unix.PerfBitTask

func breakpointAttr(address uint64) unix.PerfEventAttr {
	const execute = 4
	attr := baseAttr()
	attr.Type, attr.Sample, attr.Sample_stack_user = unix.PERF_TYPE_BREAKPOINT, 1, breakpointCopy
	attr.Bp_type, attr.Ext1, attr.Ext2 = execute, address, breakpointLength
	return attr
}

// event is an open perf event.
type event struct {
	fd int
	id uint64
}

// open starts an event that writes to the ring, on the ring's CPU.
func (r *ring) open(attr *unix.PerfEventAttr, tid, flags int) (event, error) {
	fd, err := unix.PerfEventOpen(attr, tid, r.cpu, -1, flags|unix.PERF_FLAG_FD_CLOEXEC)
	if err != nil {
		return event{}, err
	}
	e := event{fd: fd}
	err = unix.IoctlSetInt(fd, unix.PERF_EVENT_IOC_SET_OUTPUT, r.fd)
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), unix.PERF_EVENT_IOC_ID, uintptr(unsafe.Pointer(&e.id))); errno != 0 {
		err = errno
	}
	if err != nil {
		unix.Close(fd)
	}
	return e, err
}

// openAll starts an event on each ring, or on none.
func (s *Sampler) openAll(rings []*ring, attr unix.PerfEventAttr, tid, flags int) (events []event, err error) {
	if !s.descriptors.Take(len(rings)) {
		return nil, s.descriptors.Shortage()
	}
	for _, r := range rings {
		e, err := r.open(&attr, tid, flags)
		if err != nil {
			s.closeAll(events)
			s.descriptors.Give(len(rings) - len(events))
			return nil, err
		}
		events = append(events, e)
	}
	return events, nil
}

func (s *Sampler) closeAll(events []event) {
	for _, e := range events {
		unix.Close(e.fd)
	}
	s.descriptors.Give(len(events))
}

// elapsed returns the CPU time of the event's thread and of all that inherited from it.
func (e event) elapsed() time.Duration { return time.Duration(e.count()) }

func (e event) count() int64 {
	var count [8]byte
	_, _ = unix.Read(e.fd, count[:])
	return int64(le.Uint64(count[:]))
}

func isDenial(err error) bool {
	return errors.Is(err, unix.EACCES) || errors.Is(err, unix.EPERM)
}
