package analysis

import (
	"cmp"
	"slices"
	"time"

	"github.com/jsprof/jsprof/profile"
)

// Counter is one measure of one thread over time. A process's own belong to its main thread.
type Counter struct {
	Name, Unit string
	Thread     profile.ThreadID
	// Points are in time order, and each holds until the next.
	Points []Point
}

// Point is a counter's value from a time on.
type Point struct {
	Time  time.Duration
	Value int64
}

// counterKey joins the rows of a thread that was renamed.
type counterKey struct {
	pid, tid int
	name     string
}

func counterKeyOf(p *profile.Profile, m *profile.Marker) counterKey {
	return counterKey{pid: p.Threads[m.Thread].PID, tid: p.Threads[m.Thread].TID, name: m.Name}
}

// Counters returns a profile's counters, in the order of their first readings.
func Counters(p *profile.Profile) []Counter {
	var counters []Counter
	index := map[counterKey]int{}
	for i := range p.Markers {
		m := &p.Markers[i]
		if m.Kind != profile.MarkerCounter {
			continue
		}
		key := counterKeyOf(p, m)
		at, known := index[key]
		if !known {
			at, index[key] = len(counters), len(counters)
			counters = append(counters, Counter{Name: m.Name, Unit: m.Detail})
		}
		c := &counters[at]
		c.Thread, c.Points = m.Thread, append(c.Points, Point{Time: m.Time, Value: m.Count})
	}
	for i := range counters {
		slices.SortStableFunc(counters[i].Points, func(a, b Point) int { return cmp.Compare(a.Time, b.Time) })
	}
	return counters
}

// countersAtStart returns the readings from before the selected span that still hold when it begins.
func (s *selection) countersAtStart(p *profile.Profile) []profile.Marker {
	var held []profile.Marker
	index := map[counterKey]int{}
	for _, m := range p.Markers {
		if m.Kind != profile.MarkerCounter || m.Time >= s.span.From || !keeps(s.threads, m.Thread) {
			continue
		}
		key := counterKeyOf(p, &m)
		switch at, known := index[key]; {
		case !known:
			index[key], held = len(held), append(held, m)
		case m.Time >= held[at].Time:
			held[at] = m
		}
	}
	for i := range held {
		held[i].Time = s.span.From
	}
	return held
}
