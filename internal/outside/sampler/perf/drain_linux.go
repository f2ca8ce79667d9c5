package perf

import (
	"bytes"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jsprof/jsprof/internal/outside/sampler"
	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/internal/system/proc"
)

// clockSlot is one of a thread's clocks on one CPU.
type clockSlot struct {
	cpu   int
	clock uint8
}

// Drain implements [sampler.Sampler].
func (s *Sampler) Drain(h sampler.Handler, last bool) int {
	for _, pid := range s.attached {
		h.Attached(pid)
	}
	s.attached = nil
	// A later record might have an earlier one in a ring that was already looked at.
	now := sampler.Now()
	var active []*ring
	for _, r := range s.rings {
		if r.refresh(); r.head != r.tail {
			active = append(active, r)
		}
	}
	count := 0
	for ; ; count++ {
		var first *ring
		earliest := now
		for _, r := range active {
			// A time far ahead is from another time namespace, and must not block the ring.
			if at, ok := r.nextTime(); ok && (at <= earliest || first == nil && (last || at > now+time.Second)) {
				first, earliest = r, at
			}
		}
		if first == nil {
			break
		}
		record := first.record(s.scratch)
		s.deliver(h, record, first.cpu, earliest)
		first.release(len(record))
	}
	s.kernel.report(s, h, now, last)
	s.closeFinished(now)
	return count
}

func task(b []byte) sampler.Task {
	return sampler.Task{PID: int(le.Uint32(b)), TID: int(le.Uint32(b[4:]))}
}

func text(b []byte) string {
	b, _, _ = bytes.Cut(b, []byte{0})
	return string(b)
}

func (s *Sampler) deliver(h sampler.Handler, record []byte, cpu int, at time.Duration) {
	misc, body := le.Uint16(record[4:]), record[8:]
	switch le.Uint32(record) {
	case unix.PERF_RECORD_SAMPLE:
		s.deliverSample(h, body, misc, cpu)
	case unix.PERF_RECORD_MMAP2:
		start := le.Uint64(body[8:])
		h.Mapped(task(body).PID, proc.Mapping{
			Start: start, End: start + le.Uint64(body[16:]), Offset: le.Uint64(body[24:]),
			Device: uint64(le.Uint32(body[32:]))<<32 | uint64(le.Uint32(body[36:])), Inode: le.Uint64(body[40:]),
			Path: proc.MappedPath(text(body[64:])),
		})
	case unix.PERF_RECORD_COMM:
		exec := misc&unix.PERF_RECORD_MISC_COMM_EXEC != 0
		if exec {
			s.unwatch(task(body).TID)
		}
		h.Renamed(task(body), text(body[8:]), exec)
	case unix.PERF_RECORD_FORK:
		h.Started(sampler.Task{PID: int(le.Uint32(body)), TID: int(le.Uint32(body[8:]))},
			sampler.Task{PID: int(le.Uint32(body[4:])), TID: int(le.Uint32(body[12:]))})
	case unix.PERF_RECORD_EXIT:
		exited := sampler.Task{PID: int(le.Uint32(body)), TID: int(le.Uint32(body[8:]))}
		s.unwatch(exited.TID)
		s.kernel.forget(exited.TID)
		delete(s.owners, exited.TID)
		if t := s.roots[exited.TID]; t != nil {
			t.exited = true
		}
		h.Exited(exited)
	case unix.PERF_RECORD_THROTTLE:
		h.Note("Samples are missing, since the kernel throttled them: lower --rate, or raise kernel.perf_event_max_sample_rate.")
	case unix.PERF_RECORD_LOST:
		if count := int64(le.Uint64(body[8:])); !s.paused {
			s.kernel.sampled += time.Duration(count) * s.period
			h.Lost(at, count)
		}
	}
}

func (s *Sampler) deliverSample(h sampler.Handler, body []byte, misc uint16, cpu int) {
	if s.paused {
		return
	}
	sample, id := &s.sample, le.Uint64(body[16:])
	*sample = sampler.Sample{
		Task: task(body), Time: time.Duration(le.Uint64(body[8:])), Weight: s.period,
		InKernel: misc&unix.PERF_RECORD_MISC_CPUMODE_MASK == unix.PERF_RECORD_MISC_KERNEL,
	}
	// A thread on its way out has no registers.
	if abi, rest := le.Uint64(body[24:]), body[32:]; abi != unix.PERF_SAMPLE_REGS_ABI_NONE {
		for i, reg := range registerOrder {
			sample.Regs[reg] = le.Uint64(rest[8*i:])
		}
		rest = rest[8*len(registerOrder):]
		sample.Stack.Base = sample.Regs[unwind.SP]
		if size := le.Uint64(rest); size > 0 {
			sample.Stack.Bytes = rest[8:][:le.Uint64(rest[8+size:])]
		}
	}
	clock, isClock := s.clockOf[id]
	if !isClock {
		if s.watchIDs[id] {
			h.Breakpoint(sample)
		}
		return
	}
	s.kernel.count(s, sample.TID, cpu)
	if owners := s.owners[sample.TID]; owners != nil {
		slot := clockSlot{cpu, clock}
		if owner, known := owners[slot]; known && owner != id {
			return
		} else if !known {
			owners[slot] = id
		}
	}
	h.Sample(sample)
}

// closeFinished lets go of the clocks of threads that have ended, along with all that they started.
func (s *Sampler) closeFinished(now time.Duration) {
	if now-s.sweptAt < time.Second {
		return
	}
	s.sweptAt = now
	for tid, t := range s.roots {
		if !t.exited {
			continue
		}
		var polls []unix.PollFd
		for _, e := range t.clocks[0] {
			polls = append(polls, unix.PollFd{Fd: int32(e.fd)})
		}
		// An event hangs up when its thread and all heirs are gone.
		if n, _ := unix.Poll(polls, 0); n == len(polls) {
			s.closeRoot(t)
			delete(s.roots, tid)
		}
	}
}
