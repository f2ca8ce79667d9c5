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
	// Until is when the last one stops holding, or 0 if it holds to the end.
	Until time.Duration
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
		if m.Count == profile.CounterEnded {
			c.Until = m.Time
			continue
		}
		c.Thread, c.Points = m.Thread, append(c.Points, Point{Time: m.Time, Value: m.Count})
	}
	for i := range counters {
		slices.SortStableFunc(counters[i].Points, func(a, b Point) int { return cmp.Compare(a.Time, b.Time) })
	}
	return slices.DeleteFunc(counters, func(c Counter) bool { return len(c.Points) == 0 })
}

// HeldAt returns the readings from before a time that still hold then.
func HeldAt(p *profile.Profile, at time.Duration) []profile.Marker {
	var held []profile.Marker
	index := map[counterKey]int{}
	for _, m := range p.Markers {
		if m.Kind != profile.MarkerCounter || m.Time >= at {
			continue
		}
		key := counterKeyOf(p, &m)
		switch i, known := index[key]; {
		case !known:
			index[key], held = len(held), append(held, m)
		case m.Time >= held[i].Time:
			held[i] = m
		}
	}
	for i := range held {
		held[i].Time = at
	}
	return slices.DeleteFunc(held, func(m profile.Marker) bool { return m.Count == profile.CounterEnded })
}
