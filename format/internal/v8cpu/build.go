package v8cpu

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/jsprof/jsprof/format/internal/interchange"
	"github.com/jsprof/jsprof/internal/system/bulk"
	"github.com/jsprof/jsprof/internal/text/jsonscan"
	"github.com/jsprof/jsprof/profile"
)

// Options adjust [Build].
type Options struct {
	Thread profile.ThreadID
	// Offset is the time, in the builder, at which the profile starts.
	Offset time.Duration
	// Lenient accepts nodes that are missing, as when a trace's buffer overflowed.
	Lenient bool
	// Totals adds one row for each stack; the builder's second column counts its samples.
	Totals bool
	// Translate turns the frames of the [Frames] that read the parts into those
	// of the builder; nil if they are the same.
	Translate func(profile.FrameID) profile.FrameID
	// Markers are added with the profile.
	Markers []Marker
}

// Marker is a marker whose stack is a node of the profile, at a position.
type Marker struct {
	profile.Marker
	Node, Line, Column int64
}

func (o *Options) frame(id profile.FrameID) profile.FrameID {
	if o.Translate == nil || id == 0 {
		return id
	}
	return o.Translate(id)
}

// ValueType returns what the weights of a whole profile measure.
func (p *Part) ValueType() profile.ValueType {
	switch {
	case p.heap:
		return profile.ValueType{Name: "space", Unit: profile.Bytes}
	case p.deltas.Len() == 0 && p.timestamps.Len() == 0 && p.Own == nil:
		return profile.SampleCount
	}
	return profile.WallTime
}

// FixOldTimes brings the start and end of the old form, which are in seconds
// and often rounded, into line with its timestamps.
func (p *Part) FixOldTimes() {
	const microsPerSecond, longest = 1e6, 9e12
	switch n := p.timestamps.Len(); {
	case n > 0:
		p.Start, p.End = p.timestamps.At(0), p.timestamps.At(n-1)
		if n == p.samples.Len() && n > 1 {
			p.Start -= (p.End - p.Start) / int64(n-1)
		}
	case p.nested && p.deltas.Len() == 0 && p.End < longest:
		p.Start, p.End = p.Start*microsPerSecond, p.End*microsPerSecond
	}
}

// Build adds the profile that parts make up, and returns the time of its last sample.
// The first part has its start.
func Build(b *profile.Builder, parts []*Part, o Options) (time.Duration, error) {
	all, base := joined(parts), profile.StackID(len(b.Stacks)-1)
	t, err := newTree(b, all, &o)
	if err != nil {
		return 0, err
	}
	if root := t.index(rootNode); root >= 0 && parts[0].Own != nil {
		t.stacks[root], t.leaves[root] = 0, 0
	}
	seen := map[disabled]bool{}
	for _, d := range all.disabled {
		if !seen[d] && d.frame != 0 {
			seen[d] = true
			b.AddMarker(profile.Marker{Time: o.Offset, Kind: profile.MarkerOptDisabled, Name: d.reason, Thread: o.Thread, Stack: b.DistinctStack(0, o.frame(d.frame))})
		}
	}
	for _, m := range o.Markers {
		if m.Thread = o.Thread; t.index(m.Node) >= 0 {
			m.Stack = t.placedLeaf(t.index(m.Node), m.Line, m.Column)
		}
		b.AddMarker(m.Marker)
	}
	line := timeline{b: b, o: o, tree: t, own: parts[0].Own != nil, counted: b.Meta.ValueTypes[0] == profile.SampleCount, gap: -1, latest: math.MinInt64, previous: point{gap: true}}
	line.base = base
	line.rests, line.longest = samplerRests(parts[0], t), math.MaxInt64
	total := 0
	for _, p := range parts {
		total += p.Len()
	}
	if total == 0 && !o.Lenient {
		return 0, line.addHits(all)
	}
	if line.own {
		line.gap = t.index(gapNode)
	}
	if !o.Totals {
		b.Samples.Grow(total)
	}
	defer line.flushing.Wait()
	for _, p := range parts {
		if err := line.add(p, parts[0].Start); err != nil {
			return 0, err
		}
	}
	line.finish(parts[len(parts)-1].End - parts[0].Start)
	return o.Offset + time.Duration(line.flushed), nil
}

// V8 takes some samples on another thread, so they arrive slightly out of order.
// One that is further back than this many gets no weight.
const reorderWindow = 1024

// flushSize is enough samples to be worth handing to another processor.
const flushSize = 16 << 10

type point struct {
	time, weight int64
	stack        profile.StackID
	gap          bool
}

type total struct{ weight, count int64 }

