package web

import (
	"slices"
	"time"

	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/profile"
)

type counterAnswer struct {
	Name  string `json:"name"`
	Unit  string `json:"unit"`
	Track int    `json:"track"`
	// Minor counters are hidden at first, so that they do not push the other threads out of sight.
	Minor bool `json:"minor"`
	// Values has the highest reading in each equal column of time, and -1 where there is none.
	Values []int64 `json:"values"`
}

var mainCounters = []string{profile.CounterLoopBusy, profile.CounterLoopDelay, profile.CounterHeap, profile.CounterExternal, profile.CounterResident}

func (d *document) counters() (answers []counterAnswer) {
	const mostColumns, mostCells = 400, 100_000
	counters := analysis.Counters(d.Profile)
	columns := min(mostColumns, max(20, mostCells/max(1, len(counters))))
	for _, c := range counters {
		a := counterAnswer{Name: c.Name, Unit: c.Unit, Track: d.trackOf[c.Thread], Values: make([]int64, columns)}
		held, points := int64(-1), c.Points
		for column := range a.Values {
			end := time.Duration(float64(d.Meta.Duration) * float64(column+1) / float64(columns))
			for a.Values[column] = held; len(points) > 0 && points[0].Time <= end; points = points[1:] {
				held = points[0].Value
				a.Values[column] = max(a.Values[column], held)
			}
			if c.Until != 0 && c.Until <= end {
				held = -1
			}
		}
		a.Minor = a.Track > 0 || !slices.Contains(mainCounters, c.Name)
		if slices.Max(a.Values) > 0 {
			answers = append(answers, a)
		}
	}
	return answers
}
