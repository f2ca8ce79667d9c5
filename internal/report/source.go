package report

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/profile"
)

// sources finds lines in the scripts of a profile.
type sources struct {
	profile *profile.Profile
	lines   map[profile.SourceID][]string
}

func newSources(p *profile.Profile) *sources {
	return &sources{p, map[profile.SourceID][]string{}}
}

// splitLines ends a line wherever JavaScript does.
func splitLines(text string) []string {
	for _, terminator := range []string{"\r\n", "\r", "\u2028", "\u2029"} {
		text = strings.ReplaceAll(text, terminator, "\n")
	}
	return strings.Split(text, "\n")
}

const (
	longestLine = 100
	// lead is how much of a long line is shown before the column of interest.
	lead = 30
)

// line returns a line of a script, or of a long one the part around column.
func (s *sources) line(id profile.SourceID, line, column int32) string {
	source := &s.profile.Sources[id]
	if source.Text == "" {
		return ""
	}
	if s.lines[id] == nil {
		s.lines[id] = splitLines(source.Text)
	}
	index := int(line) - int(source.LineOffset) - 1
	if index < 0 || index >= len(s.lines[id]) {
		return ""
	}
	text := s.lines[id][index]
	if index == 0 {
		column -= source.ColumnOffset
	}
	if column > longestLine-lead {
		skip := int(column) - lead
		for at, r := range text {
			if skip -= utf16.RuneLen(r); skip <= 0 {
				text = "…" + text[at:]
				break
			}
		}
	}
	return strings.TrimRight(strings.ReplaceAll(clip(text, longestLine), "\t", "  "), " ")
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
			if r.Line == 0 || c.profile.Sources[r.Source].Text == "" || focused != (c.focus != nil && c.focus[r.Function]) {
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
	sources, functions := newSources(c.profile), c.hotFunctions()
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
		numbers := f.linesShown(function.Line)
		texts := make([]string, len(numbers))
		for i, n := range numbers {
			var column int32
			if n == function.Line {
				column = function.Column
			}
			texts[i] = sources.line(function.Source, n, column)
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
func (f *hotFunction) linesShown(start int32) []int32 {
	const warmParts = 100
	var self, total int64
	for _, sums := range f.lines {
		self, total = max(self, sums.Self), max(total, sums.Total)
	}
	var warm, shown []int32
	if start > 0 {
		warm = append(warm, start)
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
