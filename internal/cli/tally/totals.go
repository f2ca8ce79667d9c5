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
	Notes    []string
	Readings Readings
	// EndedCollecting is set once a thread has ended in a collection.
	EndedCollecting bool
	// Own names more code as the user's own.
	Own analysis.Own
	// Files, if set, tells which module imports which.
	Files analysis.ModuleFiles

	cutter Cutter
	// allocated gathers the samples of bytes, if there are any.
	allocated *Totals
	sum       analysis.Totals
	// These are the parts of a digest.
	main, helpers, own rowSums
	// scriptThreads holds the PID and TID of each thread that has run JavaScript.
	scriptThreads map[[2]int]bool
}

type rowSums map[analysis.Place]analysis.Row

// Add takes the samples of one flush, and returns their number.
func (t *Totals) Add(p *profile.Profile) int64 {
	if column := slices.Index(p.Meta.ValueTypes, profile.AllocBytes); column > 0 {
		if t.allocated == nil {
			t.allocated = &Totals{Own: t.Own, Files: t.Files}
		}
		bytes := *p.WeighedBy(column)
		bytes.Markers = nil
		t.allocated.Add(&bytes)
	}
	n := t.cutter.Add(p)
	t.Readings.Add(p)
	t.EndedCollecting = t.EndedCollecting || slices.ContainsFunc(p.Markers, func(m profile.Marker) bool { return m.Name == profile.EventEndedCollecting })
	for _, note := range p.Notes {
		if !slices.Contains(t.Notes, note) {
			t.Notes = append(t.Notes, note)
		}
	}
	if max(len(t.cutter.pending.Stacks), len(t.cutter.pending.AttrSets)) > maxPendingStacks {
		t.Settle()
	}
	return n
}

// Settle lets go of the recording's tables, so that the next flush may bring new ones.
func (t *Totals) Settle() {
	if t.allocated != nil {
		t.allocated.Settle()
	}
	p := t.cutter.Cut()
	if p == nil {
		return
	}
	p = analysis.MergeRealms(p)
	weights := analysis.Weigh(p)
	part := weights.Digest(analysis.ByFunction, t.findScriptThreads(p))
	t.sum.Add(part.Totals)
	t.main.add(part.Rows)
	t.helpers.add(part.Helpers)
	if weights.Type == profile.Calls {
		return
	}
	// Naming modules reads files, which is worth the wait only for a slow start.
	const muchLoading = 0.25
	if weights.LoadsFor(muchLoading) {
		weights = analysis.Weigh(analysis.NameLoading(p, t.Files))
	}
	if t.Own.Has(weights.Profile) {
		t.own.add(weights.OwnRows(t.Own))
	}
}

func (t *Totals) findScriptThreads(p *profile.Profile) []bool {
	if t.scriptThreads == nil {
		t.scriptThreads = map[[2]int]bool{}
	}
	runs := analysis.ScriptThreads(p)
	for id, thread := range p.Threads {
		key := [2]int{thread.PID, thread.TID}
		if runs[id] = runs[id] || t.scriptThreads[key]; runs[id] {
			t.scriptThreads[key] = true
		}
	}
	return runs
}

func (s *rowSums) add(rows []analysis.Row) {
	if *s == nil {
		*s = make(rowSums, len(rows))
	}
	for _, row := range rows {
		// These numbers mean nothing outside the excerpt.
		row.Version, row.Function, row.Source = 0, 0, 0
		known := (*s)[row.Place]
		row.Add(&known.Sums)
		row.Engine = cmp.Or(row.Engine, known.Engine)
		for name, weight := range known.WentTo {
			row.WentTo.Add(name, weight)
		}
		for name, weight := range known.CalledBy {
			row.CalledBy.Add(name, weight)
		}
		(*s)[row.Place] = row
	}
	if len(*s) > 2*maxRows {
		s.dropLightRows()
	}
}

func (s *rowSums) dropLightRows() {
	weights := make([]int64, 0, len(*s))
	for _, row := range *s {
		weights = append(weights, row.Total)
	}
	slices.Sort(weights)
	light := weights[len(weights)-maxRows]
	maps.DeleteFunc(*s, func(_ analysis.Place, row analysis.Row) bool { return row.Total <= light })
}

func (s *rowSums) sorted() []analysis.Row {
	rows := slices.Collect(maps.Values(*s))
	analysis.SortRows(rows, analysis.SelfOf)
	return rows
}

// Table is by function. It lacks rows that are too light to matter.
func (t *Totals) Table() *analysis.Digest {
	t.Settle()
	return &analysis.Digest{
		Table:   analysis.Table{Totals: t.sum, By: analysis.ByFunction, Rows: t.main.sorted()},
		Helpers: t.helpers.sorted(), Own: t.own.sorted(),
	}
}

// Allocated is [Totals.Table] for bytes. It is nil if they were not sampled.
func (t *Totals) Allocated() *analysis.Digest {
	if t.allocated == nil {
		return nil
	}
	return t.allocated.Table()
}
