package tally

import (
	"cmp"
	"maps"
	"slices"

	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/profile"
)

// These bound the work that is left when the program ends, and so the wait for the table.
const (
	maxPendingStacks = 16 << 10
	maxRows          = 4 << 10
)

// Totals keeps a recording's table by function up to date. Samples are added up
// in an excerpt of the profile, which is settled into rows when it grows large.
type Totals struct {
	// Notes are those of all flushes.
	Notes []string

	cutter Cutter
	sum    analysis.Totals
	rows   map[analysis.Place]analysis.Row
}

// Add takes the samples of one flush, and returns their number.
func (t *Totals) Add(p *profile.Profile) int64 {
	n := t.cutter.Add(p)
	for _, note := range p.Notes {
		if !slices.Contains(t.Notes, note) {
			t.Notes = append(t.Notes, note)
		}
	}
	if len(t.cutter.pending.Stacks) > maxPendingStacks {
		t.Settle()
	}
	return n
}

// Settle lets go of the recording's tables, so that the next flush may bring new ones.
func (t *Totals) Settle() {
	p := t.cutter.Cut()
	if p == nil {
		return
	}
	part := analysis.Weigh(p).Table(analysis.ByFunction)
	t.sum.Add(part.Totals)
	if t.rows == nil {
		t.rows = make(map[analysis.Place]analysis.Row, len(part.Rows))
	}
	for _, row := range part.Rows {
		// These numbers mean nothing outside the excerpt.
		row.Version, row.Function, row.Source = 0, 0, 0
		known := t.rows[row.Place]
		row.Add(&known.Sums)
		row.Engine = cmp.Or(row.Engine, known.Engine)
		t.rows[row.Place] = row
	}
	if len(t.rows) > 2*maxRows {
		t.dropLightRows()
	}
}

func (t *Totals) dropLightRows() {
	weights := make([]int64, 0, len(t.rows))
	for _, row := range t.rows {
		weights = append(weights, row.Total)
	}
	slices.Sort(weights)
	light := weights[len(weights)-maxRows]
	maps.DeleteFunc(t.rows, func(_ analysis.Place, row analysis.Row) bool { return row.Total <= light })
}

// Table is by function, with frames folded. It lacks rows that are too light to matter.
func (t *Totals) Table() *analysis.Table {
	t.Settle()
	table := &analysis.Table{Totals: t.sum, By: analysis.ByFunction, Rows: slices.Collect(maps.Values(t.rows))}
	analysis.SortRows(table.Rows, analysis.SelfOf)
	return table
}
