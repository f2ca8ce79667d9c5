package describe

import (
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

// commonStack returns the longest chain of calls that has over half of the weight.
func commonStack(p *profile.Profile, weights map[profile.StackID]time.Duration) (common profile.StackID) {
	type path struct {
		// stacks are innermost first, and lose their last with each step inwards.
		stacks []profile.StackID
		weight time.Duration
	}
	paths := make([]path, 0, len(weights))
	var total time.Duration
	var stacks []profile.StackID
	for stack, weight := range weights {
		for stacks = stacks[:0]; stack != 0; stack = p.Stacks[stack].Parent {
			stacks = append(stacks, stack)
		}
		paths, total = append(paths, path{stacks: slices.Clone(stacks), weight: weight}), total+weight
	}
	outermost := func(in path) profile.StackID { return in.stacks[len(in.stacks)-1] }
	functionOf := func(in path) profile.FunctionID { return p.Frames[p.Stacks[outermost(in)].Frame].Function }
	functions, positions := map[profile.FunctionID]time.Duration{}, map[profile.StackID]time.Duration{}
	for {
		clear(functions)
		for _, path := range paths {
			functions[functionOf(path)] += path.weight
		}
		if common == 0 && len(paths) > 0 {
			// Of a turn with many callbacks, the heaviest is named.
			total = min(total, 2*slices.Max(slices.Collect(maps.Values(functions)))-1)
		}
		paths = slices.DeleteFunc(paths, func(in path) bool { return 2*functions[functionOf(in)] <= total })
		if len(paths) == 0 {
			return common
		}
		clear(positions)
		for i := range paths {
			at := outermost(paths[i])
			positions[at] += paths[i].weight
			if positions[at] > positions[common] || positions[at] == positions[common] && at < common {
				common = at
			}
			paths[i].stacks = paths[i].stacks[:len(paths[i].stacks)-1]
		}
		paths = slices.DeleteFunc(paths, func(in path) bool { return len(in.stacks) == 0 })
	}
}
