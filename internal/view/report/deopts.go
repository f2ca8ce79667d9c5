package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/profile"
)

// WriteDeopts reports where optimized code was thrown away, and what that cost.
// top limits the rows; 0 shows all.
func WriteDeopts(w io.Writer, p *profile.Profile, top int, style Style) error {
	d := analysis.FindDeopts(p)
	recorded, notes := deoptNotes(p, d)
	if style.Format == JSON {
		return WriteJSON(w, deoptsJSON(p, d, top, recorded, notes))
	}
	out := &page{Style: style}
	s := newScale(p.Meta.ValueTypes[0], analysis.Weigh(p).Weight)
	switch {
	case d.Count > 0:
		// With no samples, their cost is unknown.
		cost := when(s.whole != 0, fmt.Sprintf(", followed by %s (%s) in lower tiers", s.amount(d.Slowed), s.share(d.Slowed)))
		out.heading(plural(d.Count, "deoptimization") + " at " + plural(len(d.Rows), "place") + cost)
		out.deoptList(p, first(d.Rows, top), s)
		out.more(len(d.Rows) - len(first(d.Rows, top)))
		out.explain(first(d.Rows, top))
	case recorded:
		out.paragraph("No optimized code was thrown away.")
	default:
		out.paragraph("Deoptimizations were not recorded in this profile.")
	}
	if len(d.Disabled) > 0 {
		out.heading("Optimization is disabled for " + plural(len(d.Disabled), "function"))
		g := newGrid(column{"self", number}, column{"%", number}, column{"function", code}, column{"location", location}, column{"reason", word})
		for _, r := range first(d.Disabled, top) {
			g.add(s.amount(r.Self), s.share(r.Self), r.Name, out.where(&r.Place), r.Reason)
		}
		out.grid(g)
		out.more(len(d.Disabled) - len(g.rows))
	}
	out.notes(notes)
	return out.writeTo(w)
}

// watchesDeopts reports whether a profile would have any deoptimization that happened, unless a note says otherwise.
func watchesDeopts(p *profile.Profile) bool {
	otherEngine := func(t profile.Thread) bool { return t.Engine != "" && t.Engine != profile.V8 }
	return p.Meta.Sampler == "perf" && !slices.ContainsFunc(p.Threads, otherEngine)
}

func deoptNotes(p *profile.Profile, d *analysis.Deopts) (recorded bool, notes []string) {
	excused := slices.ContainsFunc(p.Notes, func(note string) bool { return strings.Contains(strings.ToLower(note), "deoptimization") })
	recorded = d.Count > 0 || !excused && watchesDeopts(p)
	if !recorded && p.Meta.Sampler == "v8-log" {
		return false, append(slices.Clip(p.Notes), "V8 logs them only under --log-deopt, and a log does not say whether that flag was given. If it was, there were none.")
	}
	if !recorded && !excused {
		return false, append(slices.Clip(p.Notes), "To see them, record Node.js or Deno with the perf sampler, or read a log from node --prof --log-deopt.")
	}
	return recorded, p.Notes
}

func (p *page) deoptList(in *profile.Profile, rows []analysis.Deopt, s scale) {
	sources := analysis.NewSources(in)
	text := func(r *analysis.Deopt) string { return strings.TrimSpace(excerpt(sources, r.Source, r.Line, r.Column)) }
	p.gap()
	if p.Format == Markdown {
		g := newGrid(column{"slowed", number}, column{"count", number}, column{"reason", word}, column{"function", code}, column{"location", location}, column{"source", code})
		for i := range rows {
			r := &rows[i]
			g.add(s.amount(r.Slowed), count(r.Count), reasonCell(r), inlining(r), p.where(&r.Place), text(r))
		}
		p.grid(g)
		return
	}
	g := newGrid(column{"slowed", number}, column{"count", number}, column{"", code})
	for i := range rows {
		r := &rows[i]
		g.add(s.amount(r.Slowed), count(r.Count), reasonCell(r)+" in "+inlining(r))
		if below := join(gutter, p.where(&r.Place), text(r)); below != "" {
			g.add("", "", gutter+below)
		}
	}
	p.grid(g)
}

func reasonCell(r *analysis.Deopt) string {
	if r.Type == "lazy" && (r.Reason == "" || r.Reason == profile.NameUnknown) {
		return "lazy deoptimization"
	}
	return when(r.Loop, "LOOP: ") + r.Reason + when(r.Type != "" && r.Type != "eager", " ("+r.Type+")")
}

func inlining(r *analysis.Deopt) string {
	return r.Name + when(len(r.InlinedInto) > 0, ", inlined into "+clip(strings.Join(r.InlinedInto, ", "), longestLine))
}

func (p *page) explain(rows []analysis.Deopt) {
	var lines []string
	for i := range rows {
		r := &rows[i]
		if label, sentence := ExplainDeopt(r.Reason, r.Type); sentence != "" {
			lines = append(lines, label+": "+sentence)
		}
		if r.Loop {
			lines = append(lines, "LOOP: "+loopExplanation)
		}
	}
	if len(lines) > 0 {
		p.heading("What the reasons mean")
	}
	said := map[string]bool{}
	for _, line := range lines {
		if !said[line] {
			said[line] = true
			p.indented(gutter, line)
		}
	}
}

type jsonDeopts struct {
	Unit     string         `json:"unit"`
	Recorded bool           `json:"recorded"`
	Rows     []jsonDeopt    `json:"rows"`
	Disabled []jsonDisabled `json:"disabled,omitzero"`
	Notes    []string       `json:"notes,omitempty"`
}

type jsonDeopt struct {
	jsonPlace
	Reason      string   `json:"reason"`
	Kind        string   `json:"kind,omitzero"`
	Count       int64    `json:"count"`
	InlinedInto []string `json:"inlinedInto"`
	Slowed      float64  `json:"slowed"`
	Loop        bool     `json:"loop,omitzero"`
	First       float64  `json:"first"`
	Last        float64  `json:"last"`
	Explanation string   `json:"explanation,omitzero"`
}

type jsonDisabled struct {
	jsonPlace
	Reason string  `json:"reason"`
	Self   float64 `json:"self"`
}

func deoptsJSON(p *profile.Profile, d *analysis.Deopts, top int, recorded bool, notes []string) *jsonDeopts {
	t := p.Meta.ValueTypes[0]
	out := &jsonDeopts{Unit: unitName(t), Recorded: recorded, Notes: notes}
	for _, r := range first(d.Rows, top) {
		_, sentence := ExplainDeopt(r.Reason, r.Type)
		out.Rows = append(out.Rows, jsonDeopt{
			jsonPlace: placeJSON(&r.Place), Reason: r.Reason, Kind: r.Type, Count: r.Count, InlinedInto: r.InlinedInto,
			Slowed: inUnit(t, r.Slowed), Loop: r.Loop, First: milliseconds(r.First), Last: milliseconds(r.Last), Explanation: sentence,
		})
	}
	for _, r := range first(d.Disabled, top) {
		out.Disabled = append(out.Disabled, jsonDisabled{placeJSON(&r.Place), r.Reason, inUnit(t, r.Self)})
	}
	return out
}
