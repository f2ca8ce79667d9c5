package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/profile"
)

// Options say what a report holds.
type Options struct {
	Style
	// By defaults to functions.
	By analysis.By
	// Top limits the rows; 0 shows all.
	Top int
	// Filter is what was applied to the profile. The report shows the callers and callees of its focus.
	Filter analysis.Filter
	// ByTotal orders the rows by total weight, and not by self.
	ByTotal bool
	// Tree gives the call tree in place of the table, and Summary a few findings in Markdown.
	Tree, Summary bool
	// Arguments are those with which a command reads this profile again.
	Arguments []string
}

// contents is all that a report says, whatever its format.
type contents struct {
	Options
	profile *profile.Profile
	weights *analysis.Weights
	table   *analysis.Table
	rows    []analysis.Row // those that are shown
	scale   scale
	span    analysis.Span
	// focus is nil without one.
	focus  analysis.FunctionSet
	digest *analysis.Digest
	// health is nil if there is none to report.
	health *analysis.Health
	// loading has the loads of modules named, if the report has a part for them.
	loading *analysis.Weights
	// estimates is set once a module's weight was shown that is one.
	estimates bool
	// sampling waits for what is counted while the table is made.
	sampling func() sampling
}

type sampling struct {
	threads, processes int
	asked, reached     float64
}

func samplingOf(p *profile.Profile) (s sampling) {
	s.threads, s.processes = analysis.CountThreads(p)
	s.asked, s.reached = analysis.Rates(p)
	return s
}

// Write reports on a profile.
func Write(w io.Writer, p *profile.Profile, opts Options) error {
	opts.By = cmp.Or(opts.By, analysis.ByFunction)
	if opts.By == analysis.ByModule || (opts.By == analysis.ByPackage || opts.Tree) && opts.foldsToJS() {
		p = analysis.NameLoading(p, opts.Filter.Files)
	}
	c := &contents{Options: opts, profile: p, weights: analysis.Weigh(p), span: opts.Filter.Span(&p.Meta)}
	c.sampling = analysis.Beside(p.Samples.Len(), func() sampling { return samplingOf(p) })
	defer c.sampling()
	c.tabulate()
	c.health = c.findHealth()
	c.table.Rows = slices.DeleteFunc(c.table.Rows, func(r analysis.Row) bool { return r.Module != nil && r.Name == analysis.NameNotLoading })
	c.rows, c.scale = first(c.table.Rows, opts.Top), tableScale(c.table)
	analysis.NameClasses(p, c.rows)
	if opts.Filter.Focus != "" {
		c.focus = analysis.Match(p, opts.Filter.Focus)
	}
	if opts.Format == JSON {
		return WriteJSON(w, c.json())
	}
	if opts.Summary {
		return c.writeSummary(w)
	}
	out := &page{Style: opts.Style}
	c.header(out)
	if len(c.rows) > 0 || c.By == analysis.ByModule && c.table.Samples > 0 {
		c.body(out)
	} else {
		out.gap()
		out.paragraph(when(opts.Filter.Selects(), "No sample passes the filters.") + when(!opts.Filter.Selects(), "The profile has no samples."))
		c.stalls(out)
		c.loopHealth(out)
		c.memoryUse(out)
	}
	out.notes(c.notes())
	return out.writeTo(w)
}

func (o *Options) foldsToJS() bool {
	return cmp.Or(o.Filter.Frames, analysis.JSFrames) == analysis.JSFrames
}

// atMost returns how many rows a list that usually has n may have.
func (o *Options) atMost(n int) int { return min(cmp.Or(o.Top, n), n) }

func (c *contents) tabulate() {
	p, filter := c.profile, &c.Filter
	var scriptThreads []bool
	if c.Format != JSON && filter.Frames != analysis.AllFrames && len(filter.Threads) == 0 && (c.By == analysis.ByFunction || c.By == analysis.ByLine) {
		scriptThreads = analysis.ScriptThreads(p)
	}
	c.digest = c.weights.Digest(c.By, scriptThreads)
	c.table = &c.digest.Table
	switch {
	case c.ByTotal:
		analysis.SortRows(c.table.Rows, analysis.TotalOf, analysis.SelfOf)
	case c.Format != JSON:
		// A reader wants the busiest of the rows that have no weight of their own.
		analysis.SortRows(c.table.Rows, analysis.SelfOf, analysis.CallsOf, analysis.TotalOf)
	}
	if c.By != analysis.ByFunction || !c.foldsToJS() || c.Tree || c.ByTotal || c.table.Type == profile.Calls && !c.Summary {
		return
	}
	weights := c.weights
	if weights.LoadsFor(MuchLoading) {
		c.loading = analysis.Weigh(analysis.NameLoading(p, filter.Files))
		weights = c.loading
	}
	if filter.Own.Has(weights.Profile) {
		c.digest.Own = weights.OwnRows(filter.Own)
	}
}

