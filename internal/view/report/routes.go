package report

import "github.com/jsprof/jsprof/internal/analysis"

const routesShown = 8

// routes follows the table of functions in a profile that has them.
func (c *contents) routes(out *page) {
	if !analysis.HasRoutes(c.profile) {
		return
	}
	table := c.weights.Table(analysis.ByRoute)
	if len(table.Rows) < 2 {
		return
	}
	out.heading("Routes (--label 'route=…' selects one)")
	shown := first(table.Rows, min(c.Top, routesShown))
	out.grid(out.tableGrid(table, shown, nil))
	out.more(len(table.Rows) - len(shown))
}
