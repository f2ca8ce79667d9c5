package web

import (
	"cmp"
	"slices"
	"strings"

	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/internal/view/report"
	"github.com/jsprof/jsprof/profile"
)

type eventAnswer struct {
	Kind     string             `json:"kind"`
	Name     string             `json:"name"`
	Detail   string             `json:"detail"`
	Time     int64              `json:"time"`
	Duration int64              `json:"duration"`
	Track    int                `json:"track"`
	Function profile.FunctionID `json:"fn"`
	Line     int32              `json:"line"`
	Column   int32              `json:"column"`
	Count    int                `json:"count"`
}

type eventsAnswer struct {
	Count int           `json:"count"`
	Rows  []eventAnswer `json:"rows"`
}

func (d *document) eventOf(m *profile.Marker) eventAnswer {
	frame := &d.Frames[d.Stacks[m.Stack].Frame]
	return eventAnswer{
		Kind: m.Kind.String(), Name: m.Name, Detail: m.Detail, Time: int64(m.Time), Duration: int64(m.Duration),
		Track: d.trackOf[m.Thread], Function: frame.Function, Line: frame.Line, Column: frame.Column, Count: 1,
	}
}

// longest returns at most n markers of each kind, the longest first.
func (s *selection) longest(n int, keep func(profile.MarkerKind) bool) eventsAnswer {
	var markers []*profile.Marker
	for i := range s.Profile.Markers {
		if m := &s.Profile.Markers[i]; keep(m.Kind) {
			markers = append(markers, m)
		}
	}
	slices.SortFunc(markers, func(a, b *profile.Marker) int {
		return cmp.Or(cmp.Compare(b.Duration, a.Duration), cmp.Compare(a.Time, b.Time))
	})
	a, taken := eventsAnswer{Count: len(markers)}, map[profile.MarkerKind]int{}
	for _, m := range markers {
		if taken[m.Kind]++; taken[m.Kind] <= n {
			a.Rows = append(a.Rows, s.doc.eventOf(m))
		}
	}
	return a
}

func (s *selection) stalls() eventsAnswer {
	return s.longest(troubleRows, func(kind profile.MarkerKind) bool { return kind == profile.MarkerStall })
}

func (s *selection) events() eventsAnswer {
	a := s.longest(5000, func(kind profile.MarkerKind) bool { return kind != profile.MarkerCounter })
	slices.SortStableFunc(a.Rows, func(x, y eventAnswer) int { return cmp.Compare(x.Time, y.Time) })
	return a
}

// timelineEvents keeps, of each kind, the longest marker that starts in each column of a track.
// The rarer and more telling kinds come last, so that they are drawn on top.
func (d *document) timelineEvents() []eventAnswer {
	const columns = 160
	type cell struct {
		track, column int
		kind          profile.MarkerKind
	}
	var events []eventAnswer
	indexOf, scale := map[cell]int{}, columns/float64(max(1, d.Meta.Duration))
	for i := range d.Markers {
		m := &d.Markers[i]
		if m.Kind == profile.MarkerCounter {
			continue
		}
		key := cell{d.trackOf[m.Thread], int(float64(m.Time) * scale), m.Kind}
		at, taken := indexOf[key]
		if !taken {
			indexOf[key], events = len(events), append(events, d.eventOf(m))
			continue
		}
		count := events[at].Count + 1
		if int64(m.Duration) > events[at].Duration {
			events[at] = d.eventOf(m)
		}
		events[at].Count = count
	}
	onTop := []string{profile.MarkerGC.String(), profile.MarkerStall.String(), profile.MarkerDeopt.String()}
	slices.SortStableFunc(events, func(a, b eventAnswer) int { return slices.Index(onTop, a.Kind) - slices.Index(onTop, b.Kind) })
	return events
}

type deoptAnswer struct {
	Function    profile.FunctionID `json:"fn"`
	Line        int32              `json:"line"`
	Column      int32              `json:"column"`
	Reason      string             `json:"reason"`
	Explanation string             `json:"explanation"`
	Count       int64              `json:"count"`
	InlinedInto []string           `json:"inlinedInto"`

	compiled profile.FunctionID
}

func (s *selection) rankDeopts() []deoptAnswer {
	var rows []deoptAnswer
	for _, row := range analysis.FindDeopts(s.Profile).Rows {
		_, explanation := report.ExplainDeopt(row.Reason, row.Type)
		if f := &s.doc.Functions[row.Function]; row.Line == 0 {
			row.Line, row.Column = f.Line, f.Column
		}
		if row.Reason == "" || row.Reason == profile.NameUnknown {
			row.Reason = strings.TrimPrefix(row.Type+", reason unknown", ", ")
		}
		rows = append(rows, deoptAnswer{
			Function: row.Function, Line: row.Line, Column: row.Column, Reason: row.Reason, Explanation: explanation,
			Count: row.Count, InlinedInto: row.InlinedInto, compiled: row.Compiled,
		})
	}
	return rows
}
