package perf

import (
	"bytes"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jsprof/jsprof/internal/outside/sampler"
	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/internal/system/proc"
)

func (r *ring) decode(e *sampler.Event, record []byte) bool {
	if r.traps {
		return decodeTrap(e, record)
	}
	return decode(e, record)
}

// decodeTrap takes only hits. Their counts tell of those that were lost.
func decodeTrap(e *sampler.Event, record []byte) bool {
	const headerSize, fixedSize = 8, 32
	if len(record) < headerSize+fixedSize || le.Uint32(record) != unix.PERF_RECORD_SAMPLE {
		return false
	}
	body := record[headerSize:]
	*e = sampler.Event{Task: task(body, 4), Time: time.Duration(le.Uint64(body[8:])), Source: le.Uint64(body[16:]), Count: int64(le.Uint64(body[24:]))}
	ok := decodeState(e, body[fixedSize:])
	e.Kind = sampler.Breakpoint
	return ok && e.IsTrap()
}

// decode fills an event from one of the kernel's records, as perf_event_open(2) lays them out.
// It reports false for a record that is of no interest. A sample gets no weight.
func decode(e *sampler.Event, record []byte) bool {
	// Other records end in the fields that a sample starts with.
	const headerSize, trailerSize = 8, 24
	if len(record) < headerSize+trailerSize {
		return false
	}
	kind, misc, body := le.Uint32(record), le.Uint16(record[4:]), record[headerSize:]
	if kind == unix.PERF_RECORD_SAMPLE {
		return decodeSample(e, body, misc)
	}
	body, trailer := body[:len(body)-trailerSize], body[len(body)-trailerSize:]
	*e = sampler.Event{Time: time.Duration(le.Uint64(trailer[8:]))}
	switch {
	case kind == unix.PERF_RECORD_MMAP2 && len(body) > 64:
		start := le.Uint64(body[8:])
		e.Kind, e.Task, e.Mapping = sampler.Mapped, task(body, 4), proc.Mapping{
			Start: start, End: start + le.Uint64(body[16:]), Offset: le.Uint64(body[24:]),
			Device: uint64(le.Uint32(body[32:]))<<32 | uint64(le.Uint32(body[36:])), Inode: le.Uint64(body[40:]),
			Path: proc.MappedPath(text(body[64:])),
		}
	case kind == unix.PERF_RECORD_COMM && len(body) > 8:
		e.Kind, e.Task, e.Text = sampler.Renamed, task(body, 4), text(body[8:])
		if misc&unix.PERF_RECORD_MISC_COMM_EXEC != 0 {
			e.Kind = sampler.Execed
		}
	case kind == unix.PERF_RECORD_FORK && len(body) >= 16:
		e.Kind, e.Task, e.Parent = sampler.Started, task(body, 8), task(body[4:], 8)
	case kind == unix.PERF_RECORD_EXIT && len(body) >= 16:
		e.Kind, e.Task = sampler.Exited, task(body, 8)
	case kind == unix.PERF_RECORD_THROTTLE:
		e.Kind, e.Text = sampler.Note, "Samples are missing, since the kernel throttled them: lower --rate, or raise kernel.perf_event_max_sample_rate."
	case kind == unix.PERF_RECORD_LOST && len(body) >= 16:
		e.Kind, e.Count = sampler.Lost, int64(le.Uint64(body[8:]))
	default:
		return false
	}
	return true
}

func decodeSample(e *sampler.Event, body []byte, misc uint16) bool {
	const fixedSize = 24
	if len(body) < fixedSize {
		return false
	}
	*e = sampler.Event{
		Kind: sampler.Sample, Task: task(body, 4), Time: time.Duration(le.Uint64(body[8:])), Source: le.Uint64(body[16:]),
		InKernel: misc&unix.PERF_RECORD_MISC_CPUMODE_MASK == unix.PERF_RECORD_MISC_KERNEL,
	}
	return decodeState(e, body[fixedSize:])
}

// decodeState reads the registers and the stack.
func decodeState(e *sampler.Event, state []byte) bool {
	const regsSize = 8 * len(registerOrder)
	if len(state) < 8 {
		return false
	}
	// A thread on its way out has no registers.
	abi, rest := le.Uint64(state), state[8:]
	if abi == unix.PERF_SAMPLE_REGS_ABI_NONE {
		return true
	}
	if len(rest) < regsSize+8 {
		return false
	}
	for i, reg := range registerOrder {
		e.Regs[reg] = le.Uint64(rest[8*i:])
	}
	e.Stack.Base = e.Regs[unwind.SP]
	size, copied := le.Uint64(rest[regsSize:]), rest[regsSize+8:]
	if size == breakpointCopy {
		e.Kind = sampler.Breakpoint
	}
	// The copy is followed by how much of it the kernel could fill.
	if size > 0 && size < uint64(len(copied)) && size+8 <= uint64(len(copied)) {
		e.Stack.Bytes = copied[:min(le.Uint64(copied[size:]), size)]
	}
	return true
}

// task reads a process's id, and a thread's at an offset from it.
func task(b []byte, offset int) sampler.Task {
	return sampler.Task{PID: int(le.Uint32(b)), TID: int(le.Uint32(b[offset:]))}
}

func text(b []byte) string {
	b, _, _ = bytes.Cut(b, []byte{0})
	return string(b)
}
