package perf

import (
	"encoding/binary"
	"fmt"
	"os"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

var le = binary.LittleEndian

// ring is the buffer of one CPU or of one thread. An event that records nothing holds it.
type ring struct {
	cpu, fd int
	mapping []byte
	control *unix.PerfEventMmapPage
	data    []byte
	// traps is set if its records have trapFields.
	traps bool
}

// openRing opens a ring for a CPU, if tid is jsprof, or for a thread on anyCPU.
func openRing(tid, cpu, size int) (*ring, error) {
	// Nothing waits on it, and each wake-up costs the target an interrupt, so they are as rare as can be.
	return openWakingRing(tid, cpu, size, size)
}

// openWakingRing opens a ring whose descriptor is ready each time that so many bytes have been written.
func openWakingRing(tid, cpu, size, wakeAfter int) (*ring, error) {
	attr := dummyAttr()
	attr.Bits |= unix.PerfBitWatermark
	attr.Wakeup = uint32(wakeAfter)
	fd, err := unix.PerfEventOpen(&attr, tid, cpu, -1, unix.PERF_FLAG_FD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	page := os.Getpagesize()
	mapping, err := unix.Mmap(fd, 0, page+size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		unix.Close(fd)
		return nil, fmt.Errorf("%w (locking %d KB: %w)", ErrLockedMemory, size>>10, err)
	}
	return &ring{cpu: cpu, fd: fd, mapping: mapping, control: (*unix.PerfEventMmapPage)(unsafe.Pointer(&mapping[0])), data: mapping[page:]}, nil
}

func (r *ring) close() {
	_ = unix.Munmap(r.mapping)
	unix.Close(r.fd)
}

func (r *ring) used() int { return int(atomic.LoadUint64(&r.control.Data_head) - r.control.Data_tail) }

// empty passes on each record, in place unless it wraps around.
func (r *ring) empty(scratch []byte, take func(record []byte, from *ring)) {
	head := atomic.LoadUint64(&r.control.Data_head)
	for tail := r.control.Data_tail; tail != head; {
		start := int(tail & uint64(len(r.data)-1))
		size := int(le.Uint16(r.data[start+6:]))
		if start+size <= len(r.data) {
			take(r.data[start:start+size], r)
		} else {
			n := copy(scratch, r.data[start:])
			copy(scratch[n:size], r.data)
			take(scratch[:size], r)
		}
		tail += uint64(size)
		atomic.StoreUint64(&r.control.Data_tail, tail)
	}
}
