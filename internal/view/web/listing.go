package web

import (
	"slices"
	"sort"
	"strings"
	"sync"

	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/profile"
)

const pageRows = 500

// listing is a script's text in rows.
type listing struct {
	text   string
	rows   []listingRow
	tokens func() []token
}

type listingRow struct {
	start, end   int
	line, column int32
	// minified rows are parts of a long line, and all but its first continue it.
	minified, continues bool
	indent              int
}

// listingsOf makes each listing when it is first needed. Of the packed versions of scripts, which may be thousands, it keeps only the latest.
func listingsOf(sources []profile.Source) []func() *listing {
	var (
		mutex    sync.Mutex
		latest   *listing
		latestOf *profile.Source
	)
	listings := make([]func() *listing, len(sources))
	for i := range sources {
		source := &sources[i]
		if source.Packed == nil {
			listings[i] = sync.OnceValue(func() *listing { return newListing(source) })
			continue
		}
		listings[i] = func() *listing {
			mutex.Lock()
			defer mutex.Unlock()
			if latestOf != source {
				latest, latestOf = newListing(source), source
			}
			return latest
		}
	}
	return listings
}

func newListing(source *profile.Source) *listing {
	l := &listing{}
	l.tokens = sync.OnceValue(func() []token { return highlight(l.text) })
	if !source.HasText() {
		return l
	}
	lines := analysis.SplitLines(source.Content())
	l.text, l.rows = strings.Join(lines, "\n"), make([]listingRow, 0, len(lines))
	row := listingRow{line: source.LineOffset + 1, column: source.ColumnOffset + 1}
	for _, line := range lines {
		row.end = row.start + len(line)
		if len(line) > longLine {
			l.addMinified(row)
		} else {
			l.rows = append(l.rows, row)
		}
		row = listingRow{start: row.end + 1, line: row.line + 1, column: 1}
	}
	return l
}

// rowAt returns the row that holds a position of a script with text.
func (l *listing) rowAt(line, column int32) int {
	return max(0, sort.Search(len(l.rows), func(i int) bool {
		row := &l.rows[i]
		return row.line > line || row.line == line && row.continues && row.column > column
	})-1)
}

// excerpt returns a line's text; of a minified one, the part where the function starts.
func (l *listing) excerpt(line int32, function *profile.Function) string {
	if len(l.rows) == 0 {
		return ""
	}
	var column int32
	if function.Line == line {
		column = function.Column
	}
	if row := l.rows[l.rowAt(line, column)]; row.line == line {
		return strings.TrimSpace(l.text[row.start:row.end])
	}
	return ""
}

type sourceRow struct {
	Line      int32    `json:"line"`
	Continues bool     `json:"continues"`
	Indent    int      `json:"indent,omitzero"`
	Tokens    []string `json:"tokens"`
}

func (l *listing) pages() int { return (len(l.rows) + pageRows - 1) / pageRows }

func (l *listing) page(n int) []sourceRow {
	rows, tokens := firstOf(l.rows[n*pageRows:], pageRows), l.tokens()
	next := sort.Search(len(tokens), func(i int) bool { return tokens[i].end > rows[0].start })
	out := make([]sourceRow, len(rows))
	for i, row := range rows {
		out[i] = sourceRow{Line: row.line, Continues: row.continues, Indent: row.indent}
		for at := row.start; at < row.end; {
			for tokens[next].end <= at {
				next++
			}
			end := min(tokens[next].end, row.end)
			class, text := tokens[next].class, l.text[at:end]
			if row.minified && class == plain {
				text = spaced(text)
			}
			out[i].Tokens = append(out[i].Tokens, classNames[class], text)
			at = end
		}
	}
	return out
}

type markAnswer struct {
	rowAnswer
	Row    int   `json:"row"`
	Line   int32 `json:"line"`
	Column int32 `json:"column"`
}

type placedDeopt struct {
	deoptAnswer
	Row int `json:"row"`
}

type heatAnswer struct {
	Weight   int64                      `json:"weight"`
	RowCount int                        `json:"rowCount"`
	PageRows int                        `json:"pageRows"`
	Marks    []markAnswer               `json:"marks"`
	Deopts   []placedDeopt              `json:"deopts"`
	Starts   map[profile.FunctionID]int `json:"starts"`
}

// columnOf returns the column at which a row starts.
func (l *listing) columnOf(row int) int32 {
	if len(l.rows) == 0 {
		return 1
	}
	return l.rows[row].column
}

func (s *selection) heat(source profile.SourceID) *heatAnswer {
	l := s.doc.listings[source]()
	rowAt := func(function profile.FunctionID, line, column int32) int {
		switch {
		case len(l.rows) == 0: // each function gets a row for each of its lines
			return int(line)*len(s.doc.Functions) + int(function)
		case line == 0:
			return -1
		}
		return l.rowAt(line, column)
	}
	a := &heatAnswer{Weight: s.Weight, RowCount: len(l.rows), PageRows: pageRows, Starts: map[profile.FunctionID]int{}}
	for _, heat := range s.Heat(source, rowAt) {
		a.Marks = append(a.Marks, markAnswer{rowAnswer: rowOf(heat.Function, &heat.Sums), Row: heat.Row, Line: heat.Line, Column: l.columnOf(heat.Row)})
	}
	for _, deopt := range s.deopts() {
		if s.doc.Functions[deopt.Function].Source != source {
			continue
		}
		row := rowAt(deopt.Function, deopt.Line, deopt.Column)
		if row < 0 {
			continue
		}
		deopt.Column = l.columnOf(row)
		// One row says each reason once, whichever functions it was inlined into.
		if i := slices.IndexFunc(a.Deopts, func(d placedDeopt) bool { return d.Row == row && d.Reason == deopt.Reason }); i >= 0 {
			a.Deopts[i].Count += deopt.Count
		} else {
			a.Deopts = append(a.Deopts, placedDeopt{deopt, row})
		}
	}
	for id, f := range s.doc.Functions {
		if f.Source == source {
			a.Starts[profile.FunctionID(id)] = rowAt(profile.FunctionID(id), f.Line, f.Column)
		}
	}
	return a
}
