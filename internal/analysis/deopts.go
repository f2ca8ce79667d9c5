package analysis

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/jsprof/jsprof/profile"
)

// loopCount is how often one compiled function must fail, in one thread, at one place for one reason to be in a
// loop. Meeting each of the four shapes that an inline cache holds takes fewer.
const loopCount = 5

// Deopt is every deoptimization at one place for one reason.
type Deopt struct {
	// Place is the position that failed, in the innermost function.
	Place
	Source profile.SourceID
	// Function holds the position, and Compiled lost its code.
	Function, Compiled profile.FunctionID
	// Type is "eager" or "lazy".
	Reason, Type string
	// InlinedInto names the functions that the place was inlined into at any of those times, nearest first.
	InlinedInto []string
	Count       int64
	First, Last time.Duration
	// Slowed is the weight that the code then spent in lower tiers, up to its next deoptimization.
	Slowed int64
	Loop   bool
}

// Disabled is a function that the engine will not optimize.
type Disabled struct {
	Place
	Source profile.SourceID
	Reason string
	Self   int64
}

// Deopts is what a profile says about optimized code being given up.
type Deopts struct {
	// Rows are ordered by Slowed, descending, and then by Count.
	Rows     []Deopt
	Disabled []Disabled
	Count    int64
	Slowed   int64
}

// FindDeopts gathers the deoptimizations of a profile.
func FindDeopts(p *profile.Profile) *Deopts {
	d := &Deopts{}
	if !slices.ContainsFunc(p.Markers, func(m profile.Marker) bool {
		return m.Kind == profile.MarkerDeopt || m.Kind == profile.MarkerOptDisabled
	}) {
		return d
	}
	// A bytecode handler's time belongs to the function that it interprets.
	p = Fold(p)
	places := newPlaces(p)
	d.chargeLowerTiers(p, d.group(p, places))
	slices.SortStableFunc(d.Rows, func(a, b Deopt) int {
		return cmp.Or(cmp.Compare(b.Slowed, a.Slowed), cmp.Compare(b.Count, a.Count), a.Compare(&b.Place), strings.Compare(a.Reason, b.Reason))
	})
	d.Disabled = findDisabled(p, places)
	return d
}

// deoptEvent is one marker.
type deoptEvent struct {
	time time.Duration
	row  int32
	// tier is the one that was lost, by the last of functions, which run outwards.
	tier      profile.Tier
	functions []profile.FunctionID
}

func (e *deoptEvent) compiled() profile.FunctionID { return e.functions[len(e.functions)-1] }

// group fills d.Rows and returns each thread's events in time order.
func (d *Deopts) group(p *profile.Profile, places places) [][]deoptEvent {
	type key struct {
		place        Place
		reason, kind string
	}
	type onThread struct {
		row      int32
		thread   profile.ThreadID
		compiled profile.FunctionID
	}
	var index rowIndex[key]
	repeats := map[onThread]int64{}
	events, latest := make([][]deoptEvent, len(p.Threads)), latestRows(p)
	for _, m := range p.Markers {
		if m.Kind != profile.MarkerDeopt {
			continue
		}
		m.Thread = latest[m.Thread]
		event := describeDeopt(p, &m)
		at := places.position(&p.Frames[p.Stacks[m.Stack].Frame])
		if m.Stack == 0 {
			at.Name = profile.NameUnknown
		}
		event.row = index.of(key{at.Place, m.Name, m.Detail}, m.Stack)
		if int(event.row) == len(d.Rows) {
			row := Deopt{Place: at.Place, Source: at.Source, Reason: m.Name, Type: m.Detail, First: m.Time}
			if n := len(event.functions); n > 0 {
				row.Function, row.Compiled = event.functions[0], event.functions[n-1]
			}
			d.Rows = append(d.Rows, row)
		}
		row, count := &d.Rows[event.row], max(m.Count, 1)
		row.Count += count
		d.Count += count
		row.First, row.Last = min(row.First, m.Time), max(row.Last, m.Time)
		for depth, function := range event.functions {
			if name := p.Functions[function].Name; depth > 0 && len(row.InlinedInto) < maxInlining && !slices.Contains(row.InlinedInto, name) {
				row.InlinedInto = append(row.InlinedInto, name)
			}
		}
		// One invalidation is a lazy deoptimization for each frame of a recursion.
		if m.Stack != 0 && m.Detail != "lazy" {
			site := onThread{event.row, m.Thread, event.compiled()}
			repeats[site] += count
			row.Loop = row.Loop || repeats[site] >= loopCount
		}
		events[m.Thread] = append(events[m.Thread], event)
	}
	for _, thread := range events {
		slices.SortStableFunc(thread, func(a, b deoptEvent) int { return cmp.Compare(a.time, b.time) })
	}
	return events
}

