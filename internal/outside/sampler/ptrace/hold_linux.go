package ptrace

import (
	"errors"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jsprof/jsprof/internal/outside/sampler"
	"github.com/jsprof/jsprof/internal/outside/target"
	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/internal/system/proc"
)

// holder samples nothing. It only keeps Ctrl-Z from suspending jsprof during a hold.
var holder = sync.OnceValue(func() *Sampler {
	s := &Sampler{}
	s.guardSuspension()
	return s
})

// Hold stops every thread of a process, calls work, and lets them go. It returns how long that took.
// The kernel lets them go too, should jsprof die meanwhile.
func Hold(pid int, work func([]target.Thread) error) (held time.Duration, err error) {
	holder().busy.Lock()
	defer holder().busy.Unlock()
	done := make(chan struct{})
	go func() {
		defer close(done)
		// The thread ends with this goroutine, which frees any that could not be let go.
		runtime.LockOSThread()
		h, start := hold{pid: pid, signals: map[int]uintptr{}}, time.Now()
		if err = h.stopAll(); err == nil {
			err = work(h.threads)
		}
		for tid, signal := range h.signals {
			_ = request(unix.PTRACE_DETACH, tid, signal)
		}
		held = time.Since(start)
	}()
	<-done
	return held, err
}

type hold struct {
	pid int
	// signals has each thread that is seized, with the signal that stopped it first, if one did.
	signals map[int]uintptr
	threads []target.Thread
}

// stopAll goes on until a look finds no new thread, since one that still runs can start another.
func (h *hold) stopAll() error {
	for {
		tids, _ := proc.PID(h.pid).Threads()
		var fresh []int
		for _, thread := range tids {
			tid := int(thread)
			if _, seized := h.signals[tid]; seized {
				continue
			}
			switch err := request(unix.PTRACE_SEIZE, tid, 0); {
			case err == nil:
				_ = request(unix.PTRACE_INTERRUPT, tid, 0)
				h.signals[tid], fresh = 0, append(fresh, tid)
			case HeldBy(tid) != nil:
				return HeldBy(tid)
			case tid == h.pid:
				return err
			}
		}
		if len(fresh) == 0 && len(h.signals) == 0 {
			return unix.ESRCH
		}
		if len(fresh) == 0 {
			return nil
		}
		for _, tid := range fresh {
			if err := h.await(tid); err != nil {
				return err
			}
		}
	}
}

// await waits for a thread to stop or end.
func (h *hold) await(tid int) error {
	const patience, pause = 20 * time.Second, 50 * time.Microsecond
	for start := time.Now(); time.Since(start) < patience; time.Sleep(pause) {
		// The event is left in place, so that a signal which it holds is still delivered if jsprof dies.
		event, err := proc.PID(tid).Peek(unix.WEXITED | unix.WALL | unix.WNOHANG)
		switch {
		case err != nil, event.PID != 0 && event.Code != proc.ChildTrapped:
			return nil //nolint:nilerr // the thread has ended
		case event.PID != 0:
			if event.Status>>8 == 0 {
				h.signals[tid] = uintptr(event.Status)
			}
			h.read(tid)
			return nil
		case tid != h.pid && inKernelForGood(tid):
			return nil
		}
	}
	return errors.New("one of its threads did not stop")
}

// inKernelForGood reports whether a thread waits for a disk, or has ended. It cannot run its program again without stopping first.
func inKernelForGood(tid int) bool {
	state := proc.PID(tid).Status("State")
	return state == "" || state[0] == 'D' || state[0] == 'Z'
}

func (h *hold) read(tid int) {
	t := &thread{Task: sampler.Task{PID: h.pid, TID: tid}}
	state, err := readStopped(t, false)
	if err != nil {
		return
	}
	// A wait that ran again would take its whole time-out again, so an event loop is left to handle EINTR.
	if !state.woken {
		_, _ = readStopped(t, true)
	}
	h.threads = append(h.threads, target.Thread{StackPointer: state.regs[unwind.SP], Registers: state.regs[:]})
}
