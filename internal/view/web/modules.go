package web

import (
	"slices"

	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/internal/view/report"
	"github.com/jsprof/jsprof/profile"
)

type moduleAnswer struct {
	Path string `json:"path"`
	// File is 0 for a module that only the estimates know of.
	File      profile.SourceID               `json:"file"`
	Depth     int                            `json:"depth"`
	Self      int64                          `json:"self"`
	Total     int64                          `json:"total"`
	Phases    [analysis.Evaluating + 1]int64 `json:"phases"`
	Estimated bool                           `json:"estimated"`
}

// modules lists each module below the one that loaded it, the costliest first.
func (s *selection) modules() tableAnswer[moduleAnswer] {
	rows := slices.DeleteFunc(s.loading().Table(analysis.ByModule).Rows, func(row analysis.Row) bool { return row.Name == analysis.NameNotLoading })
	analysis.SortRows(rows, analysis.TotalOf)
	loadedBy, listed := map[string][]*analysis.Row{}, map[string]bool{}
	for i := range rows {
		var importer string
		if chain := rows[i].Module.Importers; len(chain) > 0 {
			importer = chain[len(chain)-1].File
		}
		loadedBy[importer] = append(loadedBy[importer], &rows[i])
	}
	a := tableAnswer[moduleAnswer]{Weight: s.Weight}
	var add func(row *analysis.Row, depth int)
	add = func(row *analysis.Row, depth int) {
		if listed[row.Name] {
			return
		}
		listed[row.Name] = true
		module := moduleAnswer{Path: row.Name, Depth: depth, Self: row.Self, Total: row.Total, Phases: row.Module.Phases, Estimated: report.IsEstimate(*row)}
		if int(row.Source) < len(s.doc.Sources) {
			module.File = row.Source
		}
		a.Rows = append(a.Rows, module)
		for _, loaded := range loadedBy[row.Name] {
			add(loaded, depth+1)
		}
	}
	for _, row := range loadedBy[""] {
		add(row, 0)
	}
	// What is left was loaded by a function that ran later, or in a cycle.
	for i := range rows {
		add(&rows[i], 0)
	}
	return a
}
