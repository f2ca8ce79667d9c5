package web

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"strconv"

	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/profile"
)

type layoutAnswer struct {
	Width     int64               `json:"width"`
	Weight    int64               `json:"weight"`
	Rows      int32               `json:"rows"`
	Partial   bool                `json:"partial"`
	X         []int64             `json:"x"`
	Size      []int64             `json:"size"`
	Self      []int64             `json:"self"`
	Other     []int64             `json:"other"`
	Depth     []int64             `json:"depth"`
	Function  []int64             `json:"fn"`
	Tier      []int64             `json:"tier"`
	Category  []int64             `json:"category"`
	Inlined   []int64             `json:"inlined"`
	Awaiting  []int64             `json:"awaiting"`
	Estimated []int64             `json:"estimated"`
	Growth    []int64             `json:"growth"`
	Level     []int32             `json:"level,omitempty"`
	Chains    map[int]chainAnswer `json:"chains"`
}

type chainAnswer struct {
	Frames    int                  `json:"frames"`
	Functions []profile.FunctionID `json:"fns"`
}

// layoutOf leaves out the rows below those that the query asks for.
func (q query) layoutOf(layout *analysis.Layout, weight int64) *layoutAnswer {
	a := &layoutAnswer{Width: max(1, layout.Width), Weight: weight, Rows: layout.Rows(), Partial: layout.Partial}
	boxes := layout.Boxes
	if q.rows > 0 {
		boxes = boxes[:sort.Search(len(boxes), func(i int) bool { return boxes[i].Depth >= q.rows })]
	}
	for _, column := range []*[]int64{&a.X, &a.Size, &a.Self, &a.Other, &a.Depth, &a.Function, &a.Tier, &a.Category, &a.Inlined} {
		*column = make([]int64, len(boxes))
	}
	for i, box := range boxes {
		a.X[i], a.Size[i], a.Self[i], a.Other[i], a.Depth[i] = box.X, box.Width, box.Self, box.Other, int64(box.Depth)
		a.Function[i], a.Tier[i], a.Category[i], a.Inlined[i] = int64(box.Function), int64(box.Tier), int64(box.Category), int64(box.Inlined)
		if box.Rest {
			a.Function[i] = -1
		}
	}
	a.Awaiting = rareColumn(boxes, func(box analysis.Box) int64 { return int64(box.Awaiting) })
	a.Estimated = rareColumn(boxes, func(box analysis.Box) int64 { return int64(box.Estimated) })
	a.Growth = rareColumn(boxes, func(box analysis.Box) int64 { return box.Growth })
	a.Level, a.Chains = firstOf(layout.Levels, len(boxes)), map[int]chainAnswer{}
	for _, chain := range layout.Chains {
		if chain.Box < len(boxes) {
			a.Chains[chain.Box] = chainAnswer{Frames: chain.Frames, Functions: firstOf(chain.Functions, chainNames)}
		}
	}
	return a
}

const chainNames = 24

// rareColumn is empty if it would hold only zeros.
func rareColumn(boxes []analysis.Box, value func(analysis.Box) int64) []int64 {
	if !slices.ContainsFunc(boxes, func(box analysis.Box) bool { return value(box) != 0 }) {
		return nil
	}
	column := make([]int64, len(boxes))
	for i, box := range boxes {
		column[i] = value(box)
	}
	return column
}

// folded folds the chains of a graph, if the query asks for that.
func (q query) folded(layout *analysis.Layout, foldable func(profile.FunctionID) bool) *analysis.Layout {
	if !q.fold {
		return layout
	}
	return layout.FoldChains(foldable)
}

func anyFunction(profile.FunctionID) bool { return true }

func (s *selection) flame(inverted bool, q query) any {
	layOut := s.Flame
	if inverted {
		// Folding would pass distant callers off as direct ones.
		layOut, q.fold = s.InvertedFlame, false
	}
	if q.sought != nil {
		return matchesOf(layOut(analysis.Toward(q.sought)).BoxesOf(q.sought), s.WeightWith(q.sought))
	}
	return q.layoutOf(q.folded(layOut(q.window), anyFunction), s.Weight)
}

func (d *document) timeOrder(track int, q query) any {
	p := ofRoute(d.Profile, q.route)
	if q.sought != nil {
		q.tracks = strconv.Itoa(track)
		s := d.selected(q.choice)
		a := matchesOf(analysis.FindInTimeOrder(p, &d.tracks[track], q.sought), s.WeightWith(q.sought))
		a.Of = s.Weight
		return a
	}
	// Up close every stack is one chain, so only the runtime's frames are folded.
	inRuntime := func(function profile.FunctionID) bool { return analysis.IsRuntime(d.File(&d.Functions[function])) }
	layout := analysis.FlameInTimeOrder(p, &d.tracks[track], d.orWhole(q.span), q.window.Columns/3)
	return q.layoutOf(q.folded(layout, inRuntime), d.tracks[track].Weight)
}

type matchesAnswer struct {
	Weight int64         `json:"weight"`
	Of     int64         `json:"of,omitzero"`
	Count  int           `json:"count"`
	Boxes  []matchAnswer `json:"boxes"`
}

