package ptrace

import (
	"bytes"
	"strconv"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/jsprof/jsprof/internal/outside/sampler"
	"github.com/jsprof/jsprof/internal/system/proc"
)

// thread is a thread that is being watched. Its open files stay bound to it, so a reused id is never mistaken for it.
type thread struct {
	sampler.Task
	process        *process
	stat, schedule int
	name           string

	last    schedule
	running bool
	// credit is CPU time that no sample has stood for yet.
	credit time.Duration
	// asleep is time since the last sample for which the thread has not moved.
	asleep time.Duration
	// unseen is waiting time that ended before its stack could be read.
	unseen   time.Duration
	hasStack bool
	stackTop uint64
}

// schedule is /proc/TID/schedstat, which is far cheaper to read than the thread's state.
type schedule struct {
	ran, delayed time.Duration
	slices       uint64
}

// status is what is needed of /proc/TID/stat.
type status struct {
	name    []byte
	state   byte
	parent  int
	threads int
	cpu     time.Duration
	// program changes with exec.
	program [3]uint64
}

func (t *thread) path(entry string) string {
	return proc.PID(t.PID).Path("task/" + strconv.Itoa(t.TID) + "/" + entry)
}

func (t *thread) open() (err error) {
	if t.stat, err = unix.Open(t.path("stat"), unix.O_RDONLY|unix.O_CLOEXEC, 0); err != nil {
		return err
	}
	// A kernel without scheduler statistics has no such file.
	if t.schedule, err = unix.Open(t.path("schedstat"), unix.O_RDONLY|unix.O_CLOEXEC, 0); err != nil {
		t.schedule = -1
	}
	return nil
}

func (t *thread) close() {
	unix.Close(t.stat)
	if t.schedule >= 0 {
		unix.Close(t.schedule)
	}
}

// reread returns the current content of a small file in /proc, or nothing if its thread is gone.
func reread(fd int, buffer []byte) []byte {
	n, _, errno := unix.RawSyscall6(unix.SYS_PREAD64, uintptr(fd), uintptr(unsafe.Pointer(&buffer[0])), uintptr(len(buffer)), 0, 0, 0)
	if errno != 0 {
		return nil
	}
	return buffer[:n]
}

// decimals fills values from a list of numbers. What is no number counts as zero.
func decimals(text []byte, values []uint64) {
	i := 0
	for _, c := range text {
		if c == ' ' {
			if i++; i == len(values) {
				return
			}
		} else if c-'0' < 10 {
			values[i] = 10*values[i] + uint64(c-'0')
		}
	}
}

// readSchedule says whether the kernel keeps the figures.
func (t *thread) readSchedule(buffer []byte) (schedule, bool) {
	var values [3]uint64
	decimals(reread(t.schedule, buffer), values[:])
	return schedule{time.Duration(values[0]), time.Duration(values[1]), values[2]}, values[2] != 0
}

func parseStatus(text []byte) (s status, alive bool) {
	// The name may hold anything, brackets and spaces included.
	open, end := bytes.IndexByte(text, '('), bytes.LastIndexByte(text, ')')
	if open < 0 || end < open || end+2 >= len(text) {
		return s, false
	}
	// Fields are numbered as in proc(5), from the state on.
	const clockTick = 10 * time.Millisecond
	var fields [29]uint64
	decimals(text[end+2:], fields[3:])
	s = status{
		name: text[open+1 : end], state: text[end+2], parent: int(fields[4]), threads: int(fields[20]),
		cpu: time.Duration(fields[14]+fields[15]) * clockTick, program: [3]uint64(fields[26:]),
	}
	return s, s.state != 'Z' && s.state != 'X'
}

// maxStack is the most that is copied: twice the usual limit of a main thread.
const maxStack = 16 << 20

// copyStack copies a thread's stack from sp upwards.
func (s *Sampler) copyStack(t *thread, sp uint64) []byte {
	buffer := s.queue.buffer(int(min(t.stackTop-sp, maxStack)))
	return buffer[:proc.PID(t.TID).ReadAt(buffer, sp)]
}

// findStackTop makes sure that the top of the stack that holds sp is known. The C
// library keeps a thread's own data, at threadPointer, just above its stack.
func (t *thread) findStackTop(sp, threadPointer uint64) {
	switch {
	case threadPointer-sp < maxStack:
		t.stackTop = threadPointer
	case t.stackTop-sp < maxStack:
	case t.process.program[2]-sp < 64*maxStack:
		// That is where the main thread's arguments start.
		t.stackTop = t.process.program[2] + 8
	default:
		t.stackTop = max(proc.PID(t.TID).MappingEnd(sp), sp)
	}
}