// maxInlining is deeper than any engine inlines.
const maxInlining = 256

func describeDeopt(p *profile.Profile, m *profile.Marker) deoptEvent {
	event := deoptEvent{time: m.Time}
	for s := m.Stack; s != 0 && len(event.functions) < maxInlining; s = p.Stacks[s].Parent {
		frame := &p.Frames[p.Stacks[s].Frame]
		event.functions, event.tier = append(event.functions, frame.Function), frame.Tier
	}
	// Whichever optimizing tier it was, the tiers below the middle one are lower.
	event.tier = max(event.tier, profile.TierMid)
	return event
}

// chargeLowerTiers gives each sample to the latest deoptimization that demoted its function.
func (d *Deopts) chargeLowerTiers(p *profile.Profile, pending [][]deoptEvent) {
	type key struct {
		thread   profile.ThreadID
		function profile.FunctionID
	}
	// A function is demoted on its own, and as a part of another that had inlined it.
	own, inlined := map[key]*deoptEvent{}, map[key]*deoptEvent{}
	latest := latestRows(p)
	for i, stack := range p.Samples.Stack {
		thread := latest[p.Samples.Thread[i]]
		for ; len(pending[thread]) > 0 && pending[thread][0].time <= p.Samples.Time[i]; pending[thread] = pending[thread][1:] {
			event := &pending[thread][0]
			for depth, function := range event.functions {
				if depth == len(event.functions)-1 {
					own[key{thread, function}] = event
				} else {
					inlined[key{thread, function}] = event
				}
			}
		}
		frame := &p.Frames[p.Stacks[stack].Frame]
		if frame.Tier == profile.TierNone || frame.Tier == profile.TierOptimized {
			continue
		}
		event := own[key{thread, frame.Function}]
		if other := inlined[key{thread, frame.Function}]; other != nil && (event == nil || other.time > event.time) && other.reaches(p, stack) {
			event = other
		}
		if event != nil && frame.Tier < event.tier {
			d.Rows[event.row].Slowed += p.Samples.Values[0][i]
			d.Slowed += p.Samples.Values[0][i]
		}
	}
}

// reaches reports whether a stack's innermost function was called by the event's
// compiled function, no further away than it had been inlined.
func (e *deoptEvent) reaches(p *profile.Profile, s profile.StackID) bool {
	for range e.functions {
		if p.Frames[p.Stacks[s].Frame].Function == e.compiled() {
			return true
		}
		s = p.Stacks[s].Parent
	}
	return false
}

func findDisabled(p *profile.Profile, places places) []Disabled {
	var rows []Disabled
	rowOf := map[profile.FunctionID]int{}
	for _, m := range p.Markers {
		function := p.Frames[p.Stacks[m.Stack].Frame].Function
		if _, seen := rowOf[function]; m.Kind == profile.MarkerOptDisabled && !seen {
			at := places.function(&profile.Frame{Function: function})
			rowOf[function] = len(rows)
			rows = append(rows, Disabled{Place: at.Place, Source: at.Source, Reason: m.Name})
		}
	}
	if len(rows) == 0 {
		return nil
	}
	self := sumByStack(p, p.Samples.Values[0]).each
	for s, weight := range self {
		if i, ok := rowOf[p.Frames[p.Stacks[s].Frame].Function]; ok {
			rows[i].Self += weight
		}
	}
	slices.SortStableFunc(rows, func(a, b Disabled) int { return cmp.Or(cmp.Compare(b.Self, a.Self), a.Compare(&b.Place)) })
	return rows
}
