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
	for _, warning := range d.Warnings {
		out.paragraph("Warning: " + warning)
	}
	if d.Paired != nil {
		out.paragraph(pairedPhrase(d.Paired))
	}
	significant := rowsWith(d, func(c *analysis.Change) bool { return c.Significant })
	out.paragraph(Verdict(d))
	if own := ownChanges(d); own != nil {
		out.heading("Your code, with all that it calls")
		out.grid(out.changes(d, first(own, top), s))
		if significant != nil {
			out.heading("All code")
		}
	} else {
		out.gap()
	}
	out.grid(out.changes(d, first(significant, top), s))
	out.more(len(significant) - len(first(significant, top)))
	if rest := rowsWith(d, func(c *analysis.Change) bool { return !c.Significant && c.Delta() != 0 }); rest != nil {
		const restShown = 8
		out.heading("Largest " + when(mayHaveChanged(d), when(significant != nil, "other ")+"differences") + when(!mayHaveChanged(d), "differences within noise"))
		out.grid(out.changes(d, first(rest, min(top, restShown)), s))
	}
	out.notes(d.Notes)
	return out.writeTo(w)
}

// Verdict says how many functions changed, and what the comparison leaves open.
func Verdict(d *analysis.Diff) string {
	changed := len(rowsWith(d, func(c *analysis.Change) bool { return c.Significant }))
	return join(" ", when(changed > 0 || !mayHaveChanged(d), verdict(changed, len(d.Rows), d.Before.Type == profile.Calls)), movedPhrase(d), undecidedPhrase(d))
}

// mayHaveChanged reports whether the rows that are not significant hold more than noise.
func mayHaveChanged(d *analysis.Diff) bool {
	return d.Undecided != 0 || d.Paired != nil && d.Paired.Significant() || ownChanges(d) != nil
}

func rowsWith(d *analysis.Diff, keep func(*analysis.Change) bool) (rows []analysis.Change) {
	for i := range d.Rows {
		if keep(&d.Rows[i]) {
			rows = append(rows, d.Rows[i])
		}
	}
	return rows
}

// ownChanges returns the user's functions that changed, unless the main table says just the same.
func ownChanges(d *analysis.Diff) []analysis.Change {
	if d.Own == nil {
		return nil
	}
	rows := rowsWith(d.Own, func(c *analysis.Change) bool { return c.Significant && c.Kind == profile.KindJS })
	isNews := func(own analysis.Change) bool {
		return !slices.ContainsFunc(d.Rows, func(c analysis.Change) bool {
			return c.Significant && c.Place == own.Place && math.Abs(float64(own.Delta()-c.Delta())) <= math.Abs(float64(own.Delta()))/10
		})
	}
	if !slices.ContainsFunc(rows, isNews) {
		return nil
	}
	return rows
}

func pairedPhrase(p *analysis.Paired) string {
	change, low, high := p.Change()
	verdict := "did not change by more than noise"
	if p.Significant() {
		verdict = when(change > 0, "grew") + when(change < 0, "shrank")
	}
	return fmt.Sprintf("Over %s recorded in turn, the total %s: %+.1f%%, likely between %+.1f%% and %+.1f%%.", plural(p.Len(), "pair"), verdict, change, low, high)
}

func movedPhrase(d *analysis.Diff) string {
	return when(slices.ContainsFunc(d.Rows, func(c analysis.Change) bool { return c.Moved }),
		"With the functions around them, they show no growth: time that moved is no regression.")
}

func undecidedPhrase(d *analysis.Diff) string {
	if d.Undecided == 0 {
		return ""
	}
	why := "is spread over functions that changed alike"
	if d.Dominant != nil {
		why = "is in " + clip(d.Dominant.Name, longestName) + ", which leaves too little else to show the machine's speed"
	}
	return fmt.Sprintf("Undecided: %+.1f%% of the total %s. Two files cannot tell that from a %s machine; jsprof diff --runs 20 'BEFORE COMMAND' 'AFTER COMMAND' can.",
		100*float64(d.Undecided)/float64(d.Before.Weight), why, when(d.Undecided > 0, "slower")+when(d.Undecided < 0, "faster"))
}