// timeline sorts samples and gives them their weights.
type timeline struct {
	b            *profile.Builder
	o            Options
	tree         *tree
	own, counted bool
	gap          int
	// now is the time of the last sample read, latest the highest so far, and flushed that of the last one added.
	now, latest, flushed int64
	pending              []point
	// While more samples are read into pending, another goroutine weighs and adds those in leaving. It sees
	// the builder's stacks and frames as they were when it started.
	leaving  []point
	flushing sync.WaitGroup
	stacks   []profile.Stack
	frames   []profile.Frame
	// previous is the sample that waits for its end, in jsprof's own exports.
	previous point
	// totals has the empty stack, and then those after base, which are this profile's own.
	totals  []total
	base    profile.StackID
	started bool
	buffers [4][jsonscan.BatchSize]int64
	unknown profile.StackID
	// usual and longest are intervals between samples. unsampled adds up the gaps, which are longer still.
	usual, longest, unsampled int64
	rests                     bool
}

// addHits stands in for samples where a profile has only counts.
func (l *timeline) addHits(p *Part) error {
	for i, n := range p.nodes {
		if n.hits < 0 {
			return fmt.Errorf("node %d has a negative count", n.id)
		}
		if n.hits > 0 {
			l.b.AddSample(profile.Sample{Thread: l.o.Thread, Stack: l.tree.stacks[i]}, n.hits, 1)
			l.b.Meta.Untimed = true
		}
	}
	return nil
}

func (l *timeline) add(p *Part, start int64) error {
	if n := max(p.deltas.Len(), p.timestamps.Len()); !l.counted && n != p.Len() && n != p.Len()+1 {
		return fmt.Errorf("there are %d samples but %d times", p.Len(), n)
	}
	if p.samples.HasNull() || p.deltas.HasNull() || p.timestamps.HasNull() {
		return errors.New("found null among the samples or their times")
	}
	for first := 0; first < p.Len(); first += jsonscan.BatchSize {
		ids := p.samples.Batch(first, &l.buffers[0])
		times := l.readTimes(p, first, start)[:len(ids)]
		from := len(l.pending)
		l.pending = slices.Grow(l.pending, len(ids))[:from+len(ids)]
		if err := l.resolve(l.pending[from:], ids, p, first); err != nil {
			return err
		}
		added, latest := l.pending[from:][:len(times)], l.latest
		for i, t := range times {
			if added[i].time = t; t < latest {
				l.moveBack(from + i)
			} else {
				latest = t
			}
		}
		l.latest = latest
		if len(l.pending) > flushSize {
			l.flush(len(l.pending) - reorderWindow)
		}
	}
	return nil
}

// resolve finds the stacks of one batch of samples.
func (l *timeline) resolve(points []point, ids []int64, p *Part, first int) error {
	lines, columns := p.lines.Batch(first, &l.buffers[2]), p.columns.Batch(first, &l.buffers[3])
	for i := l.known(points, ids, lines, columns, 0); i < len(ids); i = l.known(points, ids, lines, columns, i+1) {
		id := ids[i]
		node := l.tree.index(id)
		switch points[i].gap = false; {
		case node < 0 && !l.o.Lenient:
			return fmt.Errorf("sample %d names node %d, which does not exist", first+i, id)
		case node < 0:
			if l.unknown == 0 {
				l.unknown = l.b.DistinctStack(0, l.b.Label(profile.NameUnknown, profile.CategoryOther))
			}
			points[i].stack = l.unknown
		case i < len(lines) && lines[i] > 0:
			var column int64
			if i < len(columns) {
				column = columns[i]
			}
			points[i].stack = l.tree.placedLeaf(node, lines[i], column)
		default:
			points[i].stack, points[i].gap = l.tree.leaf(node), node == l.gap
		}
	}
	return nil
}

// known resolves samples from i on while the tree has their stacks at hand, and returns the first
// for which it does not. Its loops make no call, which keeps their values in registers.
func (l *timeline) known(points []point, ids, lines, columns []int64, i int) int {
	dense, leaves, firsts, gap := l.tree.dense, l.tree.leaves, l.tree.first, l.gap
	for ; len(lines) == 0 && i < len(ids) && uint64(ids[i]) < uint64(len(dense)); i++ {
		node := int(dense[ids[i]]) - 1
		if node < 0 || leaves[node] >= dealt {
			return i
		}
		points[i].stack, points[i].gap = leaves[node], node == gap
	}
	for placed := min(len(ids), len(lines), len(columns)); i < placed && uint64(ids[i]) < uint64(len(dense)); i++ {
		node := int(dense[ids[i]]) - 1
		if uint(node) >= uint(len(firsts)) {
			return i
		}
		first := firsts[node]
		if first.stack == 0 || int64(first.line) != lines[i] || int64(first.column) != columns[i] || lines[i] <= 0 {
			return i
		}
		points[i].stack, points[i].gap = first.stack, false
	}
	return i
}

