package analysis

import (
	"cmp"
	"slices"
	"time"

	"github.com/jsprof/jsprof/profile"
)

// Track is one thread of the system, under all the names that it had.
type Track struct {
	// Thread is the row with the most weight.
	Thread *profile.Thread
	Rows   []profile.ThreadID
	Weight int64
}

// Tracks returns the threads that have samples or markers. The heaviest process
// comes first, and within each process the heaviest thread.
func Tracks(p *profile.Profile) []Track {
	sums, marked := sumSamples(p, p.Samples.Thread, len(p.Threads)), make([]bool, len(p.Threads))
	for i := range p.Markers {
		marked[p.Markers[i].Thread] = p.Markers[i].Thread != 0
	}
	// Rows that share a thread's id and were sampled at the same time only look alike.
	lives := make([]Span, len(p.Threads))
	for i, thread := range p.Samples.Thread {
		lives[thread] = Span{cmp.Or(lives[thread].From, p.Samples.Time[i]), p.Samples.Time[i]}
	}
	var tracks []Track
	byID, processes := map[[2]int]int{}, map[int]int64{}
	for row := range p.Threads {
		if sums[row] == (Sums{}) && !marked[row] {
			continue
		}
		thread, weight := &p.Threads[row], sums[row].Self
		id := [2]int{thread.PID, thread.TID}
		i, known := byID[id]
		if !known || thread.TID == 0 || lives[row].To != 0 && lives[row].From < lives[tracks[i].Rows[len(tracks[i].Rows)-1]].To {
			i, byID[id], tracks = len(tracks), len(tracks), append(tracks, Track{Thread: thread})
		}
		t := &tracks[i]
		if !slices.ContainsFunc(t.Rows, func(other profile.ThreadID) bool { return sums[other].Self >= weight }) {
			t.Thread = thread
		}
		t.Rows = append(t.Rows, profile.ThreadID(row))
		t.Weight += weight
		processes[thread.PID] += weight
	}
	slices.SortStableFunc(tracks, func(a, b Track) int {
		x, y := a.Thread.PID, b.Thread.PID
		return cmp.Or(cmp.Compare(processes[y], processes[x]), cmp.Compare(x, y), cmp.Compare(b.Weight, a.Weight))
	})
	return tracks
}

// ThreadsOf says for each thread whether it is in one of the tracks.
func ThreadsOf(p *profile.Profile, tracks ...*Track) []bool {
	set := make([]bool, len(p.Threads))
	for _, track := range tracks {
		for _, row := range track.Rows {
			set[row] = true
		}
	}
	return set
}

// Select is [Filter.Apply] for a set of threads, or nil for all, and a span.
func Select(p *profile.Profile, threads []bool, span Span) *profile.Profile {
	s, out := selection{span: span, threads: threads}, *p
	out.Samples, out.Markers = s.samples(p), s.markers(p)
	return &out
}

// Activity is a track's weight in equal columns of time, for each category that it has.
type Activity [categoryCount][]float64

// Activities returns what each track did over the whole recording. Waiting counts as idle.
func Activities(p *profile.Profile, tracks []Track, columns int) []Activity {
	activities, trackOf := make([]Activity, len(tracks)), make([]int, len(p.Threads))
	for i := range tracks {
		for _, row := range tracks[i].Rows {
			trackOf[row] = i
		}
	}
	spanOf, categories, waits := sampleSpans(p), Categories(p), attrSetsWith(p, profile.Waiting)
	grid := newGrid(Span{0, p.Meta.Duration}, columns)
	for i, thread := range p.Samples.Thread {
		category := categories[p.Samples.Stack[i]]
		if waits[p.Samples.Attrs[i]] {
			category = profile.CategoryIdle
		}
		if span, weight := spanOf(i), p.Samples.Values[0][i]; weight > 0 {
			grid.spread(&activities[trackOf[thread]][category], span, weight)
		}
	}
	return activities
}

// TierColumns is a function's total weight in equal columns of time, for each tier that it ran in.
type TierColumns struct {
	Tiers [profile.TierOptimized + 1][]float64
	// Sums, Inlined and OSR are over all the columns.
	Sums         [profile.TierOptimized + 1]int64
	Inlined, OSR int64
}

// TiersOverTime follows the innermost call of a function in each sample that has one.
func TiersOverTime(p *profile.Profile, function profile.FunctionID, span Span, columns int) *TierColumns {
	innermost := make([]profile.FrameID, len(p.Stacks))
	for s := 1; s < len(innermost); s++ {
		if stack := p.Stacks[s]; p.Frames[stack.Frame].Function == function {
			innermost[s] = stack.Frame
		} else {
			innermost[s] = innermost[stack.Parent]
		}
	}
	var out TierColumns
	spanOf, grid := sampleSpans(p), newGrid(span, columns)
	for i, stack := range p.Samples.Stack {
		if innermost[stack] == 0 {
			continue
		}
		frame, weight := &p.Frames[innermost[stack]], p.Samples.Values[0][i]
		grid.spread(&out.Tiers[frame.Tier], spanOf(i), weight)
		out.Sums[frame.Tier] += weight
		if frame.Flags&profile.Inlined != 0 {
			out.Inlined += weight
		}
		if frame.Flags&profile.OSR != 0 {
			out.OSR += weight
		}
	}
	return &out
}

// grid divides a span into equal columns.
type grid struct {
	from    time.Duration
	scale   float64
	columns int
}

func newGrid(span Span, columns int) grid {
	return grid{span.From, float64(columns) / float64(max(1, span.To-span.From)), columns}
}

func (g grid) at(t time.Duration) (position float64, column int) {
	switch position = (float64(t) - float64(g.from)) * g.scale; {
	case position < 0:
		return 0, 0
	case position >= float64(g.columns):
		return float64(g.columns), g.columns - 1
	}
	return position, int(position)
}

// spread shares a weight among the columns that its span covers.
func (g grid) spread(series *[]float64, span Span, weight int64) {
	if *series == nil {
		*series = make([]float64, g.columns)
	}
	from, first := g.at(span.From)
	to, last := g.at(span.To)
	if first >= last {
		(*series)[last] += float64(weight)
		return
	}
	for column := first; column <= last; column++ {
		(*series)[column] += float64(weight) * (min(to, float64(column+1)) - max(from, float64(column))) / (to - from)
	}
}
