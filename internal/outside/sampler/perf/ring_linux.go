package perf

import (
	"encoding/binary"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

var le = binary.LittleEndian

// ring is one CPU's buffer. An event of jsprof's own holds it, so it outlives any target.
type ring struct {
	cpu, fd int
	file    *os.File
	mapping []byte
	control *unix.PerfEventMmapPage
	data    []byte
	// tail is where the next record starts, and head where the kernel was when last asked.
	tail, head uint64
}

func openRing(cpu, size int) (*ring, error) {
	attr := baseAttr()
	attr.Config = unix.PERF_COUNT_SW_DUMMY
	attr.Bits |= unix.PerfBitDisabled | unix.PerfBitWatermark
	// A wake-up costs the target an interrupt, so it is only for bursts that outrun the reader's timer.
	attr.Wakeup = uint32(size / 2)
	fd, err := unix.PerfEventOpen(&attr, os.Getpid(), cpu, -1, unix.PERF_FLAG_FD_CLOEXEC)
	if err != nil {
		return nil, &DeniedError{err}
	}
	page := os.Getpagesize()
	mapping, err := unix.Mmap(fd, 0, page+size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		unix.Close(fd)
		return nil, fmt.Errorf("locking %d KB for samples: %w", size>>10, err)
	}
	_ = unix.SetNonblock(fd, true)
	return &ring{cpu: cpu, fd: fd, file: os.NewFile(uintptr(fd), "perf ring"), mapping: mapping, control: (*unix.PerfEventMmapPage)(unsafe.Pointer(&mapping[0])), data: mapping[page:]}, nil
}

func (r *ring) close() {
	_ = unix.Munmap(r.mapping)
	r.file.Close()
}

// notify calls wake whenever the ring has filled by half, until it is closed.
func (r *ring) notify(wake func()) {
	if conn, err := r.file.SyscallConn(); err == nil {
		go conn.Read(func(uintptr) bool { //nolint:errcheck // it fails when the ring is closed
			wake()
			return false
		})
	}
}

func (r *ring) word(at uint64) uint64 { return le.Uint64(r.data[at&uint64(len(r.data)-1):]) }

// nextTime returns the time of the next record, if there is one.
func (r *ring) nextTime() (time.Duration, bool) {
	if r.tail == r.head {
		return 0, false
	}
	header := r.word(r.tail)
	if uint32(header) == unix.PERF_RECORD_SAMPLE {
		return time.Duration(r.word(r.tail + 16)), true
	}
	// Other records end in the same fields that a sample starts with.
	return time.Duration(r.word(r.tail + header>>48 - 16)), true
}

// record returns the next record, in place unless it wraps around.
func (r *ring) record(scratch []byte) []byte {
	size, start := int(r.word(r.tail)>>48), int(r.tail&uint64(len(r.data)-1))
	if start+size <= len(r.data) {
		return r.data[start : start+size]
	}
	n := copy(scratch, r.data[start:])
	copy(scratch[n:size], r.data)
	return scratch[:size]
}

func (r *ring) refresh() { r.head = atomic.LoadUint64(&r.control.Data_head) }

func (r *ring) release(size int) {
	r.tail += uint64(size)
	atomic.StoreUint64(&r.control.Data_tail, r.tail)
}

func onlineCPUs() ([]int, error) {
	text, err := os.ReadFile("/sys/devices/system/cpu/online")
	if err != nil {
		return nil, err
	}
	var cpus []int
	for span := range strings.SplitSeq(strings.TrimSpace(string(text)), ",") {
		from, to, _ := strings.Cut(span, "-")
		first, _ := strconv.Atoi(from)
		last, _ := strconv.Atoi(to)
		for cpu := first; cpu <= max(first, last); cpu++ {
			cpus = append(cpus, cpu)
		}
	}
	return cpus, nil
}