// readTimes returns the times of one batch of samples, counted from the start.
func (l *timeline) readTimes(p *Part, first int, start int64) []int64 {
	times, now := l.buffers[1][:min(jsonscan.BatchSize, p.Len()-first)], l.now
	switch {
	case p.deltas.Len() > 0:
		p.deltas.Batch(first, &l.buffers[1])
		for i, delta := range times {
			now += delta
			times[i] = now
		}
	case p.timestamps.Len() > 0:
		// With one timestamp too many, each sample ends at the next.
		first += p.timestamps.Len() - p.Len()
		for i := range times {
			times[i] = p.timestamps.At(first+i) - start
		}
	default:
		for i := range times {
			now += max(0, p.End-start) / int64(p.Len())
			times[i] = now
		}
	}
	l.now = now
	return times
}

func (l *timeline) moveBack(from int) {
	moved, first := l.pending[from], max(0, from-reorderWindow)
	to, _ := slices.BinarySearchFunc(l.pending[first:from], moved.time, func(p point, t int64) int { return cmp.Or(cmp.Compare(p.time, t), -1) })
	to += first
	copy(l.pending[to+1:], l.pending[to:from])
	l.pending[to] = moved
}

// start gives the first sample no more than the usual interval: the rest of
// the time before it went into starting the profiler.
func (l *timeline) start() {
	l.started = true
	if first := l.pending[:min(len(l.pending), reorderWindow)]; !l.own && !l.counted && len(first) > 1 {
		usual := interchange.UsualGap(len(first), func(i int) int64 { return first[i].time })
		l.flushed, l.b.Meta.Period = max(0, first[0].time-usual), cmp.Or(l.b.Meta.Period, time.Duration(usual))
		l.usual, l.longest = usual, l.longestInterval(first, usual)
	}
}

// flush starts to add the first n pending samples.
func (l *timeline) flush(n int) {
	l.flushing.Wait()
	if !l.started {
		l.start()
	}
	l.leaving, l.pending = l.pending[:n], append(l.leaving[:0], l.pending[n:]...)
	l.stacks, l.frames = l.b.Stacks, l.b.Frames
	l.flushing.Go(l.addLeaving)
}

func (l *timeline) addLeaving() {
	if l.o.Totals {
		rows := len(l.stacks) - int(l.base)
		l.totals = bulk.Reserved(l.totals, max(rows, 2*len(l.tree.nodes)+1)-len(l.totals))[:rows]
	}
	points := l.weigh(l.leaving)
	if totals := l.totals; l.o.Totals {
		for _, p := range points {
			t := &totals[max(p.stack, l.base)-l.base]
			t.weight, t.count = t.weight+p.weight, t.count+1
		}
	} else {
		s := &l.b.Samples
		for _, p := range points {
			s.Time, s.Stack, s.Values[0] = append(s.Time, l.o.Offset+time.Duration(p.time)), append(s.Stack, p.stack), append(s.Values[0], p.weight)
			s.Thread, s.Attrs = append(s.Thread, l.o.Thread), append(s.Attrs, 0)
		}
	}
}

// weigh gives sorted points their weights, in place, and leaves out gaps.
func (l *timeline) weigh(points []point) []point {
	flushed, previous, own, counted, n := l.flushed, l.previous, l.own, l.counted, 0
	for i := range points {
		p := &points[i]
		weight, stack, gap := max(0, p.time-flushed), p.stack, false
		if flushed += weight; own {
			stack, gap, previous.stack, previous.gap = previous.stack, previous.gap, p.stack, p.gap
		} else if counted {
			weight = 1
		} else if weight > l.longest {
			weight = l.afterGap(stack, weight)
		}
		if points[n].time, points[n].weight, points[n].stack = flushed, weight, stack; !gap {
			n++
		}
	}
	l.flushed, l.previous = flushed, previous
	return points[:n]
}

func (l *timeline) finish(end int64) {
	if l.own {
		l.pending = append(l.pending, point{time: end})
	}
	l.flush(len(l.pending))
	l.flushing.Wait()
	for _, note := range interchange.GapNotes(l.unsampled, l.flushed-l.unsampled) {
		l.b.Note(note)
	}
	rows := 0
	for _, t := range l.totals {
		rows += int(min(1, t.count))
	}
	l.b.Samples.Grow(rows)
	for stack, t := range l.totals {
		if t.count > 0 {
			if stack > 0 {
				stack += int(l.base)
			}
			l.b.AddSample(profile.Sample{Thread: l.o.Thread, Stack: profile.StackID(stack)}, t.weight, t.count)
		}
	}
}
