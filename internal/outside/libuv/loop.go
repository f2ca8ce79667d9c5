// Package libuv reads the event loops and the thread pool of Node.js, which are libuv's.
package libuv

import (
	"time"

	"github.com/jsprof/jsprof/internal/outside/target"
)

// RunFunction runs a loop.
const RunFunction = "uv_run"

// Offsets in uv_loop_t and its internal fields, which are part of libuv's stable ABI or only grow.
const (
	loopInternal      = 40
	loopPendingQueue  = 72
	loopTime          = 544
	internalPolls     = 8
	internalPollStart = 136
	internalIdleTime  = 144
)

// Loop is the address of a uv_loop_t.
type Loop uint64

// IsAt reports whether a loop is certainly at an address.
func IsAt(memory *target.Cache, address uint64) bool {
	// A queue that is empty, as this one nearly always is, points to itself.
	queue := address + loopPendingQueue
	return address%8 == 0 && memory.Word(queue) == queue && memory.Word(queue+8) == queue && memory.Word(address+loopInternal) != 0
}

// State is a loop's own account of itself. Its times are on the process's monotonic clock.
type State struct {
	// Polls counts the times that it has looked for I/O.
	Polls uint64
	// Idle is how long it has waited for events, without the present wait.
	Idle time.Duration
	// WaitingSince is zero while it works.
	WaitingSince time.Duration
	// Noted is when it last read the clock, in whole milliseconds: on waking, and for each new timer.
	Noted time.Duration
}

// Read reports false if the loop is gone.
func (l Loop) Read(memory *target.Cache) (State, bool) {
	internal, failures := memory.Word(uint64(l)+loopInternal), memory.Failures
	if internal == 0 {
		return State{}, false
	}
	state := State{
		Polls: memory.Word(internal + internalPolls), Idle: time.Duration(memory.Word(internal + internalIdleTime)),
		WaitingSince: time.Duration(memory.Word(internal + internalPollStart)),
		Noted:        time.Duration(memory.Word(uint64(l)+loopTime)) * time.Millisecond,
	}
	return state, memory.Failures == failures
}
