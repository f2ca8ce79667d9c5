package report

import (
	"slices"

	"github.com/jsprof/jsprof/internal/analysis"
)

const (
	chainsShown = 3
	// MuchLoading is the share of the time from which a report names the slowest modules.
	MuchLoading = 0.1
)

const estimateNote = "~ marks an estimate. Stacks do not show which ES module, or which of a computed require's modules, " +
	"is being resolved, read or compiled, so that time is shared out by the sizes of the files."

func (p *page) moduleGrid(rows []analysis.Row, s scale) *grid {
	g := newGrid(column{"self", number}, column{"%", number}, column{"total", number}, column{"%", optionalNumber},
		column{"resolve", optionalNumber}, column{"read", optionalNumber}, column{"compile", optionalNumber}, column{"evaluate", optionalNumber}, column{"module", location})
	for i := range rows {
		r, phases := &rows[i], &rows[i].Module.Phases
		g.add(when(IsEstimate(*r), "~")+s.amount(r.Self), s.share(r.Self), s.amount(r.Total), s.share(r.Total),
			s.amountIfAny(phases[analysis.Resolving]), s.amountIfAny(phases[analysis.Reading]),
			s.amountIfAny(phases[analysis.Compiling]), s.amountIfAny(phases[analysis.Evaluating]), p.path(r.Name))
	}
	return g
}

// IsEstimate reports whether a notable part of a module's weight was shared out by size.
func IsEstimate(r analysis.Row) bool { return r.File != "" && r.Module.Estimated > r.Self/10 }

// importChain gives "main.js:1 → geo.js:2 → atlas/index.js", or "" for a module with no known importer.
func (s *Style) importChain(r *analysis.Row) string {
	if len(r.Module.Importers) == 0 {
		return ""
	}
	var steps []string
	for i := range r.Module.Importers {
		steps = append(steps, s.where(&r.Module.Importers[i]))
	}
	return arrows(append(steps, s.path(r.File)))
}

// arrows joins the steps of a path, and leaves out the middle of a long one.
func arrows(steps []string) string {
	const kept = 3
	if len(steps) > 2*kept+1 {
		steps = slices.Concat(steps[:kept], []string{"…"}, steps[len(steps)-kept:])
	}
	return join(" → ", steps...)
}

// importChains says how the costliest modules came to be loaded.
func (c *contents) importChains(out *page, rows []analysis.Row) {
	rows = slices.DeleteFunc(slices.Clone(rows), func(r analysis.Row) bool { return len(r.Module.Importers) == 0 })
	for i, r := range notable(rows, &c.table.Totals, chainsShown) {
		if i == 0 {
			out.gap()
		}
		out.indented(gutter, "Loaded by: "+out.importChain(&r))
	}
}

// costlyModules returns the modules that are worth a look in a program that spends much time loading them.
func (c *contents) costlyModules() []analysis.Row {
	if c.loading == nil {
		return nil
	}
	// What the program's entry evaluates is the program.
	rows := slices.DeleteFunc(c.loading.Table(analysis.ByModule).Rows, func(r analysis.Row) bool {
		return r.File == "" || len(r.Module.Importers) == 0 && r.Module.Phases[analysis.Evaluating] > r.Self/2
	})
	return notable(rows, &c.table.Totals, c.atMost(chainsShown))
}

func (c *contents) startUp(out *page) {
	if rows := c.costlyModules(); len(rows) > 0 {
		out.heading("Slowest modules to load (--by module)")
		out.grid(out.moduleGrid(rows, c.scale))
		c.importChains(out, rows[:1])
		c.estimates = slices.ContainsFunc(rows, IsEstimate)
	}
}
