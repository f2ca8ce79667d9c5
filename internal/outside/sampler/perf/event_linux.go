package perf

import (
	"errors"
	"fmt"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A workload can lock onto one period, but not onto two that are unrelated. These
// multiples of the nominal period come from the golden ratio, and their rates add up to the nominal rate.
var periodFactors = [...]float64{1.381966, 3.618034}

const (
	sampleFields = unix.PERF_SAMPLE_TID | unix.PERF_SAMPLE_TIME | unix.PERF_SAMPLE_ID | unix.PERF_SAMPLE_REGS_USER | unix.PERF_SAMPLE_STACK_USER
	// largestCopy is what fits in a record, whose size has 16 bits.
	largestCopy = 65528
	// breakpointCopy reaches from the deoptimizer to the end of the frame that it replaces.
	breakpointCopy = 4096
)

// DeniedError means that the kernel does not let jsprof use perf events here.
type DeniedError struct{ Cause error }

func (e *DeniedError) Error() string {
	return fmt.Sprintf("perf events are not available: %v", e.Cause)
}
func (e *DeniedError) Unwrap() error { return e.Cause }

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

// clockAttr describes one of the two clocks. The first also reports mappings, names and new threads.
func (s *Sampler) clockAttr(clock int) unix.PerfEventAttr {
	attr := baseAttr()
	attr.Config = unix.PERF_COUNT_SW_TASK_CLOCK
	attr.Sample = uint64(periodFactors[clock] * float64(s.period/time.Nanosecond))
	attr.Sample_stack_user = s.stackCopy
	attr.Bits |= unix.PerfBitInherit
	if s.seesKernel {
		attr.Bits &^= unix.PerfBitExcludeKernel
	}
	if clock == 0 {
		attr.Bits |= unix.PerfBitMmap | unix.PerfBitMmap2 | unix.PerfBitComm | unix.PerfBitCommExec | unix.PerfBitTask
	}
	return attr
}

func breakpointAttr(address uint64) unix.PerfEventAttr {
	const execute = 4
	attr := baseAttr()
	attr.Type, attr.Sample, attr.Sample_stack_user = unix.PERF_TYPE_BREAKPOINT, 1, breakpointCopy
	attr.Bp_type, attr.Ext1, attr.Ext2 = execute, address, breakpointLength
	return attr
}

// event is an open perf event on one CPU.
type event struct {
	fd int
	id uint64
}

// open starts an event that writes to the ring, on the ring's CPU.
func (r *ring) open(attr *unix.PerfEventAttr, tid int) (event, error) {
	fd, err := unix.PerfEventOpen(attr, tid, r.cpu, -1, unix.PERF_FLAG_FD_CLOEXEC)
	if err != nil {
		return event{}, err
	}
	e := event{fd: fd}
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), unix.PERF_EVENT_IOC_ID, uintptr(unsafe.Pointer(&e.id)))
	if err = unix.IoctlSetInt(fd, unix.PERF_EVENT_IOC_SET_OUTPUT, r.fd); err == nil && errno != 0 {
		err = errno
	}
	if err != nil {
		unix.Close(fd)
	}
	return e, err
}

// elapsed returns the CPU time of the event's thread and of all that inherited from it.
func (e event) elapsed() time.Duration {
	var count [8]byte
	_, _ = unix.Read(e.fd, count[:])
	return time.Duration(le.Uint64(count[:]))
}

func isDenial(err error) bool {
	return errors.Is(err, unix.EACCES) || errors.Is(err, unix.EPERM)
}
