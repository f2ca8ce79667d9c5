package web

import (
	"slices"
	"sort"
	"strings"
	"sync"
	"unicode/utf16"

	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/profile"
)

const (
	// A line longer than longLine bytes is taken for minified code. It is broken into rows
	// of about wrapWidth columns, which gives each of its parts a heat of its own.
	longLine  = 400
	wrapWidth = 110
	pageRows  = 500
)

// listing is a script's text in rows.
type listing struct {
	text   string
	rows   []listingRow
	tokens func() []token
}

type listingRow struct {
	start, end   int
	line, column int32
	continues    bool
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
		l.addLine(row)
		row = listingRow{start: row.end + 1, line: row.line + 1, column: 1}
	}
	return l
}

func (l *listing) addLine(row listingRow) {
	if start, column := row.start, row.column; row.end-start > longLine {
		for i, r := range l.text[start:row.end] {
			width := column - row.column
			if width >= wrapWidth || width >= wrapWidth*2/3 && strings.IndexByte(";{}", l.text[start+i-1]) >= 0 {
				l.rows = append(l.rows, listingRow{row.start, start + i, row.line, row.column, row.continues})
				row.start, row.column, row.continues = start+i, column, true
			}
			column += int32(utf16.RuneLen(r))
		}
	}
	l.rows = append(l.rows, row)
}

// rowAt returns the row that holds a position. Without text, each line is its own row.
func (l *listing) rowAt(line, column int32) int {
	if len(l.rows) == 0 {
		return int(line)
	}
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
	Tokens    []string `json:"tokens"`
}

func (l *listing) pages() int { return (len(l.rows) + pageRows - 1) / pageRows }

func (l *listing) page(n int) []sourceRow {
	rows, tokens := firstOf(l.rows[n*pageRows:], pageRows), l.tokens()
	next := sort.Search(len(tokens), func(i int) bool { return tokens[i].end > rows[0].start })
	out := make([]sourceRow, len(rows))
	for i, row := range rows {
		out[i] = sourceRow{Line: row.line, Continues: row.continues}
		for at := row.start; at < row.end; {
			for tokens[next].end <= at {
				next++
			}
			end := min(tokens[next].end, row.end)
			out[i].Tokens = append(out[i].Tokens, classNames[tokens[next].class], l.text[at:end])
			at = end
		}
	}
	return out
}

type markAnswer struct {
	rowAnswer
	Row  int   `json:"row"`
	Line int32 `json:"line"`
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

func (s *selection) heat(source profile.SourceID) *heatAnswer {
	l := s.doc.listings[source]()
	a := &heatAnswer{Weight: s.Weight, RowCount: len(l.rows), PageRows: pageRows, Starts: map[profile.FunctionID]int{}}
	for _, heat := range s.Heat(source, l.rowAt) {
		a.Marks = append(a.Marks, markAnswer{rowOf(heat.Function, &heat.Sums), heat.Row, heat.Line})
	}
	for _, deopt := range s.deopts() {
		if s.doc.Functions[deopt.Function].Source != source {
			continue
		}
		// One row says each reason once, whichever functions it was inlined into.
		row := l.rowAt(deopt.Line, deopt.column)
		if i := slices.IndexFunc(a.Deopts, func(d placedDeopt) bool { return d.Row == row && d.Reason == deopt.Reason }); i >= 0 {
			a.Deopts[i].Count += deopt.Count
		} else {
			a.Deopts = append(a.Deopts, placedDeopt{deopt, row})
		}
	}
	for id, f := range s.doc.Functions {
		if f.Source == source {
			a.Starts[profile.FunctionID(id)] = l.rowAt(f.Line, f.Column)
		}
	}
	return a
}
