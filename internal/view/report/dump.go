package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/internal/text/safetext"
	"github.com/jsprof/jsprof/profile"
)

type dumpedThread struct {
	TID    int           `json:"tid"`
	Name   string        `json:"name"`
	State  string        `json:"state"`
	Frames []dumpedFrame `json:"frames"`

	stack profile.StackID
	// rank puts the main thread first, though ids wrap around.
	rank uint32
}

type dumpedFrame struct {
	jsonPlace
	Kind      string `json:"kind"`
	Tier      string `json:"tier,omitzero"`
	Inlined   bool   `json:"inlined,omitzero"`
	Estimated bool   `json:"estimated,omitzero"`

	id profile.FrameID
}

// DumpOptions say what a dump holds.
type DumpOptions struct {
	Style
	// FoldIdle gives text one line for all the helper threads that wait for work.
	FoldIdle bool
	// Async adds what the profile's markers say is waiting.
	Async bool
}

// WriteDump writes the stack of each sample of a profile that has one for each thread.
func WriteDump(w io.Writer, p *profile.Profile, opts DumpOptions) error {
	threads := dumpedThreads(p)
	var waiting dumpedWaits
	if opts.Async {
		waiting = waitsOf(p)
	}
	if opts.Format == JSON {
		return WriteJSON(w, struct {
			Threads []dumpedThread `json:"threads"`
			dumpedWaits
		}{Threads: threads, dumpedWaits: waiting})
	}
	out, sources := &page{Style: opts.Style}, analysis.NewSources(p)
	var idle []dumpedThread
	if opts.FoldIdle {
		threads, idle = withoutIdleHelpers(threads)
	}
	for len(threads) > 0 {
		// A pool's threads mostly wait in one place.
		t, alike := threads[0], 1
		for alike < len(threads) && threads[alike].stack == t.stack && threads[alike].Name == t.Name && threads[alike].State == t.State {
			alike++
		}
		var ids []string
		for _, other := range threads[:alike] {
			ids = append(ids, fmt.Sprint(other.TID))
		}
		out.heading(fmt.Sprintf("Thread %s (%s), %s", strings.Join(ids, ", "), safetext.Line(t.Name), t.State))
		out.grid(out.dumpGrid(p, sources, t.Frames))
		threads = threads[alike:]
	}
	if len(idle) > 0 {
		out.gap()
		out.paragraph(idlePhrase(idle))
	}
	if opts.Async {
		out.waits(p, sources, &waiting)
	}
	for _, note := range p.Notes {
		out.gap()
		out.paragraph("Note: " + note)
	}
	return out.writeTo(w)
}

// withoutIdleHelpers keeps the main thread, those that run, and those that wait in JavaScript or in a job.
func withoutIdleHelpers(threads []dumpedThread) (kept, idle []dumpedThread) {
	saysSomething := func(f dumpedFrame) bool {
		return !slices.Contains([]string{analysis.NameNative, profile.NameIdle, profile.NameKernel}, f.Name)
	}
	for _, t := range threads {
		if t.rank == 0 || t.State != "waiting" || slices.ContainsFunc(t.Frames, saysSomething) {
			kept = append(kept, t)
		} else {
			idle = append(idle, t)
		}
	}
	return kept, idle
}

func idlePhrase(idle []dumpedThread) string {
	var counts analysis.Parts
	for _, t := range idle {
		counts.Add(t.Name, 1)
	}
	var names []string
	for _, part := range counts.Sorted() {
		names = append(names, part.Name+when(part.Weight > 1, " ×"+count(part.Weight)))
	}
	return "Idle: " + plural(len(idle), "other thread") + " (" + join(", ", names...) + "); --frames all shows them."
}

func dumpedThreads(p *profile.Profile) []dumpedThread {
	threads := []dumpedThread{}
	for i, stack := range p.Samples.Stack {
		row := p.Threads[p.Samples.Thread[i]]
		t := dumpedThread{TID: row.TID, Name: row.Name, State: "running", Frames: dumpedFrames(p, stack), stack: stack, rank: uint32(row.TID - row.PID)}
		if slices.Contains(p.AttrSets[p.Samples.Attrs[i]], profile.Waiting) {
			t.State = "waiting"
		}
		threads = append(threads, t)
	}
	slices.SortFunc(threads, func(a, b dumpedThread) int { return cmp.Compare(a.rank, b.rank) })
	return threads
}

func dumpedFrames(p *profile.Profile, stack profile.StackID) []dumpedFrame {
	frames, places := []dumpedFrame{}, analysis.Positions(p, stack)
	for n, id := range p.AppendFrames(nil, stack) {
		frame := &p.Frames[id]
		frames = append(frames, dumpedFrame{
			jsonPlace: placeJSON(&places[n]), Kind: places[n].Kind.String(), Tier: frame.Tier.String(),
			Inlined: frame.Flags&profile.Inlined != 0, Estimated: frame.Flags&profile.Estimated != 0, id: id,
		})
	}
	return frames
}

func (p *page) dumpGrid(prof *profile.Profile, sources *analysis.Sources, frames []dumpedFrame) *grid {
	g := newGrid(column{"function", code}, column{"location", location}, column{"", source})
	for len(frames) > 0 {
		f, repeats := frames[0], 1
		for repeats < len(frames) && frames[repeats].jsonPlace == f.jsonPlace {
			repeats++
		}
		name, frame := f.Name, &prof.Frames[f.id]
		if repeats > 1 {
			name = fmt.Sprintf("%s ×%d", name, repeats)
		}
		function := &prof.Functions[frame.Function]
		place := analysis.Place{File: f.File, Line: f.Line, Column: f.Column, Kind: function.Kind}
		g.add(name+when(f.Estimated, " (estimated)"), p.where(&place), strings.TrimSpace(excerpt(sources, function.Source, f.Line, f.Column)))
		frames = frames[repeats:]
	}
	return g
}
