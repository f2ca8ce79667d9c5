package chrometrace

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"sort"
	"strings"
	"sync"
	"time"

	"github.com/jsprof/jsprof/internal/system/bulk"
	"github.com/jsprof/jsprof/profile"
)

// unfinished is the phase given to a complete event that has no duration: it
// was still running when the trace ended.
const unfinished = 'x'

// spans joins each begin event with its end. The result is sorted, parents first.
func (th *thread) spans() []event {
	var edges []event
	spans, last := th.events[:0], int64(math.MinInt64)
	for _, e := range th.events {
		last = max(last, e.end)
		if e.phase == 'B' || e.phase == 'E' || e.phase == 'b' || e.phase == 'e' {
			e.end = e.start
			edges = append(edges, e)
		} else {
			spans = append(spans, e)
		}
	}
	th.events = nil
	for i := range spans {
		if spans[i].phase == unfinished {
			spans[i].phase, spans[i].end = 'X', last
		}
	}
	if len(edges) > 0 {
		sortStably(edges)
		spans = append(pair(edges, last), spans...)
	}
	sortStably(spans)
	return spans
}

// precedes puts parents first. An edge has no length, so edges keep their order within one time.
func (e *event) precedes(other *event) bool {
	return e.start < other.start || e.start == other.start && e.end > other.end
}

// sortStably is a merge sort, which on events that are nearly in order is
// several times as fast as the standard library's, which works in place.
func sortStably(events []event) { mergeSort(events, nil) }

// mergeSort returns spare, which it may have grown.
func mergeSort(events, spare []event) []event {
	const short, long = 16, 1 << 16
	mid := len(events) / 2
	switch {
	case len(events) <= short:
		for i := 1; i < len(events); i++ {
			e, at := events[i], i
			for ; at > 0 && e.precedes(&events[at-1]); at-- {
				events[at] = events[at-1]
			}
			events[at] = e
		}
		return spare
	case len(events) < long:
		spare = mergeSort(events[mid:], mergeSort(events[:mid], spare))
	default:
		var left sync.WaitGroup
		left.Go(func() { sortStably(events[:mid]) })
		spare = mergeSort(events[mid:], spare)
		left.Wait()
	}
	// Only the left events that follow the first on the right have to move.
	at, right := sort.Search(mid, func(i int) bool { return events[mid].precedes(&events[i]) }), mid
	spare = append(spare[:0], events[at:mid]...)
	for left := spare; len(left) > 0; at++ {
		if right < len(events) && events[right].precedes(&left[0]) {
			events[at], right = events[right], right+1
		} else {
			events[at], left = left[0], left[1:]
		}
	}
	return spare
}

// pair closes what is never closed at last.
func pair(edges []event, last int64) (spans []event) {
	var open []int
	// depth counts the open events of each name that has ever begun.
	depth := map[nameID]int{}
	type operation struct {
		name nameID
		id   uint32
	}
	asynchronous := map[operation][]int{}
	stray := event{start: math.MinInt64}
	for _, e := range edges {
		key := operation{name: e.name, id: e.id}
		switch count, begun := depth[e.name]; {
		case e.phase == 'b':
			asynchronous[key] = append(asynchronous[key], len(spans))
			spans = append(spans, e)
		case e.phase == 'e':
			if waiting := asynchronous[key]; len(waiting) > 0 {
				spans[waiting[0]].end, asynchronous[key] = e.start, waiting[1:]
			}
		case e.phase == 'B' && stray.name == e.name && stray.start == e.start:
			stray.start = math.MinInt64 // it took no time, and its end was written first
		case e.phase == 'B':
			open, depth[e.name] = append(open, len(spans)), count+1
			spans = append(spans, event{start: e.start, end: last, name: e.name, place: e.place, phase: 'X'})
		case count == 0 && (begun && e.name != 0 || len(open) == 0 || beginsAt(edges, e)):
			stray = e
		default:
			// An end closes the latest event of its name with all inside it, or without one the innermost.
			for done := false; !done; open = open[:len(open)-1] {
				span := &spans[open[len(open)-1]]
				span.end, done = e.start, count == 0 || span.name == e.name
				if depth[span.name]--; done {
					span.place = cmp.Or(span.place, e.place)
				}
			}
		}
	}
	return spans
}

// beginsAt reports whether one of the first events at the time of end begins what it ends.
func beginsAt(edges []event, end event) bool {
	const lookAhead = 8
	if end.name == 0 {
		return false
	}
	i, _ := slices.BinarySearchFunc(edges, end.start, func(e event, t int64) int { return cmp.Compare(e.start, t) })
	return slices.ContainsFunc(edges[i:min(len(edges), i+lookAhead)], func(e event) bool {
		return e.phase == 'B' && e.name == end.name && e.start == end.start
	})
}

