package ptrace

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/jsprof/jsprof/internal/outside/sampler"
	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/internal/system/proc"
)

// stoppedThread is what a stop shows.
type stoppedThread struct {
	regs          unwind.Regs
	threadPointer uint64
	inKernel      bool
	// woken is set if it is in a system call that only waits.
	woken bool
	// redone is the size of a read that the stop cut short, and that now runs again from its start.
	redone uint64
}

// onlyWaits lists the system calls, of every machine, in which a thread sleeps until there is work.
func onlyWaits(call uint64) bool {
	switch call {
	case unix.SYS_FUTEX, unix.SYS_EPOLL_PWAIT, unix.SYS_EPOLL_PWAIT2, unix.SYS_PPOLL, unix.SYS_NANOSLEEP, unix.SYS_CLOCK_NANOSLEEP, unix.SYS_WAIT4:
		return true
	}
	return false
}

// errStillTraced means that a thread could not be let go by its id. Only the end of the tracing thread frees it.
var errStillTraced = errors.New("a thread changed its id while it was traced")

func request(kind, tid int, data uintptr) error {
	if _, _, errno := unix.RawSyscall6(unix.SYS_PTRACE, uintptr(kind), uintptr(tid), 0, data, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

// stopDue samples the threads that are due. After errStillTraced the calling goroutine must end, which ends its thread.
//
// A thread stops only when it next gets a CPU, which on a full machine takes long. So
// all are told to stop first, and each is copied and let go as soon as it has.
func (s *Sampler) stopDue() error {
	runtime.LockOSThread()
	due := slices.DeleteFunc(s.due, func(t *thread) bool { return !s.seize(t) })
	s.due = due[:0]
	for len(due) > 0 {
		n, event, err := awaitAny(due)
		if err != nil {
			return errStillTraced
		}
		if s.letGo(due[n], event) {
			due = slices.Delete(due, n, n+1)
		}
	}
	runtime.UnlockOSThread()
	return nil
}

func (s *Sampler) seize(t *thread) bool {
	t.seizedAt = sampler.Now()
	err := request(unix.PTRACE_SEIZE, t.TID, 0)
	if errors.Is(err, unix.EPERM) {
		// Without a tracer it was just exiting.
		if held := HeldBy(t.TID); held != nil && t.held == nil {
			t.held = held
			s.Put(&sampler.Event{Kind: sampler.Note, Time: sampler.Now(), Text: fmt.Sprintf("Samples are missing: %v.", held)})
		}
	}
	if err == nil {
		_ = request(unix.PTRACE_INTERRUPT, t.TID, 0)
	}
	return err == nil
}

// awaitAny leaves the event in place. If jsprof dies now, a signal that it holds is still delivered.
func awaitAny(due []*thread) (n int, event proc.ChildEvent, err error) {
	const options = unix.WEXITED | unix.WALL
	if len(due) > 1 {
		// A child that this thread once started may answer too.
		event, err = proc.PeekAny(options | unix.WNOTHREAD)
		n = slices.IndexFunc(due, func(t *thread) bool { return t.TID == int(event.PID) })
		if err == nil && n >= 0 {
			return n, event, nil
		}
	}
	event, err = proc.PID(due[0].TID).Peek(options)
	return 0, event, err
}

// letGo samples a thread that has stopped, and reports whether it is no longer traced.
func (s *Sampler) letGo(t *thread, event proc.ChildEvent) bool {
	if event.Code != proc.ChildTrapped {
		// Pass the exit on to the real parent, unless that is jsprof.
		if t.TID != t.PID || t.process.parent != os.Getpid() {
			_, _ = unix.Wait4(t.TID, nil, unix.WALL|unix.WNOHANG, nil)
		}
		return true
	}
	stoppedAt := sampler.Now()
	state, err := readStopped(t, !t.suspended)
	var sample sampler.Event
	sampled := err == nil && t.hold == nil
	if err == nil && t.hold != nil {
		t.hold()
	}
	if sampled {
		t.findStackTop(state.regs[unwind.SP], state.threadPointer)
		sample = sampler.Event{Task: t.Task, Time: sampler.Now(), Regs: state.regs, InKernel: state.inKernel, Stack: s.copyStack(t, state.regs[unwind.SP])}
		if t.inspect != nil {
			t.inspect(&sample)
		}
	}
	// A signal may have stopped the thread first. It is passed on as it came.
	var signal uintptr
	if event.Status>>8 == 0 {
		signal = uintptr(event.Status)
	}
	// This fails only if the thread has been killed, and then its exit follows.
	if request(unix.PTRACE_DETACH, t.TID, signal) != nil {
		return false
	}
	if s.OnStop != nil {
		s.OnStop(sampler.Now() - t.seizedAt)
	}
	if sampled && t.inspect != nil {
		s.noteCost(sampler.Now() - stoppedAt)
	}
	if sampled {
		s.putStopped(t, &sample, &state)
	}
	return true
}

// HeldError means that a thread has a tracer already, and it can have only one.
type HeldError struct{ TID, Tracer int }

func (e *HeldError) Error() string {
	return fmt.Sprintf("process %d (%s) is tracing thread %d, as a debugger does", e.Tracer, proc.PID(e.Tracer).Name(), e.TID)
}

// HeldBy returns a [HeldError] if a thread has a tracer.
func HeldBy(tid int) error {
	if tracer, _ := strconv.Atoi(proc.PID(tid).Status("TracerPid")); tracer != 0 {
		return &HeldError{TID: tid, Tracer: tracer}
	}
	return nil
}
