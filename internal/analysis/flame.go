package analysis

import (
	"cmp"
	"slices"

	"github.com/jsprof/jsprof/profile"
)

// Box is one rectangle of a flame graph.
type Box struct {
	// X and Width are weights, or nanoseconds in a graph in time order.
	X, Width int64
	// Self is the weight of the samples that end in the box; 0 where boxes are callers.
	Self int64
	// Other is the weight of the same calls in the other profile of a comparison, and
	// Growth the part of their change that lies in functions which changed by more than noise.
	Other, Growth int64
	Depth         int32
	Function      profile.FunctionID
	// Tier and Category are those with the most weight.
	Tier     profile.Tier
	Category profile.Category
	// Inlined, Awaiting and Estimated are the percentages of Width in which the function's frame had that flag.
	Inlined, Awaiting, Estimated uint8
	// Rest stands for all the siblings that are too narrow for a box of their own.
	Rest bool
}

func (b *Box) end() int64 { return b.X + b.Width }

// Layout is a flame graph.
type Layout struct {
	// Width is that of the whole graph, also where only a window of it was laid out.
	Width int64
	// Boxes are ordered by depth, then from left to right.
	Boxes []Box
	// Partial is set when rows or samples were left out to keep the graph quick.
	Partial bool
	// Chains are those that [Layout.FoldChains] folded, and Levels the depth of each box before that.
	Chains []Chain
	Levels []int32
}

// Rows returns the depth of the graph.
func (l *Layout) Rows() int32 {
	if len(l.Boxes) == 0 {
		return 0
	}
	return l.Boxes[len(l.Boxes)-1].Depth + 1
}

// Window is the part of a graph to lay out, from Left to Right in fractions of its width.
// Boxes narrower than one of its Columns are left out.
type Window struct {
	Left, Right float64
	Columns     int

	sought FunctionSet
}

// Past these limits a graph loses its deepest rows. Inverting deep recursion
// takes steps in proportion to the square of its depth.
const (
	maxBoxes = 200_000
	maxSteps = 12_000_000
)

// Flame merges the stacks from their roots, the heaviest on the left.
func (w *Weights) Flame(window Window) *Layout {
	return w.layOut(w.appendCallees(nil, 0), w.Weight, false, window)
}

// InvertedFlame merges the stacks from their innermost frames.
func (w *Weights) InvertedFlame(window Window) *Layout {
	var seeds []cursor
	for s := profile.StackID(1); int(s) < len(w.Self); s++ {
		if w.Self[s] > 0 {
			seeds = append(seeds, cursor{stack: s, weight: w.Self[s]})
		}
	}
	return w.layOut(seeds, w.Weight, true, window)
}

// FlameAround merges the outermost calls of a function, with their callers or with their callees.
func (w *Weights) FlameAround(function profile.FunctionID, callers bool, window Window) *Layout {
	var seeds []cursor
	var total int64
	inside := make([]bool, len(w.Total))
	for s := profile.StackID(1); int(s) < len(inside); s++ {
		if inside[s] = inside[w.Profile.Stacks[s].Parent]; !inside[s] && w.Total[s] > 0 && w.frame(s).Function == function {
			inside[s] = true
			seeds = append(seeds, cursor{stack: s, weight: w.Total[s]})
			total += w.Total[s]
		}
	}
	return w.layOut(seeds, total, callers, window)
}

// cursor is one of the stacks that a box merges.
type cursor struct {
	weight int64
	stack  profile.StackID
	group  int32
}

func (w *Weights) appendCallees(dst []cursor, stack profile.StackID) []cursor {
	for s := w.firstChild[stack]; s != 0; s = w.nextSibling[s] {
		if w.Total[s] > 0 {
			dst = append(dst, cursor{stack: s, weight: w.Total[s]})
		}
	}
	return dst
}

func (w *Weights) layOut(seeds []cursor, width int64, upward bool, window Window) *Layout {
	return (&flamer{w: w, upward: upward}).run(seeds, width, window)
}

// flamer lays out one row after another, so it visits only the stacks that can be seen.
type flamer struct {
	w      *Weights
	upward bool
	// isOther is set in a comparison, and tells the stacks that give boxes no width.
	isOther func(profile.StackID) bool
	// growth is set in a comparison, by stack.
	growth []int64
	// leads is set in a search, and tells the stacks that lead to what is sought.
	leads []bool

	left, right, narrowest int64
	boxes                  []Box
	// cursors holds those of the row being laid out, box after box, and ends says where each box's end.
	cursors []cursor
	ends    []int

	groups  []group
	order   []int32
	groupOf []int32 // by function: its index in groups + 1
	slotOf  []int32 // by stack: its index among a box's callers + 1
}

// group gathers the cursors of one function among siblings.
type group struct {
	weight, other int64
	function      profile.FunctionID
	count         int
	leads         bool
	next          int // where its next cursor goes; -1 if it gets no box
}

func (f *flamer) run(seeds []cursor, width int64, window Window) *Layout {
	p := f.w.Profile
	f.left, f.right = int64(window.Left*float64(width)), int64(min(window.Right*float64(width)+1, 1<<62))
	f.narrowest = max(1, (f.right-f.left)/int64(window.Columns))
	f.groupOf = make([]int32, len(p.Functions))
	if f.upward {
		f.slotOf = make([]int32, len(p.Stacks))
	}
	if window.sought != nil {
		f.leads = leadingTo(p, window.sought, f.upward)
	}
	categories := Categories(p)
	f.place(seeds, Box{Width: width, Depth: -1})

	var row, next []cursor
	var ends []int
	for first, steps := 0, 0; len(f.ends) > 0; {
		row, f.cursors = f.cursors, row[:0]
		ends, f.ends = f.ends, ends[:0]
		steps += len(row)
		full := steps > maxSteps || len(f.boxes) > maxBoxes
		start := 0
		for i, end := range ends {
			f.describe(&f.boxes[first+i], row[start:end], categories)
			if !full && (window.sought == nil || !window.sought[f.boxes[first+i].Function]) {
				next = f.follow(next[:0], row[start:end])
				f.place(next, f.boxes[first+i])
			}
			start = end
		}
		if first += len(ends); full {
			return &Layout{Width: width, Boxes: f.boxes, Partial: true}
		}
	}
	return &Layout{Width: width, Boxes: f.boxes}
}