func (c *contents) body(out *page) {
	switch {
	case c.Tree:
		c.tree(out)
		return
	case c.By == analysis.ByModule:
		c.mainTable(out)
		if rest := c.table.Weight - selfSum(c.table.Rows); rest != 0 {
			out.indented(gutter, fmt.Sprintf("%s (%s) is outside the loading and the top level of any module.", c.scale.amount(rest), c.scale.share(rest)))
		}
		c.importChains(out, c.rows)
		c.estimates = slices.ContainsFunc(c.rows, IsEstimate)
		return
	}
	out.digest(c.digest, c.Top, func() { c.mainTable(out) })
	if c.By == analysis.ByLine {
		c.listing(out)
	}
	if c.focus != nil {
		c.neighbours(out, "Callers of "+c.Filter.Focus, c.weights.Callers(c.focus))
		c.neighbours(out, "Called by "+c.Filter.Focus, c.weights.Callees(c.focus))
	}
	if c.By == analysis.ByFunction {
		c.routes(out)
		c.startUp(out)
		c.whySlow(out)
		c.stalls(out)
		c.loopHealth(out)
		c.memoryUse(out)
		c.titles(out)
	}
}

func (c *contents) header(out *page) {
	meta, totals := &c.profile.Meta, &c.table.Totals
	out.heading(join(": ", clip(meta.Program, longestName), Overview(totals)+c.spanPhrase()+c.threadsPhrase()))
	details := []string{when(!totals.Traced, QualityPhrase(totals))}
	if paused := analysis.FindEvents(c.profile, profile.MarkerPause, 0); paused.Total > 0 {
		details = append(details, "paused for "+duration(paused.Total))
	}
	if line := join("; ", append(details, when(meta.Sampler != "", "from "+clip(meta.Sampler, longestLine)))...); line != "" && !totals.Traced {
		out.paragraph(line)
	}
	if diagnosis := when(c.By == analysis.ByFunction, analysis.Diagnose(c.health, c.arguments())); diagnosis != "" {
		out.paragraph(diagnosis)
	}
	if warning := GrowthWarning(c.memory()); warning != "" {
		out.paragraph(warning)
	}
}

// Overview says how much a profile holds: "3.01 s of CPU time".
func Overview(t *analysis.Totals) string {
	return WeightPhrase(t.Type, t.Weight) +
		when(t.Waiting != 0, " ("+percent(t.Waiting, t.Weight)+" waiting)") +
		when(t.Traced && t.Type != profile.Calls, " and "+plural(t.Calls, "call"))
}

// QualityPhrase counts the samples, and those that were lost, truncated or unresolved.
func QualityPhrase(t *analysis.Totals) string {
	part := func(n int64, what string) string {
		return count(n) + " " + what + when(n > 0, " ("+percent(n, t.Samples+t.Quality.Lost)+")")
	}
	return plural(t.Samples, "sample") + ": " +
		join(", ", part(t.Quality.Lost, "lost"), part(t.Quality.Truncated, "truncated"), part(t.Quality.Unresolved, "unresolved"))
}

func (c *contents) spanPhrase() string {
	switch {
	case c.Filter.From.IsSet() || c.Filter.To.IsSet():
		return " from " + duration(c.span.From) + " to " + duration(c.span.To)
	case c.span.To > 0 && c.Filter.Title == "":
		return " over " + duration(c.span.To)
	default:
		return ""
	}
}

func (c *contents) threadsPhrase() string {
	s := c.sampling()
	return when(s.threads > 1, " on "+plural(s.threads, "thread")) + when(s.processes > 1, " of "+plural(s.processes, "process"))
}

func (c *contents) mainTable(out *page) {
	rows := slices.DeleteFunc(slices.Clone(c.rows), c.isClutter)
	var histories []analysis.History
	if c.By == analysis.ByFunction {
		histories = analysis.Histories(c.profile, rows, c.span, historySteps)
	}
	var g *grid
	if c.By == analysis.ByModule {
		out.gap()
		g = out.moduleGrid(rows, c.scale)
	} else {
		g = out.tableGrid(c.table, c.withScripts(rows), histories)
	}
	out.grid(g)
	var rest, more int64
	for i := len(c.rows); i < len(c.table.Rows); i++ {
		if r := &c.table.Rows[i]; r.Self != 0 || r.Calls != 0 {
			rest, more = rest+r.Self, more+1
		}
	}
	if more > 0 {
		out.indented(gutter, fmt.Sprintf("… and %s more with %s (%s); --top 0 shows all.", count(more), c.scale.amount(rest), c.scale.share(rest)))
	}
	if histories != nil && len(rows) > 0 && out.shows(g, "over time") {
		out.indented(gutter, historyLegend(rows))
	}
}

