package describe

import (
	"slices"
	"time"

	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/profile"
)

// longTurn is how long an event loop may go without turning before that is a stall.
const longTurn = 50 * time.Millisecond

// turn is the samples so far from one turn of a thread's event loop.
type turn struct {
	number     uint32
	start, end time.Duration
	// first is the time of the first sample.
	first time.Duration
	// stacks weighs the turn's stacks, each cut at its innermost script frame.
	stacks map[profile.StackID]time.Duration
	// heaviest is the stack with the most weight, innermost first.
	heaviest       []*site.Site
	heaviestWeight time.Duration
}

// trackTurn extends or ends the thread's turn. stack runs from the innermost script frame
// outwards, has the given id, and is empty outside a callback of the loop.
func (d *Describer) trackTurn(thread *timeline, event *site.Event, stack []*site.Site, id profile.StackID) {
	t := &thread.turn
	if event.Turn != t.number {
		d.endTurn(thread)
	}
	if event.Turn == 0 || len(stack) == 0 {
		return
	}
	if t.number == 0 {
		t.number, t.first, t.start = event.Turn, event.Time, max(event.Time-event.Weight, 0)
	}
	if t.stacks == nil {
		t.stacks = map[profile.StackID]time.Duration{}
	}
	t.end = event.Time
	t.stacks[id] += event.Weight
	if t.stacks[id] > t.heaviestWeight {
		t.heaviest, t.heaviestWeight = append(t.heaviest[:0], stack...), t.stacks[id]
	}
}

func (d *Describer) endTurn(thread *timeline) {
	t := &thread.turn
	if t.number == 0 {
		return
	}
	// One sample stands for its whole weight only on average, so it is no evidence of a stall.
	if length := t.end - t.start; length > longTurn && t.end > t.first {
		marker := profile.Marker{Kind: profile.MarkerStall, Category: profile.CategoryEvents, Name: "Event loop stall", Time: t.start, Duration: length}
		d.addMarker(marker, thread.identity, t.heaviest)
	}
	clear(t.stacks)
	t.number, t.heaviestWeight = 0, 0
	t.heaviest = slices.Delete(t.heaviest, 0, len(t.heaviest))
}