func (f *flamer) describe(box *Box, cursors []cursor, categories []profile.Category) {
	var mix blend
	for _, c := range cursors {
		box.Growth += valueOr(f.growth, c.stack, 0)
		if f.isOther == nil || !f.isOther(c.stack) {
			mix.add(f.w.frame(c.stack), categories[c.stack], c.weight)
			if !f.upward {
				box.Self += f.w.Self[c.stack]
			}
		}
	}
	mix.describe(box)
}

// follow appends the callees, or the callers, of a box's cursors.
func (f *flamer) follow(next, cursors []cursor) []cursor {
	if !f.upward {
		for _, c := range cursors {
			next = f.w.appendCallees(next, c.stack)
		}
		return next
	}
	for _, c := range cursors {
		switch parent := f.w.Profile.Stacks[c.stack].Parent; {
		case parent == 0:
		case f.slotOf[parent] != 0:
			next[f.slotOf[parent]-1].weight += c.weight
		default:
			next = append(next, cursor{stack: parent, weight: c.weight})
			f.slotOf[parent] = int32(len(next))
		}
	}
	for _, c := range next {
		f.slotOf[c.stack] = 0
	}
	return next
}

// place gives each function among the cursors a box below parent.
func (f *flamer) place(cursors []cursor, parent Box) {
	f.gather(cursors)
	x, end := parent.X, parent.X+parent.Width
	rest := Box{Depth: parent.Depth + 1, Rest: true}
	for _, i := range f.order {
		g := &f.groups[i]
		// Negative weights can make callees heavier than their caller.
		box := Box{X: x, Width: min(g.weight, end-x), Other: g.other, Depth: rest.Depth, Function: g.function}
		x += box.Width
		if g.next = -1; box.Width < f.narrowest {
			rest.Width += box.Width
			rest.Other += box.Other
		} else if g.leads && f.shows(&box) {
			g.next = len(f.cursors)
			f.cursors = slices.Grow(f.cursors, g.count)[:g.next+g.count]
			f.boxes, f.ends = append(f.boxes, box), append(f.ends, len(f.cursors))
		}
	}
	if rest.X = x - rest.Width; rest.Width >= f.narrowest && f.shows(&rest) {
		f.boxes, f.ends = append(f.boxes, rest), append(f.ends, len(f.cursors))
	}
	for _, c := range cursors {
		if g := &f.groups[c.group]; g.next >= 0 {
			f.cursors[g.next] = c
			g.next++
		}
	}
}

func (f *flamer) shows(box *Box) bool { return box.X < f.right && box.end() > f.left }

// gather groups cursors by function, and orders the groups from the heaviest.
func (f *flamer) gather(cursors []cursor) {
	f.groups, f.order = f.groups[:0], f.order[:0]
	for i := range cursors {
		c := &cursors[i]
		function := f.w.frame(c.stack).Function
		if f.groupOf[function] == 0 {
			f.order = append(f.order, int32(len(f.groups)))
			f.groups = append(f.groups, group{function: function})
			f.groupOf[function] = int32(len(f.groups))
		}
		c.group = f.groupOf[function] - 1
		g := &f.groups[c.group]
		g.leads = g.leads || keeps(f.leads, c.stack)
		if g.count++; f.isOther != nil && f.isOther(c.stack) {
			g.other += c.weight
		} else {
			g.weight += c.weight
		}
	}
	for i := range f.groups {
		f.groupOf[f.groups[i].function] = 0
	}
	slices.SortFunc(f.order, func(a, b int32) int {
		x, y := &f.groups[a], &f.groups[b]
		return cmp.Or(cmp.Compare(y.weight, x.weight), cmp.Compare(x.function, y.function))
	})
}

// blend weighs the frames that one box stands for.
type blend struct {
	tiers                             [profile.TierOptimized + 1]int64
	categories                        [categoryCount]int64
	all, inlined, awaiting, estimated int64
}

const categoryCount = profile.CategoryKernel + 1

func (b *blend) add(frame *profile.Frame, category profile.Category, weight int64) {
	b.all += weight
	b.tiers[frame.Tier] += weight
	b.categories[category] += weight
	if frame.Flags&profile.Inlined != 0 {
		b.inlined += weight
	}
	if frame.Flags&profile.Awaiting != 0 {
		b.awaiting += weight
	}
	if frame.Flags&profile.Estimated != 0 {
		b.estimated += weight
	}
}

func (b *blend) describe(box *Box) {
	box.Tier = profile.Tier(slices.Index(b.tiers[:], slices.Max(b.tiers[:])))
	box.Category = profile.Category(slices.Index(b.categories[:], slices.Max(b.categories[:])))
	box.Inlined, box.Awaiting, box.Estimated = b.percentage(b.inlined), b.percentage(b.awaiting), b.percentage(b.estimated)
}

func (b *blend) percentage(part int64) uint8 {
	if part <= 0 {
		return 0
	}
	return uint8(max(1, 100*(float64(part)/float64(b.all))))
}
