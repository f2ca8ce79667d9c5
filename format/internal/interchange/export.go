package interchange

import (
	"cmp"
	"iter"
	"net/url"
	"slices"
	"strings"

	"github.com/jsprof/jsprof/internal/text/jstext"
	"github.com/jsprof/jsprof/profile"
)

// Track is the rows of one thread.
type Track struct {
	profile.Thread
	Samples, Markers []int32
	// Main is set for the busiest thread of each process.
	Main   bool
	Weight int64
}

// Tracks returns the threads that have samples or markers, busiest first, or
// one empty thread. Each has a name, and ids that no other shares, as viewers need.
func Tracks(p *profile.Profile) []Track {
	tracks := make([]Track, len(p.Threads))
	sizes := make([]int, len(tracks))
	for run := range runs(p.Samples.Thread) {
		sizes[p.Samples.Thread[run.from]] += run.to - run.from
	}
	for i := range tracks {
		tracks[i].Samples = make([]int32, 0, sizes[i])
	}
	for run := range runs(p.Samples.Thread) {
		t := &tracks[p.Samples.Thread[run.from]]
		rows, weight := t.Samples, t.Weight
		for i, value := range p.Samples.Values[0][run.from:run.to] {
			rows, weight = append(rows, int32(run.from+i)), weight+value
		}
		t.Samples, t.Weight = rows, weight
	}
	for i := range p.Markers {
		// As events, a counter's readings would bury all others.
		if m := &p.Markers[i]; m.Kind != profile.MarkerCounter {
			tracks[m.Thread].Markers = append(tracks[m.Thread].Markers, int32(i))
		}
	}
	lastTID := 0
	for i, thread := range p.Threads {
		tracks[i].Thread, lastTID = thread, max(lastTID, thread.TID)
	}
	if tracks = slices.DeleteFunc(tracks, func(t Track) bool { return len(t.Samples)+len(t.Markers) == 0 }); len(tracks) == 0 {
		tracks = make([]Track, 1)
	}
	slices.SortStableFunc(tracks, func(a, b Track) int { return cmp.Compare(b.Weight, a.Weight) })
	processes, threads := map[int]bool{}, map[int]bool{0: true}
	for i := range tracks {
		t := &tracks[i]
		if threads[t.TID] {
			lastTID++
			t.TID = lastTID
		}
		t.PID, t.Name = cmp.Or(t.PID, 1), cmp.Or(t.Name, "main")
		t.Main = !processes[t.PID]
		processes[t.PID], threads[t.TID] = true, true
	}
	return tracks
}

type run struct{ from, to int }

// runs yields the stretches of rows that have one thread.
func runs(threads []profile.ThreadID) iter.Seq[run] {
	return func(yield func(run) bool) {
		for from, to := 0, 0; from < len(threads); from = to {
			for thread := threads[from]; to < len(threads) && threads[to] == thread; {
				to++
			}
			if !yield(run{from: from, to: to}) {
				return
			}
		}
	}
}

// Numbering numbers the rows of a table that an export uses, in order of first use.
type Numbering[ID ~uint32] struct {
	// Rows holds the row that has each number.
	Rows    []ID
	numbers []int32 // one more than the number
}

// NewNumbering starts to number a table of the given size.
func NewNumbering[ID ~uint32](size int) *Numbering[ID] {
	return &Numbering[ID]{numbers: make([]int32, size)}
}

// Of returns a row's number. Row 0, which means none, is -1.
func (n *Numbering[ID]) Of(row ID) int64 {
	if n.numbers[row] == 0 && row != 0 {
		n.Rows = append(n.Rows, row)
		n.numbers[row] = int32(len(n.Rows))
	}
	return int64(n.numbers[row]) - 1
}

// Reset starts again, in time proportional to the rows that were used.
func (n *Numbering[ID]) Reset() {
	for _, row := range n.Rows {
		n.numbers[row] = 0
	}
	n.Rows = n.Rows[:0]
}

// StackNumbering numbers stacks so that callers come first.
type StackNumbering struct {
	*Numbering[profile.StackID]
	stacks  []profile.Stack
	pending []profile.StackID
}

// NewStackNumbering starts to number a table of stacks.
func NewStackNumbering(stacks []profile.Stack) *StackNumbering {
	return &StackNumbering{Numbering: NewNumbering[profile.StackID](len(stacks)), stacks: stacks}
}

// Of returns a stack's number, or -1 for the empty stack.
func (n *StackNumbering) Of(stack profile.StackID) int64 {
	if number := n.numbers[stack]; number != 0 {
		return int64(number) - 1
	}
	n.pending = n.pending[:0]
	for s := stack; s != 0 && n.numbers[s] == 0; s = n.stacks[s].Parent {
		n.pending = append(n.pending, s)
	}
	for i := len(n.pending) - 1; i > 0; i-- {
		n.Numbering.Of(n.pending[i])
	}
	return n.Numbering.Of(stack)
}

// FileURL turns an absolute path into a file: URL, and leaves any other name alone.
func FileURL(name string) string {
	if jstext.OnDrive(name) {
		name = "/" + jstext.LocalPath(name)
	}
	if !strings.HasPrefix(name, "/") {
		return name
	}
	return (&url.URL{Scheme: "file", Path: name}).String()
}
