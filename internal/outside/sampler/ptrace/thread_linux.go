package ptrace

import (
	"bytes"
	"slices"
	"strconv"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/jsprof/jsprof/internal/outside/sampler"
	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/internal/system/proc"
	"github.com/jsprof/jsprof/profile"
)

// thread is a thread that is being watched.
type thread struct {
	sampler.Task
	process *process
	// stat and schedule are its open files, or -1 where descriptors are short. They stay
	// bound to the thread, so a reused id is never mistaken for it.
	stat, schedule int
	name           string
	// focused gives it the full rate, and spares asks for spare samples.
	focused, spares bool
	// inspect, if set, sees each of its samples while it is stopped.
	inspect func(*sampler.Event)
	// hold, if set, is all that its next stop is for.
	hold func()

	// The last look was at lookedAt, elapsed after the one before it. measured says that the kernel gave a schedule.
	lookedAt, elapsed time.Duration
	last              proc.Schedule
	measured          bool
	// running is set if it could run then, and suspended if a signal had stopped it.
	running, suspended bool
	// queued is set if its last stop had to wait for a CPU.
	queued bool
	// credit is CPU time that no sample has stood for yet.
	credit time.Duration
	// delay is the same for time in a run queue.
	delay time.Duration
	// asleep is time since the last sample for which the thread has not moved.
	asleep time.Duration
	// unseen is time that passed without a stack to give it to.
	unseen time.Duration
	// unstoppableUntil is the CPU time that it must reach before it is stopped again.
	unstoppableUntil time.Duration

	seizedAt time.Duration
	held     error
	samples  int
	hasStack bool
	// attrs are those of the sample with which it fell asleep.
	attrs    []profile.Attr
	stackTop uint64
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

func (t *thread) open(entry string) int {
	fd, err := unix.Open(t.path(entry), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1
	}
	return fd
}

// read returns the content of one of the thread's files, through fd if that is open.
func (t *thread) read(fd int, entry string, buffer []byte) []byte {
	if fd < 0 {
		fd = t.open(entry)
		defer unix.Close(fd)
	}
	return reread(fd, buffer)
}

func (t *thread) readStatus(buffer []byte) (s status, alive bool) {
	return parseStatus(t.read(t.stat, "stat", buffer))
}

// reread returns the current content of a small file in /proc, or nothing if its thread is gone.
func reread(fd int, buffer []byte) []byte {
	n, _, errno := unix.RawSyscall6(unix.SYS_PREAD64, uintptr(fd), uintptr(unsafe.Pointer(&buffer[0])), uintptr(len(buffer)), 0, 0, 0)
	if errno != 0 {
		return nil
	}
	return buffer[:n]
}

// readSchedule says whether the kernel keeps the figures.
func (t *thread) readSchedule(buffer []byte) (proc.Schedule, bool) {
	schedule := proc.ParseSchedule(t.read(t.schedule, "schedstat", buffer))
	return schedule, schedule.Slices != 0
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
	proc.Decimals(text[end+2:], fields[3:])
	s = status{
		name: text[open+1 : end], state: text[end+2], parent: int(fields[4]), threads: int(fields[20]),
		cpu: time.Duration(fields[14]+fields[15]) * clockTick, program: [3]uint64(fields[26:]),
	}
	return s, s.state != 'Z' && s.state != 'X'
}

// maxStack is the most that is copied: twice the usual limit of a main thread.
const maxStack = 16 << 20

// copyStack copies a thread's stack from sp upwards. The copy is valid until the next.
func (s *Sampler) copyStack(t *thread, sp uint64) unwind.Stack {
	size := int(min(t.stackTop-sp, maxStack))
	s.stack = slices.Grow(s.stack[:0], size)[:size]
	return unwind.Stack{Base: sp, Bytes: s.stack[:proc.PID(t.TID).ReadAt(s.stack, sp)]}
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