// withScripts gives the rows of a table by thread the script that tells their process from others.
func (c *contents) withScripts(rows []analysis.Row) []analysis.Row {
	if c.By == analysis.ByThread && c.sampling().processes > 1 {
		scripts := analysis.EntryScripts(c.profile)
		for i := range rows {
			rows[i].File = scripts[rows[i].Thread.PID]
		}
	}
	return rows
}

// isClutter finds rows that only call others and say little: every line of a stack, and the runtime's loader.
func (c *contents) isClutter(r analysis.Row) bool {
	if r.Self != 0 || r.Calls != 0 || c.Top == 0 {
		return false
	}
	return c.By == analysis.ByLine || c.By == analysis.ByBytecode || c.By == analysis.ByFunction && inRuntime(&r.Place)
}

// neighboursShown limits the callers and the callees.
const neighboursShown = 10

func (c *contents) neighbours(out *page, title string, rows []analysis.Row) {
	if len(rows) == 0 {
		return
	}
	out.heading(title)
	shown := first(rows, min(c.Top, neighboursShown))
	out.grid(out.callsGrid(c.table, shown))
	out.more(len(rows) - len(shown))
}

func (p *page) more(n int) {
	if n > 0 {
		p.indented(gutter, "… and "+count(n)+" more; --top 0 shows all.")
	}
}

func (c *contents) titles(out *page) {
	rows := analysis.Titles(c.profile)
	if len(rows) == 0 || c.Filter.Title != "" {
		return
	}
	out.heading("Titled profiles (--title selects one)")
	g := newGrid(column{"total", number}, column{"%", number}, column{"title", code})
	for _, r := range first(rows, c.Top) {
		g.add(c.scale.amount(r.Self), c.scale.share(r.Self), r.Name)
	}
	out.grid(g)
	out.more(len(rows) - len(g.rows))
}

func inRuntime(p *analysis.Place) bool { return strings.HasPrefix(p.File, "node:") }

func times[N int | int64](n N) string {
	if n == 1 {
		return "once"
	}
	return count(n) + " times"
}

// heldRate is the part of the rate asked for below which a report gives the rate reached.
const heldRate = 0.8

func (c *contents) notes() []string {
	notes := slices.Concat(c.table.Warnings(&c.profile.Meta), c.profile.Notes)
	if c.table.By.Nests() && slices.ContainsFunc(c.table.Rows, func(r analysis.Row) bool { return restsOnEstimates(&r) }) {
		notes = append(notes, estimatedFramesNote)
	}
	if c.estimates {
		notes = append(notes, estimateNote)
	}
	if s := c.sampling(); s.reached < heldRate*s.asked {
		notes = append(notes, fmt.Sprintf("Sampling reached %.0f Hz of the %.0f Hz asked for; each sample weighs the time that it covers.", s.reached, s.asked))
	}
	positioned := func(r analysis.Row) bool { return r.Line != 0 }
	hasBytecode := func(r analysis.Row) bool { return r.Code != nil && r.Code.Bytecode >= 0 }
	switch {
	case len(c.rows) == 0:
	case c.By == analysis.ByLine && !slices.ContainsFunc(c.table.Rows, positioned):
		notes = append(notes, "This profile does not say which lines ran.")
	case c.By == analysis.ByBytecode && !slices.ContainsFunc(c.table.Rows, hasBytecode):
		notes = append(notes, "This profile does not say which bytecodes ran.")
	case c.By == analysis.ByTier && len(c.table.Rows) == 1 && c.rows[0].Name == analysis.NameNoTier:
		notes = append(notes, "This profile does not say which tiers ran.")
	case c.By == analysis.ByRoute && !analysis.HasRoutes(c.profile):
		notes = append(notes, "This profile does not say which routes ran; record with --requests.")
	}
	return notes
}

func (p *page) notes(notes []string) {
	if len(notes) > 0 {
		p.gap()
	}
	for _, note := range notes {
		p.paragraph("Note: " + strings.TrimSpace(note))
	}
}

func (c *contents) duration() time.Duration { return c.span.To - c.span.From }