// addDurations makes a sample of each stretch in which an event was the innermost.
func (t *trace) addDurations() (origin int64, err error) {
	origin = math.MaxInt64
	frames, events := newEventFrames(t), 0
	for _, th := range t.threads {
		events += len(th.events)
	}
	// An event adds at most one stack, and ends one stretch as it begins and one as it ends.
	t.b.Stacks = bulk.Reserved(t.b.Stacks, events)
	t.b.Samples.Grow(2 * events)
	for _, th := range t.threads {
		if len(th.events) == 0 {
			continue
		}
		n := nester{b: t.b, frames: frames, thread: t.b.Thread(t.describe(th))}
		for _, span := range th.spans() {
			if origin = min(origin, span.start); span.phase != 'X' {
				t.addMarker(n.thread, span)
				continue
			}
			n.enter(span)
		}
		n.advance(math.MaxInt64)
	}
	if origin != math.MaxInt64 {
		return origin, nil
	}
	if t.own == nil && len(t.chunks) == 0 {
		return 0, errors.New("the trace has no CPU profile, samples or timed events")
	}
	return 0, nil
}

func categoryOf(name string) profile.Category {
	switch name {
	case "MinorGC", "MajorGC":
		return profile.CategoryGC
	case "FunctionCall", "EvaluateScript", "v8.run", "V8.Execute", "v8.callFunction", "RunMicrotasks":
		return profile.CategoryJS
	case "Layout", "UpdateLayoutTree", "RecalculateStyles":
		return profile.CategoryCSS
	case "Paint", "PrePaint", "RasterTask", "CompositeLayers":
		return profile.CategoryGraphics
	case "EventDispatch":
		return profile.CategoryEvents
	case "v8.compile", "v8.compileModule":
		return profile.CategoryCompile
	}
	if strings.HasPrefix(name, "V8.GC") || strings.HasPrefix(name, "[GC") {
		return profile.CategoryGC
	}
	return profile.CategoryOther
}

func (t *trace) addMarker(thread profile.ThreadID, span event) {
	name := t.names[span.name]
	m := profile.Marker{Time: time.Duration(span.start), Duration: time.Duration(span.end - span.start), Name: name, Thread: thread, Category: categoryOf(name)}
	m.Detail = t.names[t.places[span.place].file]
	if name == "MinorGC" || name == "MajorGC" {
		m.Kind = profile.MarkerGC
	} else if t.userNames[span.name] {
		m.Kind = profile.MarkerUser
	}
	t.b.AddMarker(m)
}

// addMarkers keeps the events of a sampled thread that end after origin.
func (t *trace) addMarkers(th *thread, id profile.ThreadID, origin int64) {
	if t.own == nil {
		for _, span := range th.spans() {
			if span.end >= origin {
				t.addMarker(id, span)
			}
		}
	}
	th.events = nil
}

// nester follows the stack of open events through time.
type nester struct {
	b      *profile.Builder
	frames *eventFrames
	thread profile.ThreadID
	open   []openSpan
	now    int64
}

type openSpan struct {
	end   int64
	stack profile.StackID
	place placeID
}

func (n *nester) enter(span event) {
	n.advance(span.start)
	// Rounding makes neighbours overlap: an event that lies mostly outside another follows it.
	for len(n.open) > 0 && span.end-n.top().end > n.top().end-span.start {
		n.open = n.open[:len(n.open)-1]
	}
	parent := openSpan{end: math.MaxInt64}
	if len(n.open) > 0 {
		parent = n.top()
	}
	if span.place == 0 && n.frames.places[parent.place].covers {
		span.place = parent.place
	}
	stack := n.b.Stack(parent.stack, n.frames.of(span.name, span.place))
	n.open = append(n.open, openSpan{end: min(span.end, parent.end), stack: stack, place: span.place})
}

func (n *nester) top() openSpan { return n.open[len(n.open)-1] }

func (n *nester) advance(to int64) {
	for len(n.open) > 0 {
		top := n.top()
		if end := min(top.end, to); end > n.now {
			n.b.AddSample(profile.Sample{Time: time.Duration(end), Thread: n.thread, Stack: top.stack}, end-n.now)
			n.now = end
		}
		if top.end > to {
			break
		}
		n.open = n.open[:len(n.open)-1]
	}
	n.now = to
}
