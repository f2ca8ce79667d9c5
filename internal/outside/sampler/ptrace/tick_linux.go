package ptrace

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jsprof/jsprof/internal/outside/sampler"
	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/internal/system/proc"
)

// look samples one thread, elapsed after the last look.
func (s *Sampler) look(t *thread, elapsed time.Duration) error {
	schedule, measured := t.readSchedule(s.text[:])
	if measured && schedule == t.last && !t.running {
		// Repeats are gathered, since most threads sleep most of the time.
		const repeatEvery = 10
		if t.asleep += elapsed; t.asleep >= repeatEvery*s.period {
			s.repeat(t)
		}
		return nil
	}
	s.repeat(t)
	now, alive := parseStatus(reread(t.stat, s.text[:]))
	if !alive {
		s.unwatch(t)
		return nil
	}
	s.followRenames(t, &now)
	wasRunning, delayed := t.running, schedule.delayed-t.last.delayed
	t.account(schedule, s.period)
	t.running, t.hasStack = now.state == 'R', false
	switch {
	case !t.running && s.mode.Waiting:
		s.sampleWaiting(t, elapsed)
	case !t.running:
	case !s.mode.Running:
		if wasRunning && delayed > 0 {
			s.enqueue(item{sample: sampler.Sample{Task: t.Task, Time: sampler.Now(), Weight: delayed}, delay: true})
		}
	case s.mode.Once || now.threads > 1 || now.cpu-t.process.busySince >= 50*time.Millisecond:
		// A shell is left alone: traced at the instant of its exec, a setuid program would not get its rights.
		return s.sampleRunning(t, elapsed, measured)
	}
	return nil
}

func (t *thread) account(now schedule, period time.Duration) {
	const mostCredit = 50
	t.credit, t.last = min(t.credit+now.ran-t.last.ran, mostCredit*period), now
}

func (s *Sampler) followRenames(t *thread, now *status) {
	// An exiting thread shows no program at all, and one in exec no code yet.
	exec := now.program != t.process.program && min(now.program[0], now.program[2]) > 1
	if !exec && t.name == string(now.name) {
		return
	}
	if exec {
		t.process.program, t.process.busySince, t.stackTop = now.program, now.cpu, 0
	}
	name := string(now.name)
	t.name = name
	s.emit(func(h sampler.Handler) { h.Renamed(t.Task, name, exec) }, false)
}

func (s *Sampler) sampleRunning(t *thread, elapsed time.Duration, measured bool) error {
	sample := sampler.Sample{Task: t.Task, Weight: elapsed}
	var stack []byte
	began := sampler.Now()
	err := t.stopped(func(state *stoppedThread) {
		sample.Time, sample.Regs, sample.InKernel = sampler.Now(), state.regs, state.inKernel
		t.findStackTop(state.regs[unwind.SP], state.threadPointer)
		stack = s.copyStack(t, state.regs[unwind.SP])
	})
	if errors.Is(err, unix.EPERM) {
		s.noteHeld(t)
	}
	if err != nil || sample.Time == 0 {
		return err
	}
	if s.OnStop != nil {
		s.OnStop(sampler.Now() - began)
	}
	sample.Stack = unwind.Stack{Base: sample.Regs[unwind.SP], Bytes: stack}
	if measured && !s.mode.Waiting {
		// Being found runnable is not having run, so pay out measured time only, and
		// so slowly that one burst's time cannot pass to another.
		if schedule, ok := t.readSchedule(s.text[:]); ok {
			t.account(schedule, s.period)
		}
		sample.Weight = min(t.credit, elapsed+elapsed/4)
		t.credit -= sample.Weight
	}
	if sample.Weight > 0 {
		s.enqueue(item{sample: sample})
	}
	return nil
}

// noteHeld explains a thread that could not be seized, unless it was just exiting.
func (s *Sampler) noteHeld(t *thread) {
	if err := HeldBy(t.TID); err != nil {
		s.emit(func(h sampler.Handler) { h.Note(fmt.Sprintf("Samples are missing: %v.", err)) }, true)
	}
}

// HeldError means that a thread has a tracer already, and it can have only one.
type HeldError struct{ TID, Tracer int }

func (e *HeldError) Error() string {
	return fmt.Sprintf("process %d (%s) is tracing thread %d, as a debugger does", e.Tracer, proc.PID(e.Tracer).Name(), e.TID)
}

// HeldBy returns a [HeldError] if a thread has a tracer.
func HeldBy(tid int) error {
	if tracer, _ := strconv.Atoi(proc.PID(tid).Status("TracerPid")); tracer != 0 {
		return &HeldError{tid, tracer}
	}
	return nil
}

// sampleWaiting reads a sleeping thread. The kernel gives only its stack pointer and program counter.
func (s *Sampler) sampleWaiting(t *thread, elapsed time.Duration) {
	text, _ := os.ReadFile(t.path("syscall"))
	fields := bytes.Fields(text)
	if len(fields) < 3 {
		t.running, t.asleep = true, 0
		t.unseen += elapsed
		return
	}
	sample := sampler.Sample{Task: t.Task, Time: sampler.Now(), Weight: elapsed + t.unseen, Waiting: true}
	sp, _ := strconv.ParseUint(string(fields[len(fields)-2]), 0, 64)
	sample.Regs[unwind.SP] = sp
	sample.Regs[unwind.PC], _ = strconv.ParseUint(string(fields[len(fields)-1]), 0, 64)
	t.findStackTop(sp, 0)
	sample.Stack = unwind.Stack{Base: sp, Bytes: s.copyStack(t, sp)}
	if schedule, measured := t.readSchedule(s.text[:]); measured && schedule != t.last {
		// It woke while it was read, so the copy may be torn.
		t.running = true
		t.unseen += elapsed
		return
	}
	t.hasStack, t.unseen = true, 0
	s.enqueue(item{sample: sample})
}

// repeat reports the time for which a sleeping thread has stayed as it was last sampled.
func (s *Sampler) repeat(t *thread) {
	if t.hasStack && t.asleep > 0 {
		s.enqueue(item{sample: sampler.Sample{Task: t.Task, Time: sampler.Now(), Weight: t.asleep, Waiting: true, Unchanged: true}})
	}
	t.asleep = 0
}
