package engine

import (
	"time"

	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/profile"
)

// Allocating is a [Thread] whose allocations can be sampled by traps in the engine's allocator.
type Allocating interface {
	// NewAllocations returns nil if the engine's file does not say where its allocator is.
	NewAllocations(host AllocationHost) Allocations
}

// AllocationHost is what the walker does for [Allocations].
type AllocationHost interface {
	// Add records a sample of bytes. The stack is innermost first.
	Add(bytes int64, attrs []profile.Attr, stack []*site.Site)
	// Note adds a sentence for the reader of the recording, once.
	Note(text string)
	// MoveTrap puts one of the traps, by its index, on another instruction. Its count goes on.
	MoveTrap(trap int, instruction uint64) error
	// SetSpareTrap moves a further trap to an instruction or, with onWrite, to a word. Zero removes it.
	SetSpareTrap(address uint64, onWrite bool) error
}

// Allocations turns the hits of one thread's traps into samples of bytes.
type Allocations interface {
	// Traps returns the addresses of the instructions to trap.
	Traps() []uint64
	Hit(h *Hit)
	// Settle follows each round of hits, and returns how soon the next round should be.
	Settle(now time.Duration) time.Duration
	// Finish takes the last count of each trap's hits.
	Finish(counts []int64, now time.Duration)
}

// Hit is a thread at a trap.
type Hit struct {
	Address uint64
	// Return is where the function will return to, if Address is its start.
	Return uint64
	// Count numbers the hits at the address from 1. A gap shows that some were dropped.
	Count int64
	Time  time.Duration
	Regs  *unwind.Regs
	// Walk returns the stack, innermost first, which is valid until the next hit.
	Walk func() []*site.Site
}
