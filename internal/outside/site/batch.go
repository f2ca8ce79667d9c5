package site

import (
	"iter"
	"time"

	"github.com/jsprof/jsprof/profile"
)

// Event is a sample or, if Marker is set, a marker.
type Event struct {
	// Thread numbers the thread. Unlike the system's id it is never used again.
	Thread uint64
	// Identity is the thread's id and names at the time.
	Identity *profile.Thread
	// Time counts from the start of the recording.
	Time time.Duration
	// Weight is the time that a sample stands for, and Values are its other measures.
	Weight time.Duration
	Values []Value
	Attrs  []profile.Attr
	// Exited is set for the end of a thread, which is no sample.
	Exited bool
	// Blocked is set for time that a turn spent off the CPU. That names a stall, and is no sample.
	Blocked bool
	// Turn numbers the turn of the thread's event loop; 0 if unknown.
	Turn uint32
	// Marker has all fields but the time, thread and stack.
	Marker *profile.Marker

	stackEnd int
}

// Value is one measure of a sample. It goes to the recording's column of its type.
type Value struct {
	Type   profile.ValueType
	Amount int64
}

// Batch is a run of events in time order.
type Batch struct {
	Notes []string
	// Ended is set if the last of the processes has just exited.
	Ended bool

	events []Event
	stacks []*Site
}

// Add appends an event and its stack, innermost first.
func (b *Batch) Add(event Event, stack ...*Site) {
	b.stacks = append(b.stacks, stack...)
	event.stackEnd = len(b.stacks)
	b.events = append(b.events, event)
}

// Events yields each event and its stack.
func (b *Batch) Events() iter.Seq2[*Event, []*Site] {
	return func(yield func(*Event, []*Site) bool) {
		start := 0
		for i := range b.events {
			event := &b.events[i]
			if !yield(event, b.stacks[start:event.stackEnd]) {
				return
			}
			start = event.stackEnd
		}
	}
}

// Empty reports whether there is nothing to hand over.
func (b *Batch) Empty() bool { return len(b.events) == 0 && len(b.Notes) == 0 }

// Reset empties the batch for reuse.
func (b *Batch) Reset() {
	clear(b.events)
	clear(b.stacks)
	b.Notes, b.Ended, b.events, b.stacks = nil, false, b.events[:0], b.stacks[:0]
}
