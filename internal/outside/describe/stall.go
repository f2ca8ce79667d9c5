package describe

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/profile"
)

// turn is what has been seen of the latest turn of a thread's event loop.
type turn struct {
	number uint32
	// stacks weighs the turn's stacks, each cut at its innermost script frame.
	stacks       map[profile.StackID]time.Duration
	ran, blocked time.Duration
}

// add takes a sample or a time of blocking, and the stack that it is charged to.
func (t *turn) add(event *site.Event, stack profile.StackID) {
	if event.Turn == 0 {
		return
	}
	if t.number != event.Turn {
		clear(t.stacks)
		*t = turn{number: event.Turn, stacks: t.stacks}
	}
	if event.Blocked {
		t.blocked += event.Weight
	} else {
		t.ran += event.Weight
	}
	if t.stacks == nil {
		t.stacks = map[profile.StackID]time.Duration{}
	}
	if stack != 0 {
		t.stacks[stack] += event.Weight
	}
}

func (d *Describer) addStall(event *site.Event) {
	marker := *event.Marker
	marker.Time, marker.Name, marker.Category = event.Time, "Event loop stall", profile.CategoryEvents
	thread := d.timelineOf(event)
	marker.Thread = thread.row.ID
	if t := &thread.turn; t.number == event.Turn {
		marker.Stack = commonStack(d.builder.Profile, t.stacks)
		switch {
		case t.blocked > t.ran && t.blocked > marker.Duration/4:
			marker.Detail = profile.StallBlocked
		case t.ran > marker.Duration/2:
			marker.Detail = profile.StallRunning
		}
	}
	// That is how the workers of a pool wait for work.
	if isWorker := event.Identity.TID != event.Identity.PID; !isWorker || d.builder.FunctionOf(marker.Stack).Name != "Atomics.wait" {
		d.builder.AddMarker(marker)
	}
}

// call is a stack, with the weight of all that start with it. It links to others by index, of which 0 is none.
type call struct {
	stack                  profile.StackID
	weight                 time.Duration
	caller, callee, beside int32
}

// treeOf returns the calls in some stacks. The first is their root.
func treeOf(p *profile.Profile, weights map[profile.StackID]time.Duration) []call {
	calls, indexes := make([]call, 1), map[profile.StackID]int32{}
	var unseen []profile.StackID
	for stack, weight := range weights {
		for unseen = unseen[:0]; stack != 0 && indexes[stack] == 0; stack = p.Stacks[stack].Parent {
			unseen = append(unseen, stack)
		}
		at := indexes[stack]
		for _, inner := range slices.Backward(unseen) {
			calls = append(calls, call{stack: inner, caller: at, beside: calls[at].callee})
			added := int32(len(calls) - 1)
			calls[at].callee, indexes[inner], at = added, added, added
		}
		calls[at].weight += weight
	}
	for i := len(calls) - 1; i > 0; i-- {
		calls[calls[i].caller].weight += calls[i].weight
	}
	return calls
}

// commonStack returns the longest chain of calls that has over half of the weight.
func commonStack(p *profile.Profile, weights map[profile.StackID]time.Duration) (common profile.StackID) {
	calls := treeOf(p, weights)
	functionOf := func(c call) profile.FunctionID { return p.Frames[p.Stacks[c.stack].Frame].Function }
	total, functions := calls[0].weight, map[profile.FunctionID]time.Duration{}
	for level := calls[:1]; ; {
		var callees []call
		clear(functions)
		for _, caller := range level {
			for i := caller.callee; i != 0; i = calls[i].beside {
				callees = append(callees, calls[i])
				functions[functionOf(calls[i])] += calls[i].weight
			}
		}
		if common == 0 && len(callees) > 0 {
			// Of a turn with many callbacks, the heaviest is named.
			total = min(total, 2*slices.Max(slices.Collect(maps.Values(functions)))-1)
		}
		level = slices.DeleteFunc(callees, func(c call) bool { return 2*functions[functionOf(c)] <= total })
		if len(level) == 0 {
			return common
		}
		common = slices.MaxFunc(level, func(a, b call) int { return cmp.Or(cmp.Compare(a.weight, b.weight), cmp.Compare(b.stack, a.stack)) }).stack
	}
}
