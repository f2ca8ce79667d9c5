package web

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/profile"
)

type tierWeights = [profile.TierOptimized + 1]int64

type rowAnswer struct {
	Function profile.FunctionID `json:"fn"`
	Self     int64              `json:"self"`
	Total    int64              `json:"total"`
	Calls    int64              `json:"calls"`
	Tiers    tierWeights        `json:"tiers"`
	WentTo   []namedPart        `json:"wentTo,omitempty"`
}

type namedPart struct {
	Name   string `json:"name"`
	Weight int64  `json:"weight"`
}

func rowOf(function profile.FunctionID, sums *analysis.Sums) rowAnswer {
	return rowAnswer{Function: function, Self: sums.Self, Total: sums.Total, Calls: sums.Calls, Tiers: sums.Tiers}
}

func rowsOf(rows []analysis.Row) []rowAnswer {
	out := make([]rowAnswer, len(rows))
	for i := range rows {
		out[i] = rowOf(rows[i].Function, &rows[i].Sums)
		for _, part := range firstOf(rows[i].WentTo.Sorted(), wentToParts) {
			out[i].WentTo = append(out[i].WentTo, namedPart(part))
		}
	}
	return out
}

func firstOf[T any](list []T, n int) []T { return list[:min(n, len(list))] }

type tableAnswer[Row any] struct {
	Weight int64 `json:"weight"`
	Rows   []Row `json:"rows"`
}

func (s *selection) functionTable() tableAnswer[rowAnswer] {
	return tableAnswer[rowAnswer]{s.Weight, rowsOf(s.functions())}
}

type fileRow struct {
	File  profile.SourceID `json:"file"`
	Self  int64            `json:"self"`
	Total int64            `json:"total"`
}

func (s *selection) fileTable() tableAnswer[fileRow] {
	a := tableAnswer[fileRow]{Weight: s.Weight}
	for _, row := range s.Table(analysis.ByFile).Rows {
		if row.Source != 0 {
			a.Rows = append(a.Rows, fileRow{row.Source, row.Self, row.Total})
		}
	}
	return a
}

type lineAnswer struct {
	rowAnswer
	Line int32  `json:"line"`
	Text string `json:"text"`
}

// linesOf returns the first n rows that have a line and that keep accepts.
func (s *selection) linesOf(rows []analysis.Row, n int, keep func(*analysis.Row) bool) []lineAnswer {
	var out []lineAnswer
	for i := 0; i < len(rows) && len(out) < n; i++ {
		if row := &rows[i]; row.Line > 0 && keep(row) {
			// A copy does not keep the whole text alive.
			text := strings.Clone(s.doc.listings[row.Source]().excerpt(row.Line, &s.doc.Functions[row.Function]))
			out = append(out, lineAnswer{rowOf(row.Function, &row.Sums), row.Line, text})
		}
	}
	return out
}

const (
	detailRows  = 50
	wentToParts = 3
)

// list is the first rows of Count.
type list[Row any] struct {
	Count int   `json:"count"`
	Rows  []Row `json:"rows"`
}

type detailsAnswer struct {
	rowAnswer
	Weight  int64            `json:"weight"`
	Callers list[rowAnswer]  `json:"callers"`
	Callees list[rowAnswer]  `json:"callees"`
	Lines   list[lineAnswer] `json:"lines"`
	Deopts  []deoptAnswer    `json:"deopts"`
	History *historyAnswer   `json:"history"`
}

// neighbours lists callers or callees; those of a trace without times by their calls.
func (s *selection) neighbours(rows []analysis.Row, n int) list[rowAnswer] {
	if s.Type == profile.Calls {
		analysis.SortRows(rows, analysis.CallsOf)
	}
	return list[rowAnswer]{Count: len(rows), Rows: rowsOf(firstOf(rows, n))}
}

func (s *selection) details(function profile.FunctionID, all bool) *detailsAnswer {
	go s.lines()
	n := detailRows
	if all {
		n = math.MaxInt
	}
	only := make(analysis.FunctionSet, len(s.doc.Functions))
	only[function] = true
	a := &detailsAnswer{
		rowAnswer: rowAnswer{Function: function},
		Weight:    s.Weight,
		Callers:   s.neighbours(s.Callers(only), n),
		Callees:   s.neighbours(s.Callees(only), n),
		History:   new(s.history(function)),
	}
	for i := range s.functions() {
		if row := &s.functions()[i]; row.Function == function {
			a.rowAnswer = rowOf(function, &row.Sums)
		}
	}
	lines := s.linesOf(s.lines(), math.MaxInt, func(row *analysis.Row) bool { return row.Function == function })
	slices.SortStableFunc(lines, func(x, y lineAnswer) int { return cmp.Compare(y.Total, x.Total) })
	a.Lines = list[lineAnswer]{Count: len(lines), Rows: firstOf(lines, n)}
	for _, deopt := range s.deopts() {
		if deopt.Function == function || deopt.compiled == function {
			a.Deopts = append(a.Deopts, deopt)
		}
	}
	return a
}
