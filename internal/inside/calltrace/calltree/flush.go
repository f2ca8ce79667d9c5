package calltree

import (
	"fmt"
	"slices"
	"time"

	"github.com/jsprof/jsprof/profile"
)

// row is a sample that waits for the next flush.
type row struct {
	node        Node
	calls       int64
	nanoseconds int64
}

// batch is a run of rows that the same titled profiles saw.
type batch struct {
	titles []profile.Attr
	end    int
}

// output holds what is settled but not flushed, and what the tree's ids are in a builder.
type output struct {
	rows    []row
	batches []batch

	builder   *profile.Builder
	sourceIDs []profile.SourceID
	frameIDs  []profile.FrameID
	stackIDs  []profile.StackID
	ownStacks int
}

// settle moves the counts and times out of the nodes, under the titles in force.
func (t *Tree) settle() {
	for _, r := range t.recent.used {
		t.forget(r)
	}
	t.recent.used = t.recent.used[:0]
	before := len(t.rows)
	t.rows = slices.Grow(t.rows, t.counted.len())
	t.settleTimes()
	for n := range t.counted.all() {
		if t.nodes[n].calls > 0 {
			t.addRow(n, 0)
		}
	}
	clear(t.counted)
	if len(t.rows) > before {
		t.batches = append(t.batches, batch{t.titles, len(t.rows)})
	}
}

func (t *Tree) addRow(n Node, nanoseconds int64) {
	t.rows = append(t.rows, row{n, t.nodes[n].calls, nanoseconds})
	t.nodes[n].calls = 0
}

// Flush adds what happened since the last flush to a builder whose columns are
// [ValueTypes], as samples at the time now. The builder may differ from call to call.
// addSource adds a script to it; nil stands for [profile.Builder.Source].
func (t *Tree) Flush(b *profile.Builder, now time.Duration, addSource func(profile.Source) profile.SourceID) {
	t.settle()
	if len(t.rows) == 0 && len(t.ended) == 0 {
		return
	}
	if addSource == nil {
		addSource = b.Source
	}
	t.bind(b)
	sample := profile.Sample{Time: now, Thread: b.Thread(t.options.Thread)}
	b.Samples.Grow(len(t.rows))
	b.Stacks = slices.Grow(b.Stacks, len(t.rows))
	start := 0
	for _, batch := range t.batches {
		sample.Attrs = b.AttrSet(batch.titles...)
		for _, row := range t.rows[start:batch.end] {
			sample.Stack = t.stackID(row.node, addSource)
			if t.options.Timed {
				b.AddSample(sample, row.nanoseconds, row.calls)
			} else {
				b.AddSample(sample, row.calls)
			}
		}
		start = batch.end
	}
	for _, marker := range t.ended {
		marker.Thread = sample.Thread
		b.AddMarker(marker)
	}
	t.rows, t.batches, t.ended = t.rows[:0], t.batches[:0], t.ended[:0]
	t.addNotes(b)
}

func (t *Tree) addNotes(b *profile.Builder) {
	if t.foldRoot != Root {
		b.Note(fmt.Sprintf("The call tree was folded at %d nodes: later chains of calls keep only the direct caller, below %s. Each function's calls are still exact.",
			t.options.MaxNodes, profile.NameTruncated))
	}
	if t.tooSmall {
		b.Note("Some functions do less work between two calls than reading the clock does. They have calls but no time of their own; sampling measures those.")
	}
}

func (t *Tree) bind(b *profile.Builder) {
	if b != t.builder {
		t.builder, t.sourceIDs, t.frameIDs, t.stackIDs, t.ownStacks = b, nil, nil, nil, 0
	}
	t.sourceIDs = extend(t.sourceIDs, len(t.sources))
	t.frameIDs = extend(t.frameIDs, len(t.functions))
	t.stackIDs = extend(t.stackIDs, len(t.nodes))
}

func extend[T any](s []T, length int) []T { return append(s, make([]T, length-len(s))...) }

func (t *Tree) stackID(n Node, addSource func(profile.Source) profile.SourceID) profile.StackID {
	if n != Root && t.stackIDs[n] == 0 {
		parent, frame := t.stackID(t.nodes[n].parent, addSource), t.frameID(t.nodes[n].fn, addSource)
		// Until something else adds stacks to the builder, it has none that a new node could share.
		if t.ownStacks == len(t.builder.Stacks)-1 {
			t.stackIDs[n] = t.builder.DistinctStack(parent, frame)
			t.ownStacks++
		} else {
			t.stackIDs[n] = t.builder.Stack(parent, frame)
		}
	}
	return t.stackIDs[n]
}

func (t *Tree) frameID(fn Func, addSource func(profile.Source) profile.SourceID) profile.FrameID {
	if t.frameIDs[fn] == 0 {
		f := t.functions[fn]
		if f.Source != 0 && t.sourceIDs[f.Source] == 0 {
			t.sourceIDs[f.Source] = addSource(t.sources[f.Source])
		}
		function := t.builder.Function(profile.Function{Name: f.Name, Source: t.sourceIDs[f.Source], Line: f.Line, Column: f.Column, Kind: f.Kind})
		t.frameIDs[fn] = t.builder.Frame(profile.Frame{Function: function, Line: f.Line, Column: f.Column, Realm: f.Realm, Category: f.Kind.Category()})
	}
	return t.frameIDs[fn]
}
