package web

import (
	"slices"

	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/internal/view/report"
	"github.com/jsprof/jsprof/profile"
)

type part struct {
	ID     int   `json:"id"`
	Weight int64 `json:"weight"`
}

func partsOf(rows []analysis.Row, idOf func(name string) int) []part {
	var parts []part
	for i := range rows {
		parts = append(parts, part{idOf(rows[i].Name), rows[i].Self})
	}
	return parts
}

type overviewAnswer struct {
	Weight     int64            `json:"weight"`
	Waiting    int64            `json:"waiting"`
	Samples    int64            `json:"samples"`
	Quality    analysis.Quality `json:"quality"`
	Diagnosis  string           `json:"diagnosis"`
	Health     []string         `json:"health"`
	Own        []rowAnswer      `json:"own"`
	Routes     []namedPart      `json:"routes"`
	Functions  []rowAnswer      `json:"functions"`
	Lines      []lineAnswer     `json:"lines"`
	Packages   []part           `json:"packages"`
	Categories []part           `json:"categories"`
	Tiers      tierWeights      `json:"tiers"`
	Deopts     []deoptAnswer    `json:"deopts"`
	DeoptCount int64            `json:"deoptCount"`
	Stalls     eventsAnswer     `json:"stalls"`
}

const (
	hottestRows = 8
	troubleRows = 5
	ownRows     = 5
)

func (s *selection) overview() *overviewAnswer {
	go s.lines()
	go s.packages()
	categories := categoryNames()
	a := &overviewAnswer{
		Weight: s.Weight, Waiting: s.Waiting, Samples: s.Samples, Quality: s.Quality,
		Functions:  slices.DeleteFunc(rowsOf(firstOf(s.functions(), hottestRows)), func(row rowAnswer) bool { return row.Self == 0 }),
		Categories: partsOf(s.Table(analysis.ByCategory).Rows, func(name string) int { return slices.Index(categories, name) }),
		Deopts:     firstOf(s.deopts(), troubleRows),
		Stalls:     s.stalls(),
		Packages:   partsOf(s.packages(), func(name string) int { return s.doc.packages().index[name] }),
		Lines:      s.linesOf(s.lines(), hottestRows, func(row *analysis.Row) bool { return row.Self > 0 }),
	}
	a.Own = s.ownCode()
	if h := s.health(); h != nil {
		a.Diagnosis, a.Health = analysis.Diagnose(h, s.doc.input.Path), report.HealthLines(h)
	}
	if analysis.HasRoutes(s.Profile) {
		for _, row := range s.Table(analysis.ByRoute).Rows {
			a.Routes = append(a.Routes, namedPart{Name: row.Name, Weight: row.Self})
		}
	}
	var all analysis.Sums
	for i := range s.packages() {
		all.Add(&s.packages()[i].Sums)
	}
	a.Tiers = all.Tiers
	for _, deopt := range s.deopts() {
		a.DeoptCount += deopt.Count
	}
	return a
}

// ownCode returns the user's hottest functions with all that is charged to them, unless nothing is.
func (s *selection) ownCode() []rowAnswer {
	own := s.doc.input.Filter.Own
	if s.doc.reading.Frames == analysis.OwnFrames || s.Type == profile.Calls || !own.Has(s.Profile) {
		return nil
	}
	weights := s.Weights
	if weights.LoadsFor(report.MuchLoading) {
		weights = s.loading()
	}
	// The page has no names for modules that only the estimates know of.
	rows := slices.DeleteFunc(weights.OwnRows(own), func(row analysis.Row) bool { return int(row.Function) >= len(s.doc.Functions) })
	if rows = firstOf(rows, ownRows); !slices.ContainsFunc(rows, func(row analysis.Row) bool { return len(row.WentTo) > 0 }) {
		return nil
	}
	return rowsOf(rows)
}

// health is nil where the selection is a part of a thread's work, or no time at all.
func (s *selection) health() *analysis.Health {
	if s.choice.route != "" || s.doc.input.Filter.Focus != "" || s.Type != profile.CPUTime && s.Type != profile.WallTime {
		return nil
	}
	return analysis.HealthOf(s.Profile, s.span)
}
