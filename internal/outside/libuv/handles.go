package libuv

import (
	"iter"

	"github.com/jsprof/jsprof/internal/outside/target"
)

// Offsets in uv_loop_t and the handles (include/uv.h and uv/unix.h), which are part of libuv's stable ABI.
const (
	loopHandles = 16

	handleLoop  = 8
	handleType  = 16
	handleQueue = 32
	handleFlags = 88

	// A stream and a UDP handle both begin with the bytes that they have queued.
	handleUnsent = 96
	streamFD     = 184
	udpFD        = 176
	processPID   = 104
)

// HandleKind names a kind of handle.
type HandleKind string

// The kinds of handle that a program waits for. Node.js keeps one of each other kind for itself.
const (
	TCP      HandleKind = "tcp"
	UDP      HandleKind = "udp"
	Pipe     HandleKind = "pipe"
	Terminal HandleKind = "terminal"
	Child    HandleKind = "child"
	Watcher  HandleKind = "watcher"
	Poll     HandleKind = "poll"
	// Wakeup is a handle that another thread triggers.
	Wakeup HandleKind = "wakeup"
)

// kinds is by uv_handle_type.
var kinds = map[uint32]HandleKind{1: Wakeup, 3: Watcher, 4: Watcher, 7: Pipe, 8: Poll, 10: Child, 12: TCP, 14: Terminal, 15: UDP}

// Handle is something that a loop has open.
type Handle struct {
	Kind HandleKind
	// Active is set while it waits for an event, and Referenced if that keeps the loop alive.
	Active, Referenced bool
	// FD is the descriptor of a socket, pipe or terminal, and else -1.
	FD int
	// Unsent counts the bytes that wait to be written.
	Unsent uint64
	// PID is a child's.
	PID int
}

// Handles yields the loop's open handles. It ends early if their list changes under it.
func (l Loop) Handles(memory *target.Cache) iter.Seq[Handle] {
	const closing, closed, active, referenced, internal = 1, 2, 4, 8, 16
	return func(yield func(Handle) bool) {
		head := uint64(l) + loopHandles
		// A list in which each entry points back to the one before comes back to its head or ends.
		for last, entry := head, memory.Word(head); entry != head && memory.Word(entry+8) == last; last, entry = entry, memory.Word(entry) {
			at := entry - handleQueue
			flags := memory.Uint32(at + handleFlags)
			h := Handle{Kind: kinds[memory.Uint32(at+handleType)], Active: flags&active != 0, Referenced: flags&referenced != 0, FD: -1}
			if h.Kind == "" || flags&(closing|closed|internal) != 0 || memory.Word(at+handleLoop) != uint64(l) {
				continue
			}
			switch h.Kind {
			case TCP, Pipe, Terminal:
				h.FD, h.Unsent = int(int32(memory.Uint32(at+streamFD))), memory.Word(at+handleUnsent)
			case UDP:
				h.FD, h.Unsent = int(int32(memory.Uint32(at+udpFD))), memory.Word(at+handleUnsent)
			case Child:
				h.PID = int(memory.Uint32(at + processPID))
			}
			if !yield(h) {
				return
			}
		}
	}
}