type matchAnswer struct {
	Function profile.FunctionID `json:"fn"`
	Level    int32              `json:"level"`
	X        int64              `json:"x"`
	Size     int64              `json:"size"`
}

// matchesOf keeps the widest boxes.
func matchesOf(boxes []analysis.Box, weight int64) *matchesAnswer {
	const most = 1000
	a := &matchesAnswer{Weight: weight, Count: len(boxes)}
	slices.SortStableFunc(boxes, func(x, y analysis.Box) int { return cmp.Compare(y.Width, x.Width) })
	for _, box := range firstOf(boxes, most) {
		a.Boxes = append(a.Boxes, matchAnswer{Function: box.Function, Level: box.Depth, X: box.X, Size: box.Width})
	}
	return a
}

type seriesAnswer struct {
	Category int   `json:"category"`
	Heights  []int `json:"heights"`
}

type timelineAnswer struct {
	Tracks   [][]seriesAnswer `json:"tracks"`
	Events   []eventAnswer    `json:"events"`
	Counters []counterAnswer  `json:"counters"`
}

// columnsFor returns at most the given number of columns, each long enough for a few samples.
func (d *document) columnsFor(span analysis.Span, most int) int {
	if d.Meta.Period > 0 {
		most = min(most, int((span.To-span.From)/d.Meta.Period/5))
	}
	return max(1, most)
}

func (d *document) drawTimeline() *timelineAnswer {
	const mostColumns, mostCells = 400, 100_000
	columns := d.columnsFor(d.orWhole(analysis.Span{}), min(mostColumns, max(50, mostCells/max(1, len(d.tracks)))))
	activities := analysis.Activities(d.Profile, d.tracks, columns)
	// All tracks are scaled to the highest column, so that a program that mostly waits still has a shape.
	var full float64
	for i := range activities {
		full = max(full, slices.Max(stacked(activities[i][:], columns)))
	}
	if d.Meta.ValueTypes[0].Unit == profile.Nanoseconds {
		full = min(full, float64(d.Meta.Duration)/float64(columns))
	}
	a := &timelineAnswer{Tracks: make([][]seriesAnswer, len(d.tracks)), Events: d.timelineEvents(), Counters: d.counters()}
	for i := range activities {
		heights := heightsOf(activities[i][:], columns, full)
		// JavaScript lies at the bottom and idle time on top, so the outline is the thread's load.
		order := []profile.Category{profile.CategoryJS}
		for c := range profile.Category(len(heights)) {
			if c != profile.CategoryJS && c != profile.CategoryIdle {
				order = append(order, c)
			}
		}
		for _, c := range append(order, profile.CategoryIdle) {
			if heights[c] != nil {
				a.Tracks[i] = append(a.Tracks[i], seriesAnswer{int(c), heights[c]})
			}
		}
	}
	return a
}

// stacked returns the height of each column when the series lie on one another.
func stacked(series [][]float64, columns int) []float64 {
	tops := make([]float64, columns)
	for _, values := range series {
		for column, value := range values {
			tops[column] += value
		}
	}
	return tops
}

// heightsOf scales series to percentages of a full column. What is not nothing can be seen.
func heightsOf(series [][]float64, columns int, full float64) [][]int {
	tops, heights := stacked(series, columns), make([][]int, len(series))
	for i, values := range series {
		for column, value := range values {
			heights[i] = append(heights[i], int(math.Ceil(100*max(0, value)/max(full, tops[column], 1)-0.01)))
		}
	}
	return heights
}

type historyAnswer struct {
	From    int64       `json:"from"`
	To      int64       `json:"to"`
	Heights [][]int     `json:"heights"`
	Tiers   tierWeights `json:"tiers"`
	Inlined int64       `json:"inlined"`
	OSR     int64       `json:"osr"`
	Deopts  []int64     `json:"deopts"`
}

func (s *selection) history(function profile.FunctionID) historyAnswer {
	columns := s.doc.columnsFor(s.span, 100)
	tiers := analysis.TiersOverTime(s.Profile, function, s.span, columns)
	a := historyAnswer{
		From: int64(s.span.From), To: int64(s.span.To), Tiers: tiers.Sums, Inlined: tiers.Inlined, OSR: tiers.OSR,
		Heights: heightsOf(tiers.Tiers[:], columns, slices.Max(stacked(tiers.Tiers[:], columns))),
	}
	for _, m := range s.Profile.Markers {
		if m.Kind == profile.MarkerDeopt && len(a.Deopts) < 1000 && s.deoptTouches(m.Stack, function) {
			a.Deopts = append(a.Deopts, int64(m.Time))
		}
	}
	return a
}

// deoptTouches reports whether a function is the one that was compiled, or one inlined into it.
func (s *selection) deoptTouches(stack profile.StackID, function profile.FunctionID) bool {
	for ; stack != 0; stack = s.Profile.Stacks[stack].Parent {
		frame := &s.Profile.Frames[s.Profile.Stacks[stack].Frame]
		if frame.Function == function || frame.Flags&profile.Inlined == 0 {
			return frame.Function == function
		}
	}
	return false
}
