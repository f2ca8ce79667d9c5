package analysis

import (
	"cmp"
	"slices"

	"github.com/jsprof/jsprof/profile"
)

// Chain is a run of calls, each below the last, that one box stands for.
type Chain struct {
	// Box indexes the layout's boxes. It has the width and the function of the run's first call.
	Box    int
	Frames int
	// Functions are those of the run, each once, from the outermost.
	Functions []profile.FunctionID
}

const (
	shortestChain = 4
	// A call passes its weight on if one callee has passedOn of it. Along a chain, that may add up to keptByChain.
	passedOn    = 0.97
	keptByChain = 0.9
	// longestCycle is how many callers are looked at for recursion.
	longestCycle = 4
)

// FoldChains gives one box to each long run of calls that only pass their weight on, or that
// recurse, among the functions that foldable accepts. What else they called moves up to lie
// below that box. No box changes its place from left to right.
func (l *Layout) FoldChains(foldable func(profile.FunctionID) bool) *Layout {
	tree, runs := newBoxTree(l.Boxes), map[int][]int{}
	depths, hidden := make([]int32, len(l.Boxes)), make([]bool, len(l.Boxes))
	shown, run := make([]int, 0, len(l.Boxes)), []int{}
	for i, parent := range tree.parent {
		if hidden[i] {
			depths[i] = depths[parent]
			continue
		}
		if parent >= 0 {
			depths[i] = depths[parent] + 1
		}
		shown, run = append(shown, i), tree.appendRun(run[:0], i, foldable)
		if len(run) < shortestChain {
			continue
		}
		runs[i] = slices.Clone(run)
		for _, link := range run[1:] {
			hidden[link] = true
		}
	}
	if len(runs) == 0 {
		return l
	}
	slices.SortFunc(shown, func(a, b int) int {
		return cmp.Or(cmp.Compare(depths[a], depths[b]), cmp.Compare(l.Boxes[a].X, l.Boxes[b].X))
	})
	out := &Layout{Width: l.Width, Partial: l.Partial, Boxes: make([]Box, len(shown)), Levels: make([]int32, len(shown))}
	for at, i := range shown {
		box := l.Boxes[i]
		if run := runs[i]; run != nil {
			functions, _ := groupBy(run, func(link int) (profile.FunctionID, bool) { return l.Boxes[link].Function, true })
			out.Chains = append(out.Chains, Chain{Box: at, Frames: len(run), Functions: functions})
			for _, link := range run[1:] {
				box.Self += l.Boxes[link].Self
			}
		}
		out.Levels[at], box.Depth = box.Depth, depths[i]
		out.Boxes[at] = box
	}
	return out
}

// boxTree links the boxes of a layout by their indexes, with -1 for none.
type boxTree struct {
	boxes          []Box
	parent, widest []int
}

func newBoxTree(boxes []Box) boxTree {
	t := boxTree{boxes: boxes, parent: slices.Repeat([]int{-1}, len(boxes)), widest: slices.Repeat([]int{-1}, len(boxes))}
	above := 0
	for i := range boxes {
		box := &boxes[i]
		if box.Depth == 0 {
			continue
		}
		for boxes[above].Depth < box.Depth-1 || boxes[above].end() <= box.X {
			above++
		}
		t.parent[i] = above
		if other := t.widest[above]; !box.Rest && (other < 0 || box.Width > boxes[other].Width) {
			t.widest[above] = i
		}
	}
	return t
}

// appendRun follows the widest callees from a box for as long as they could be folded.
func (t boxTree) appendRun(run []int, first int, foldable func(profile.FunctionID) bool) []int {
	for i := first; i >= 0 && !t.boxes[i].Rest && foldable(t.boxes[i].Function); i = t.widest[i] {
		least := max(passedOn*float64(t.boxes[i].Width), keptByChain*float64(t.boxes[first].Width))
		if passes := t.widest[i] >= 0 && float64(t.boxes[t.widest[i]].Width) >= least; !passes && !t.recurses(i) {
			break
		}
		run = append(run, i)
	}
	return run
}

func (t boxTree) recurses(i int) bool {
	for caller, n := t.parent[i], 0; caller >= 0 && n < longestCycle; caller, n = t.parent[caller], n+1 {
		if t.boxes[caller].Function == t.boxes[i].Function {
			return true
		}
	}
	return false
}
