package analysis

import (
	"math"
	"slices"

	"github.com/jsprof/jsprof/profile"
)

// Toward returns the window for a search: it lays out a whole graph, but only
// the boxes that lead to one of the functions, however narrow, and none below those.
func Toward(functions FunctionSet) Window {
	return Window{Right: 1, Columns: math.MaxInt, sought: functions}
}

// BoxesOf returns the boxes of some functions.
func (l *Layout) BoxesOf(functions FunctionSet) []Box {
	return slices.DeleteFunc(slices.Clone(l.Boxes), func(box Box) bool { return box.Rest || !functions[box.Function] })
}

// leadingTo says for each stack whether one of the functions is its own, or among its callers if upward and its callees if not.
func leadingTo(p *profile.Profile, functions FunctionSet, upward bool) []bool {
	if upward {
		return stacksWith(p, functions)
	}
	leads := make([]bool, len(p.Stacks))
	for s := len(leads) - 1; s > 0; s-- {
		if stack := p.Stacks[s]; leads[s] || functions[p.Frames[stack.Frame].Function] {
			leads[s], leads[stack.Parent] = true, true
		}
	}
	return leads
}

// FindInTimeOrder returns a box for each stretch of a track's time in which one of the functions is on the stack: its outermost call.
func FindInTimeOrder(p *profile.Profile, track *Track, functions FunctionSet) []Box {
	type call struct {
		depth    int32
		function profile.FunctionID
	}
	// By stack: that call or, with no function, the depth of its callees.
	calls := make([]call, len(p.Stacks))
	for s := 1; s < len(calls); s++ {
		c, function := calls[p.Stacks[s].Parent], p.Frames[p.Stacks[s].Frame].Function
		switch {
		case c.function != 0:
		case functions[function]:
			c.function = function
		default:
			c.depth++
		}
		calls[s] = c
	}
	var boxes []Box
	var previous call
	stretches, _ := sliceTrack(p, track, Span{To: math.MaxInt64}, 0)
	for _, s := range stretches {
		switch c := calls[s.stack]; {
		case c.function == 0:
		case c == previous && int64(s.From)-boxes[len(boxes)-1].end() <= int64(s.To-s.From)*bridgedColumns:
			boxes[len(boxes)-1].Width = int64(s.To) - boxes[len(boxes)-1].X
		default:
			boxes = append(boxes, Box{X: int64(s.From), Width: int64(s.To - s.From), Depth: c.depth, Function: c.function})
		}
		previous = calls[s.stack]
	}
	return boxes
}

// WeightWith returns the weight of the samples that have one of the functions in their stack.
func (w *Weights) WeightWith(functions FunctionSet) (weight int64) {
	for s, has := range stacksWith(w.Profile, functions) {
		if has {
			weight += w.Self[s]
		}
	}
	return weight
}
