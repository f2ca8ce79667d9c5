package report

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/profile"
)

// dumpedWaits is what the threads of a dump wait for, the most numerous first.
type dumpedWaits struct {
	Pending []dumpedWait `json:"pending,omitzero"`
	Handles []dumpedWait `json:"handles,omitzero"`
}

// dumpedWait is a chain of suspended functions or, if it has a kind, a number of timers, sockets or jobs.
type dumpedWait struct {
	Count  int64         `json:"count"`
	TID    int           `json:"tid"`
	Kind   string        `json:"kind,omitzero"`
	Delay  float64       `json:"delay,omitzero"`
	Detail string        `json:"detail,omitzero"`
	Frames []dumpedFrame `json:"frames,omitempty"`

	delay time.Duration
}

func waitsOf(p *profile.Profile) dumpedWaits {
	waits := dumpedWaits{Pending: []dumpedWait{}, Handles: []dumpedWait{}}
	// Chains that differed only in folded frames, or in the code that suspended them, are equal here.
	index := map[string]int{}
	for _, m := range p.Markers {
		if m.Kind != profile.MarkerEvent {
			continue
		}
		list, wait := &waits.Handles, dumpedWait{
			TID: p.Threads[m.Thread].TID, Kind: m.Name, Delay: milliseconds(m.Duration), Detail: m.Detail, Frames: dumpedFrames(p, m.Stack), delay: m.Duration,
		}
		if m.Name == profile.AwaitTime.Name {
			list, wait.Kind = &waits.Pending, ""
		}
		key := fmt.Sprint(m.Thread, m.Name, m.Duration, m.Detail)
		for _, frame := range wait.Frames {
			key += fmt.Sprint(frame.jsonPlace)
		}
		if _, known := index[key]; !known {
			index[key], *list = len(*list), append(*list, wait)
		}
		(*list)[index[key]].Count += m.Count
	}
	order := func(a, b dumpedWait) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(b.Count, a.Count), cmp.Compare(a.TID, b.TID), cmp.Compare(a.Detail, b.Detail), cmp.Compare(a.delay, b.delay),
			slices.CompareFunc(a.Frames, b.Frames, func(a, b dumpedFrame) int { return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line)) }))
	}
	slices.SortFunc(waits.Pending, order)
	slices.SortFunc(waits.Handles, order)
	return waits
}

func (p *page) waits(prof *profile.Profile, sources *analysis.Sources, waits *dumpedWaits) {
	thread := func(wait *dumpedWait) string {
		return when(wait.TID != prof.Threads[len(prof.Threads)-1].PID, fmt.Sprint("in thread ", wait.TID))
	}
	if len(waits.Pending) == 0 {
		p.gap()
		p.paragraph("No async function is suspended.")
	}
	for _, wait := range waits.Pending {
		p.heading(join(" ", count(wait.Count)+" awaiting", thread(&wait)))
		p.grid(p.dumpGrid(prof, sources, wait.Frames))
	}
	if len(waits.Handles) == 0 {
		return
	}
	p.heading("Open or pending")
	g := newGrid(column{"count", number}, column{"kind", word}, column{"what", code}, column{"location", location})
	for _, wait := range waits.Handles {
		var callback, where string
		if len(wait.Frames) > 0 {
			f := &wait.Frames[0]
			awaited := prof.Frames[f.id].Flags&profile.Awaiting != 0
			callback, where = when(awaited, "awaited by ")+when(!awaited, "calls ")+f.Name, p.where(&analysis.Place{File: f.File, Line: f.Line, Column: f.Column})
		}
		g.add(count(wait.Count), wait.Kind, join(", ", when(wait.delay > 0, duration(wait.delay)), callback, wait.Detail, thread(&wait)), where)
	}
	p.grid(g)
}
