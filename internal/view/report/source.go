package report

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/profile"
)

const (
	longestLine = 100
	// lead is how much of a long line is shown before the column of interest.
	lead = 30
)

// excerpt returns a line of a script, or of a long one the part around column.
func excerpt(sources *analysis.Sources, id profile.SourceID, line, column int32) string {
	before, after := sources.Line(id, line, column)
	if len(strings.TrimSpace(before)) > longestLine-lead {
		before = "…" + strings.ToValidUTF8(before[len(before)-lead:], "")
	}
	return strings.TrimRight(strings.ReplaceAll(before+clip(after, longestLine), "\t", "  "), " ")
}

// lineText returns the line of a row by line or bytecode. Of a minified one, it is the part where the function starts.
func (c *contents) lineText(sources *analysis.Sources, r *analysis.Row) string {
	column := r.Column
	if f := &c.profile.Functions[r.Function]; column == 0 && f.Line == r.Line {
		column = f.Column
	}
	if before, after := sources.Line(r.Source, r.Line, column); len(before)+len(after) <= 4*longestLine {
		return strings.TrimSpace(before + after)
	}
	return strings.TrimSpace(excerpt(sources, r.Source, r.Line, column))
}

// hotFunction is a function and its lines that have weight.
type hotFunction struct {
	id    profile.FunctionID
	first *analysis.Row
	lines map[int32]*analysis.Sums
}

const (
	functionsListed = 5
	// Gaps of up to this many cold lines are shown, for context.
	contextLines = 3
)

// hotFunctions returns the functions of the hottest lines, those of the focus first.
func (c *contents) hotFunctions() []*hotFunction {
	var functions []*hotFunction
	byID := map[profile.FunctionID]*hotFunction{}
	for _, focused := range []bool{true, false} {
		for i := range c.table.Rows {
			r := &c.table.Rows[i]
			if r.Line == 0 || !c.profile.Sources[r.Source].HasText() || focused != (c.focus != nil && c.focus[r.Function]) {
				continue
			}
			hot := focused || i < len(c.rows) && r.Self != 0
			if byID[r.Function] == nil && hot && (len(functions) < functionsListed || c.Top == 0) {
				byID[r.Function] = &hotFunction{r.Function, r, map[int32]*analysis.Sums{}}
				functions = append(functions, byID[r.Function])
			}
			if f := byID[r.Function]; f != nil {
				f.lines[r.Line] = cmp.Or(f.lines[r.Line], &analysis.Sums{})
				f.lines[r.Line].Add(&r.Sums)
			}
		}
	}
	return functions
}

// listing shows the text of the hottest functions, each line with its heat.
func (c *contents) listing(out *page) {
	sources, functions := analysis.NewSources(c.profile), c.hotFunctions()
	var hottest int64
	for _, f := range functions {
		for _, sums := range f.lines {
			hottest = max(hottest, sums.Self)
		}
	}
	for _, f := range functions {
		function, place := &c.profile.Functions[f.id], f.first.Place
		place.Line, place.Column, place.Realm = function.Line, function.Column, 0
		out.heading(place.Name + "  " + out.where(&place))
		g := newGrid(column{"self", number}, column{"total", number}, column{"heat", word}, column{"line", number}, column{"source", code})
		numbers := f.linesShown(function)
		texts := make([]string, len(numbers))
		for i, n := range numbers {
			var column int32
			if n == function.Line {
				column = function.Column
			}
			texts[i] = excerpt(sources, function.Source, n, column)
		}
		dedent(texts)
		for i, n := range numbers {
			if i > 0 && n > numbers[i-1]+1 {
				g.add("", "", "", "⋮", "")
			}
			sums := cmp.Or(f.lines[n], &analysis.Sums{})
			g.add(c.scale.amountIfAny(sums.Self), c.scale.amountIfAny(sums.Total), heatBar(sums.Self, hottest), strconv.Itoa(int(n)), texts[i])
		}
		out.grid(g)
	}
}

// linesShown returns, in order, the function's first line, its warm lines and short gaps between them.
func (f *hotFunction) linesShown(function *profile.Function) []int32 {
	const warmParts = 100
	var self, total int64
	for _, sums := range f.lines {
		self, total = max(self, sums.Self), max(total, sums.Total)
	}
	var warm, shown []int32
	// A script's top level has no first line worth reading.
	if function.Line > 1 || function.Column > 1 {
		warm = append(warm, function.Line)
	}
	for n, sums := range f.lines {
		if sums.Self > self/warmParts || sums.Total > total/warmParts {
			warm = append(warm, n)
		}
	}
	slices.Sort(warm)
	for i, n := range slices.Compact(warm) {
		if i > 0 && int64(n)-int64(warm[i-1]) <= contextLines+1 {
			for between := warm[i-1] + 1; between < n; between++ {
				shown = append(shown, between)
			}
		}
		shown = append(shown, n)
	}
	return shown
}

func dedent(lines []string) {
	common := math.MaxInt
	for _, line := range lines {
		if line != "" {
			common = min(common, len(line)-len(strings.TrimLeft(line, " ")))
		}
	}
	for i, line := range lines {
		lines[i] = line[min(common, len(line)):]
	}
}

func heatBar(weight, hottest int64) string {
	const cells = 8
	if weight <= 0 {
		return ""
	}
	eighths := int(math.Ceil(8 * cells * float64(weight) / float64(hottest)))
	return strings.Repeat("█", eighths/8) + []string{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"}[eighths%8]
}
