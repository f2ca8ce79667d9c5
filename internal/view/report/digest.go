package report

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/jsprof/jsprof/internal/analysis"
)

// WriteDigest writes the tables that close a recording, with up to top rows in the main one.
func WriteDigest(w io.Writer, d *analysis.Digest, top int, style Style) error {
	out := &page{Style: style}
	out.digest(d, top, func() {
		rows := slices.DeleteFunc(slices.Clone(first(d.Rows, top)), func(r analysis.Row) bool { return r.Self == 0 && r.Calls == 0 })
		out.grid(out.tableGrid(&d.Table, rows, nil))
	})
	return out.writeTo(w)
}

const (
	ownShown, helpersShown = 5, 4
	// A row of the parts around the main table is worth a line from 1 part in 100.
	notableParts = 100
)

// notable returns the first few rows that have enough self weight.
func notable(rows []analysis.Row, t *analysis.Totals, n int) []analysis.Row {
	rows = first(rows, n)
	least := max(1, (t.Weight-t.Waiting)/notableParts)
	return slices.DeleteFunc(slices.Clone(rows), func(r analysis.Row) bool { return r.Self < least })
}

// digest puts the parts that name something to change before the main table, which writeMain writes.
func (p *page) digest(d *analysis.Digest, top int, writeMain func()) {
	own := notable(d.Own, &d.Totals, min(cmp.Or(top, ownShown), ownShown))
	helpers := notable(d.Helpers, &d.Totals, min(cmp.Or(top, helpersShown), helpersShown))
	if repeatsMain(own, d) {
		own = nil
	}
	// Work that the program gave to other threads leads only if nothing in JavaScript outweighs it.
	named := slices.IndexFunc(helpers, func(r analysis.Row) bool { return analysis.IsNamedWork(&r.Place) })
	outweighs := func(rows []analysis.Row) bool { return len(rows) == 0 || helpers[named].Self > rows[0].Self }
	helpersLead := named >= 0 && outweighs(own) && outweighs(d.Rows)
	if helpersLead {
		p.helpers(d, helpers)
	}
	if len(own) > 0 {
		p.heading("Your code, with all that it calls (--frames own)")
		p.grid(p.tableGrid(&d.Table, own, nil))
	}
	if p.gap(); len(d.Rows) > 0 && (helpersLead || len(own) > 0) {
		p.heading("All code" + when(len(d.Helpers) > 0, " on the threads that run JavaScript"))
	}
	writeMain()
	if !helpersLead {
		p.helpers(d, helpers)
	}
}

// repeatsMain reports whether the user's functions head the main table as they are.
func repeatsMain(own []analysis.Row, d *analysis.Digest) bool {
	for i := range own {
		if i >= len(d.Rows) || own[i].Place != d.Rows[i].Place || own[i].Self-d.Rows[i].Self >= max(1, d.Weight/notableParts) {
			return false
		}
	}
	return true
}

func (p *page) helpers(d *analysis.Digest, rows []analysis.Row) {
	if len(d.Helpers) == 0 {
		return
	}
	s, all := tableScale(&d.Table), selfSum(d.Helpers)
	p.heading(fmt.Sprintf("Threads that run no JavaScript: %s (%s)", s.amount(all), s.share(all)))
	g := newGrid(column{"self", number}, column{"%", number}, column{"waiting", number}, column{"work", code}, column{"location", location})
	for i := range rows {
		r := &rows[i]
		g.add(s.amount(r.Self), s.share(r.Self), s.amountIfAny(r.Waiting), clip(r.Name, longestName), p.where(&r.Place))
	}
	p.grid(g)
}

func selfSum(rows []analysis.Row) (sum int64) {
	for i := range rows {
		sum += rows[i].Self
	}
	return sum
}

// wentToCell gives the largest parts of a row as shares of the whole: "lodash 52%, JSON.stringify 11%".
func wentToCell(r *analysis.Row, s scale) string {
	const shown, longest = 3, 40
	var parts []string
	for _, part := range first(r.WentTo.Sorted(), shown) {
		if share := math.Round(100 * float64(part.Weight) / float64(s.whole)); share >= 1 && part.Weight >= r.Self/20 {
			parts = append(parts, fmt.Sprintf("%s %.0f%%", clip(part.Name, longest), share))
		}
	}
	return join(", ", parts...)
}

// callerPhrase names a built-in's main caller, and its share unless that is nearly all.
func callerPhrase(r *analysis.Row) string {
	const longest = 40
	if len(r.CalledBy) == 0 || r.Self <= 0 {
		return ""
	}
	main := r.CalledBy.Sorted()[0]
	share := 100 * float64(main.Weight) / float64(r.Self)
	return when(share < 90, fmt.Sprintf("%.0f%% ", share)) + "from " + clip(main.Name, longest)
}