func verdict(changed, compared int, exact bool) string {
	how := when(exact, " in number of calls") + when(!exact, " by more than noise")
	if changed == 0 {
		return "None of " + plural(compared, "function") + " changed" + how + "."
	}
	return count(changed) + " of " + plural(compared, "function") + " changed" + how + "."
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
		column{"calls", number}, column{"function", code}, column{"location", location}, column{"went to", code})
	for i := range rows {
		r := &rows[i]
		plus := when(r.Delta() > 0, "+")
		calls := when(d.Before.Traced && d.After.Traced && d.Before.Type != profile.Calls, count(r.CallsBefore)+" → "+count(r.CallsAfter))
		g.add(s.amount(r.Before), s.amount(r.After), plus+s.amount(r.Delta()), growth(r.Before, r.After),
			when(d.Before.Weight != 0, plus+s.share(r.Delta())), calls, clip(r.Name, longestName), p.where(&r.Place), changedParts(r, s))
	}
	return g
}

// changedParts gives the parts that explain a row's change: "JSON.parse +120 ms".
func changedParts(r *analysis.Change, s scale) string {
	const shown = 3
	parts := r.WentTo.Sorted()
	if r.Delta() < 0 {
		slices.Reverse(parts)
	}
	var texts []string
	for _, part := range first(parts, shown) {
		if r.Delta() != 0 && float64(part.Weight)/float64(r.Delta()) >= 0.1 {
			texts = append(texts, clip(part.Name, longestLine)+" "+when(part.Weight > 0, "+")+s.amount(part.Weight))
		}
	}
	return join(", ", texts...)
}

type jsonDiff struct {
	Unit      string       `json:"unit"`
	Before    float64      `json:"before"`
	After     float64      `json:"after"`
	Drift     float64      `json:"drift"`
	Growth    float64      `json:"growth"`
	Undecided float64      `json:"undecided,omitzero"`
	Runs      *jsonRuns    `json:"runs,omitzero"`
	Rows      []jsonChange `json:"rows"`
	Own       []jsonChange `json:"own,omitempty"`
	Notes     []string     `json:"notes,omitempty"`
}

type jsonRuns struct {
	Pairs       int     `json:"pairs"`
	Change      float64 `json:"change"`
	Low         float64 `json:"low"`
	High        float64 `json:"high"`
	Significant bool    `json:"significant"`
}

type jsonChange struct {
	jsonPlace
	Before      float64 `json:"before"`
	After       float64 `json:"after"`
	CallsBefore *int64  `json:"callsBefore,omitzero"`
	CallsAfter  *int64  `json:"callsAfter,omitzero"`
	Significant bool    `json:"significant"`
	Moved       bool    `json:"moved,omitzero"`
	Undecided   bool    `json:"undecided,omitzero"`
}

func diffJSON(d *analysis.Diff, top int) *jsonDiff {
	t := d.Before.Type
	out := &jsonDiff{
		Unit: unitName(t), Before: inUnit(t, d.Before.Weight), After: inUnit(t, d.After.Weight), Drift: math.Round(100*d.Drift) / 100,
		Growth: inUnit(t, d.Growth), Undecided: inUnit(t, d.Undecided), Rows: changesJSON(d, first(d.Rows, top)), Notes: slices.Concat(d.Warnings, d.Notes),
	}
	if d.Undecided != 0 {
		out.Notes = append(out.Notes, undecidedPhrase(d))
	}
	if d.Own != nil {
		out.Own = changesJSON(d, first(rowsWith(d.Own, func(c *analysis.Change) bool { return c.Kind == profile.KindJS }), top))
	}
	if p := d.Paired; p != nil {
		out.Runs = &jsonRuns{Pairs: p.Len(), Significant: p.Significant()}
		out.Runs.Change, out.Runs.Low, out.Runs.High = p.Change()
	}
	return out
}

func changesJSON(d *analysis.Diff, rows []analysis.Change) (list []jsonChange) {
	t := d.Before.Type
	for _, r := range rows {
		list = append(list, jsonChange{
			jsonPlace: placeJSON(&r.Place), Before: inUnit(t, r.Before), After: inUnit(t, r.After),
			CallsBefore: orNil(d.Before.Traced, r.CallsBefore), CallsAfter: orNil(d.After.Traced, r.CallsAfter),
			Significant: r.Significant, Moved: r.Moved, Undecided: r.Undecided,
		})
	}
	return list
}
