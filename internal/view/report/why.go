package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/profile"
)

const (
	// A cause is worth a reader's time from 1 part in 100, and one of its lines from 1 in 1,000.
	causeParts, siteParts = 100, 1000
	sitesShown            = 3
)

var causeNames = map[profile.Category]string{
	profile.CategoryMegamorphic: "Megamorphic inline caches",
	profile.CategoryCacheMiss:   "Inline-cache misses",
	profile.CategoryDeopt:       "Deoptimizing",
	profile.CategoryGC:          "Garbage collection",
	profile.CategoryCompile:     "Parsing and compiling",
	profile.CategoryRegExp:      "Regular expressions",
}

// isOwn passes over the deoptimizations that Node's own start-up always has.
func isOwn(d analysis.Deopt) bool { return !inRuntime(&d.Place) }

// whySlow lists the engine's work, each kind with the lines that caused the most of it.
func (c *contents) whySlow(out *page) {
	// Waiting is no work, and would hide all of it.
	busy := c.scale.whole - c.table.Waiting
	sources := analysis.NewSources(c.profile)
	g := newGrid(column{"total", number}, column{"%", number}, column{"cause", code}, column{"location", location}, column{"", source})
	site := func(weight int64, name string, at *analysis.Place, detail string) {
		g.add(c.scale.amount(weight), c.scale.share(weight), gutter+clip(name, longestName), out.where(at), detail)
	}
	for _, cause := range c.weights.Causes() {
		if cause.Weight < busy/causeParts {
			continue
		}
		g.addTitle(c.scale.amount(cause.Weight), c.scale.share(cause.Weight), c.causeTitle(&cause))
		for _, s := range first(cause.Sites, sitesShown) {
			if s.Weight >= max(busy/siteParts, cause.Sites[0].Weight/10) {
				site(s.Weight, s.Name, &s.Place, cmp.Or(clip(s.RegExp, longestLine), strings.TrimSpace(excerpt(sources, s.Source, s.Line, s.Column))))
			}
		}
	}
	if d := analysis.FindDeopts(c.profile); d.Slowed > 0 || slices.ContainsFunc(d.Rows, isOwn) {
		g.addTitle(c.scale.amount(d.Slowed), c.scale.share(d.Slowed), "Lower tiers after "+plural(d.Count, "deoptimization")+" (see jsprof deopts)")
		for _, row := range first(d.Rows, sitesShown) {
			if row.Slowed >= max(busy/siteParts, 1) || row.Loop {
				site(row.Slowed, row.Name, &row.Place, reasonCell(&row))
			}
		}
	}
	if len(g.rows) > 0 {
		out.heading("Why it is slow")
		out.grid(g)
	}
}

func (c *contents) causeTitle(cause *analysis.Cause) string {
	var details []string
	if pauses := analysis.FindEvents(c.profile, profile.MarkerGC, 1); cause.Category == profile.CategoryGC && pauses.Count > 0 {
		details = append(details, fmt.Sprintf("%s, the longest %s", plural(pauses.Count, "pause"), duration(pauses.Longest[0].Duration)))
	}
	if cause.Background > 0 && len(cause.Sites) > 0 {
		details = append(details, c.scale.amount(cause.Background)+when(c.Filter.Frames == analysis.OwnFrames, " outside your code")+when(c.Filter.Frames != analysis.OwnFrames, " with no JavaScript running"))
	}
	return causeNames[cause.Category] + when(details != nil, " ("+strings.Join(details, "; ")+")")
}
