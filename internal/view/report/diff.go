package report

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/profile"
)

// WriteDiff reports what changed between two runs. top limits the rows; 0 shows all.
func WriteDiff(w io.Writer, d *analysis.Diff, top int, style Style) error {
	if style.Format == JSON {
		return WriteJSON(w, diffJSON(d, top))
	}
	out := &page{Style: style}
	s := newScale(d.Before.Type, cmp.Or(d.Before.Weight, d.After.Weight))
	out.heading(fmt.Sprintf("%s before, %s after%s", WeightPhrase(d.Before.Type, d.Before.Weight), WeightPhrase(d.After.Type, d.After.Weight),
		when(d.Before.Weight != 0, " ("+growth(d.Before.Weight, d.After.Weight)+")")))
	significant := slices.DeleteFunc(slices.Clone(d.Rows), func(c analysis.Change) bool { return !c.Significant })
	noise := slices.DeleteFunc(slices.Clone(d.Rows), func(c analysis.Change) bool { return c.Significant || c.Delta() == 0 })
	exact := d.Before.Type == profile.Calls
	out.paragraph(verdict(len(significant), len(d.Rows), exact) + driftPhrase(d.Drift))
	out.gap()
	out.grid(out.changes(d, first(significant, top), s))
	out.more(len(significant) - len(first(significant, top)))
	if len(noise) > 0 {
		const noiseShown = 8
		out.heading("Largest differences within noise")
		out.grid(out.changes(d, first(noise, min(top, noiseShown)), s))
	}
	out.notes(d.Notes)
	return out.writeTo(w)
}

func verdict(changed, compared int, exact bool) string {
	how := when(exact, " in number of calls") + when(!exact, " by more than noise")
	if changed == 0 {
		return "None of " + plural(compared, "function") + " changed" + how + "."
	}
	return count(changed) + " of " + plural(compared, "function") + " changed" + how + "."
}

func driftPhrase(drift float64) string {
	const worthSaying = 0.05
	if math.Abs(drift-1) < worthSaying {
		return ""
	}
	return fmt.Sprintf(" %+.0f%% is common to most of them, and is put down to the machine.", 100*(drift-1))
}

func growth(before, after int64) string {
	switch {
	case before == after:
		return "0%"
	case before == 0:
		return "new"
	case after == 0:
		return "gone"
	default:
		return fmt.Sprintf("%+.1f%%", 100*float64(after-before)/math.Abs(float64(before)))
	}
}

func (p *page) changes(d *analysis.Diff, rows []analysis.Change, s scale) *grid {
	g := newGrid(column{"before", number}, column{"after", number}, column{"change", number}, column{"%", number}, column{"of total", number},
		column{"calls", number}, column{"function", code}, column{"location", location})
	for i := range rows {
		r := &rows[i]
		plus := when(r.Delta() > 0, "+")
		calls := when(d.Before.Traced && d.After.Traced && d.Before.Type != profile.Calls, count(r.CallsBefore)+" → "+count(r.CallsAfter))
		g.add(s.amount(r.Before), s.amount(r.After), plus+s.amount(r.Delta()), growth(r.Before, r.After),
			when(d.Before.Weight != 0, plus+s.share(r.Delta())), calls, clip(r.Name, longestName), p.where(&r.Place))
	}
	return g
}

type jsonDiff struct {
	Unit   string       `json:"unit"`
	Before float64      `json:"before"`
	After  float64      `json:"after"`
	Drift  float64      `json:"drift"`
	Rows   []jsonChange `json:"rows"`
	Notes  []string     `json:"notes,omitempty"`
}

type jsonChange struct {
	jsonPlace
	Before      float64 `json:"before"`
	After       float64 `json:"after"`
	CallsBefore *int64  `json:"callsBefore,omitzero"`
	CallsAfter  *int64  `json:"callsAfter,omitzero"`
	Significant bool    `json:"significant"`
}

func diffJSON(d *analysis.Diff, top int) *jsonDiff {
	t := d.Before.Type
	out := &jsonDiff{Unit: unitName(t), Before: inUnit(t, d.Before.Weight), After: inUnit(t, d.After.Weight), Drift: math.Round(100*d.Drift) / 100, Notes: d.Notes}
	for _, r := range first(d.Rows, top) {
		out.Rows = append(out.Rows, jsonChange{
			placeJSON(&r.Place), inUnit(t, r.Before), inUnit(t, r.After),
			orNil(d.Before.Traced, r.CallsBefore), orNil(d.After.Traced, r.CallsAfter), r.Significant,
		})
	}
	return out
}
