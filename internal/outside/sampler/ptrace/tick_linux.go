package ptrace

import (
	"time"

	"github.com/jsprof/jsprof/internal/outside/sampler"
	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/internal/system/proc"
)

// look samples a sleeping thread, elapsed after the last look, or makes a running one due for a stop.
func (s *Sampler) look(t *thread, elapsed time.Duration) {
	schedule, measured := t.readSchedule(s.text[:])
	// The kernel adds up a running thread's time only now and then, but not one's that waits for a CPU.
	if measured && schedule == t.last && (!t.running || t.queued) {
		// Repeats are gathered, since most threads sleep most of the time.
		const repeatEvery = 10
		t.asleep += elapsed
		if t.hasStack && t.asleep >= repeatEvery*s.period {
			s.repeat(t)
		}
		return
	}
	s.repeat(t)
	now, alive := t.readStatus(s.text[:])
	if !alive {
		s.unwatch(t)
		return
	}
	s.followRenames(t, &now)
	wasRunning, delayed := t.running, schedule.Delayed-t.last.Delayed
	t.account(schedule)
	t.running, t.suspended, t.queued, t.hasStack, t.measured, t.elapsed = now.state == 'R', now.state == 'T', false, false, measured, elapsed
	switch {
	case t.suspended && s.mode.Waiting && Allowed() == nil:
		// It may have been stopped anywhere, so all its registers are needed. A tracer gets them, and it stays stopped.
		s.due = append(s.due, t)
	case !t.running && s.mode.Waiting:
		s.sampleWaiting(t, elapsed)
	case !t.running:
	case !s.stops(t):
		if wasRunning && delayed > 0 && s.mode.Waiting {
			s.Put(&sampler.Event{Kind: sampler.Queued, Task: t.Task, Time: sampler.Now(), Weight: delayed})
		}
		if t.spares && t.last.Ran >= t.unstoppableUntil {
			s.due = append(s.due, t)
		}
	case t.last.Ran < t.unstoppableUntil:
		t.unseen += elapsed
	case s.mode.Once || now.threads > 1 || now.cpu-t.process.busySince >= 50*time.Millisecond:
		// A shell is left alone: traced at the instant of its exec, a setuid program would not get its rights.
		s.due = append(s.due, t)
	}
}

// skip passes over what a thread does while sampling is paused.
func (s *Sampler) skip(t *thread) {
	if _, alive := t.readStatus(s.text[:]); !alive {
		s.unwatch(t)
		return
	}
	t.last, _ = t.readSchedule(s.text[:])
	t.running, t.queued = true, false
}

func (t *thread) account(now proc.Schedule) {
	t.credit, t.delay, t.last = t.credit+now.Ran-t.last.Ran, t.delay+now.Delayed-t.last.Delayed, now
}

func (s *Sampler) followRenames(t *thread, now *status) {
	// An exiting thread shows no program at all, and one in exec no code yet.
	exec := now.program != t.process.program && min(now.program[0], now.program[2]) > 1
	if !exec && t.name == string(now.name) {
		return
	}
	kind := sampler.Renamed
	if exec {
		kind, t.process.program, t.process.busySince, t.stackTop = sampler.Execed, now.program, now.cpu, 0
		t.inspect = nil
	}
	t.name = string(now.name)
	s.tell(sampler.Event{Kind: kind, Task: t.Task, Text: t.name})
}

// tell reports a change to a process, unless another sampler does.
func (s *Sampler) tell(e sampler.Event) {
	if s.mode.Running {
		e.Time = sampler.Now()
		s.Put(&e)
	}
}

// putStopped weighs the sample of a thread that was stopped.
func (s *Sampler) putStopped(t *thread, sample *sampler.Event, state *stoppedThread) {
	before := t.last
	if schedule, ok := t.readSchedule(s.text[:]); ok {
		t.account(schedule)
	}
	if state.redone > 0 {
		// Leaving it alone for many times as long as the call takes lets that end, and keeps the waste to a few percent.
		const bytesPerMicrosecond, times = 200, 8
		t.unstoppableUntil = t.last.Ran + times*time.Duration(state.redone/bytesPerMicrosecond+1)*time.Microsecond
	}
	sample.Weight, t.unseen = t.elapsed+t.unseen, 0
	switch {
	case t.suspended:
		sample.Waiting, sample.InKernel, t.hasStack, t.attrs = true, false, true, sample.Attrs
	case !s.stops(t):
		sample.Kind, sample.Weight = sampler.Spare, 0
	case t.measured && !s.mode.Waiting:
		// Being found runnable is not having run. So only measured time is paid out, and none
		// to a thread that was woken and has yet to get a CPU: its stack shows where it slept.
		t.queued = t.last.Delayed-before.Delayed > s.period
		if state.woken && t.queued {
			return
		}
		// It is paid so slowly that one burst's time cannot pass to another.
		sample.Weight = min(t.credit, sample.Weight+sample.Weight/4+t.credit/8)
		t.credit -= sample.Weight
		if sample.Weight <= 0 {
			return
		}
	case t.measured && !s.mode.Once:
		queued := min(t.delay, sample.Weight)
		t.delay, sample.Weight = t.delay-queued, sample.Weight-queued
		s.Put(&sampler.Event{Kind: sampler.Queued, Task: t.Task, Time: sample.Time, Weight: queued})
	}
	t.samples++
	s.Put(sample)
}

// sampleWaiting reads a sleeping thread. The kernel gives only its stack pointer and program counter.
func (s *Sampler) sampleWaiting(t *thread, elapsed time.Duration) {
	sp, pc, asleep := proc.PID(t.TID).Sleep()
	if !asleep {
		t.running, t.asleep = true, 0
		t.unseen += elapsed
		return
	}
	sample := sampler.Event{Task: t.Task, Time: sampler.Now(), Weight: elapsed + t.unseen, Waiting: true}
	sample.Regs[unwind.SP], sample.Regs[unwind.PC] = sp, pc
	// The wait for a CPU after a wake-up has gone to a sleep's sample.
	t.delay = 0
	t.findStackTop(sp, 0)
	sample.Stack = s.copyStack(t, sp)
	if t.inspect != nil {
		t.inspect(&sample)
	}
	if schedule, measured := t.readSchedule(s.text[:]); measured && schedule != t.last {
		// It woke while it was read, so the copy may be torn.
		t.running = true
		t.unseen += elapsed
		return
	}
	t.hasStack, t.attrs, t.unseen = true, sample.Attrs, 0
	t.samples++
	s.Put(&sample)
}

// repeat reports the time for which a sleeping thread has stayed as it was last sampled.
func (s *Sampler) repeat(t *thread) {
	if t.hasStack && t.asleep > 0 {
		s.Put(&sampler.Event{Task: t.Task, Time: sampler.Now(), Weight: t.asleep, Attrs: t.attrs, Waiting: true, Unchanged: true})
	}
	t.asleep = 0
}
