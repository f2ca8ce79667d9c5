package session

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

// totals keeps a recording's table by function up to date. Samples are added up
// in an excerpt of the profile, which is settled into rows when it grows large.
type totals struct {
	pending   *excerpt
	hasScript bool
	sum       analysis.Totals
	rows      map[analysis.Place]analysis.Row
	notes     []string
}

// add takes the samples of one flush, and returns their number.
func (t *totals) add(p *profile.Profile) int64 {
	if t.pending == nil {
		t.pending = newExcerpt(p.Meta)
	}
	n := t.pending.add(p)
	for _, note := range p.Notes {
		if !slices.Contains(t.notes, note) {
			t.notes = append(t.notes, note)
		}
	}
	if len(t.pending.Stacks) > maxPendingStacks {
		t.settle()
	}
	return n
}

func (t *totals) settle() {
	if t.pending == nil {
		return
	}
	p := t.pending.Profile
	t.pending = nil
	t.hasScript = t.hasScript || slices.ContainsFunc(p.Functions, func(f profile.Function) bool { return f.Kind == profile.KindJS })
	fold := analysis.Fold
	if t.hasScript {
		fold = analysis.FoldPart
	}
	part := analysis.Weigh(fold(p)).Table(analysis.ByFunction)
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

func (t *totals) dropLightRows() {
	weights := make([]int64, 0, len(t.rows))
	for _, row := range t.rows {
		weights = append(weights, row.Total)
	}
	slices.Sort(weights)
	light := weights[len(weights)-maxRows]
	maps.DeleteFunc(t.rows, func(_ analysis.Place, row analysis.Row) bool { return row.Total <= light })
}

func (t *totals) table() *analysis.Table {
	t.settle()
	table := &analysis.Table{Totals: t.sum, By: analysis.ByFunction, Rows: slices.Collect(maps.Values(t.rows))}
	analysis.SortRows(table.Rows, analysis.SelfOf)
	return table
}
