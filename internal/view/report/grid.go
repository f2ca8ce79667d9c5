package report

import (
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/jsprof/jsprof/internal/text/safetext"
)

// role decides how a column is aligned, cut and marked up.
type role int

const (
	number role = iota
	// Optional columns go, from right to left, on a narrow terminal.
	optionalNumber
	word
	optional
	// code is cut at its end, and location at its start.
	code
	location
	// source is code that is optional.
	source
)

type column struct {
	title string
	role  role
}

// grid is a table. A column with no text in any row is left out.
type grid struct {
	columns []column
	rows    [][]string
	// titles holds, by row, text that runs on after the row's cells, across the other columns.
	titles map[int]string
}

func newGrid(columns ...column) *grid { return &grid{columns: columns} }

func (g *grid) add(cells ...string) { g.rows = append(g.rows, cells) }

// addTitle adds a row whose last cell spans the remaining columns.
func (g *grid) addTitle(cells ...string) {
	if g.titles == nil {
		g.titles = map[int]string{}
	}
	row := make([]string, len(g.columns))
	last := copy(row, cells[:len(cells)-1])
	g.titles[len(g.rows)] = cells[last]
	g.add(row...)
}

// titled returns the column that titles start in.
func (g *grid) titled() int {
	return slices.IndexFunc(g.columns, func(c column) bool { return c.role == code })
}

func (g *grid) shown() (columns []int) {
	for c := range g.columns {
		if len(g.titles) > 0 && c == g.titled() || slices.ContainsFunc(g.rows, func(row []string) bool { return row[c] != "" }) {
			columns = append(columns, c)
		}
	}
	return columns
}

func (p *page) grid(g *grid) {
	if len(g.rows) == 0 {
		return
	}
	if p.Format == Markdown {
		p.markdownGrid(g)
		return
	}
	for _, line := range p.lines(g) {
		if line != "" {
			p.out.WriteString(line + "\n")
		}
	}
}

func (p *page) markdownGrid(g *grid) {
	p.gap()
	// Markdown has no spans, so a title takes the first column of text.
	titled := g.titled()
	for i, title := range g.titles {
		g.rows[i][titled] = title
	}
	shown := g.shown()
	line := func(cell func(c int) string) {
		for _, c := range shown {
			p.out.WriteString("| " + cell(c) + " ")
		}
		p.out.WriteString("|\n")
	}
	line(func(c int) string { return g.columns[c].title })
	line(func(c int) string {
		if g.columns[c].role <= optionalNumber {
			return "---:"
		}
		return "---"
	})
	for i, row := range g.rows {
		line(func(c int) string {
			if _, ok := g.titles[i]; ok && c == titled {
				return "**" + markdownText(row[c]) + "**"
			}
			if g.columns[c].role >= code {
				return markdownCode(row[c])
			}
			return markdownText(row[c])
		})
	}
	p.gap()
}

const (
	gutter = "  "
	// A longer cell overflows its column, so that one name does not stretch every line.
	maxAligned = 56
	// Below this width for each column of text, optional columns make room.
	comfortable = 22
	narrowest   = 8
)

// widths returns 0 for a column that is left out.
func (p *page) widths(g *grid) []int {
	widths := make([]int, len(g.columns))
	for _, c := range g.shown() {
		widths[c] = max(1, len(g.columns[c].title))
		for _, row := range g.rows {
			widths[c] = max(widths[c], ansi.StringWidth(safetext.Line(row[c])))
		}
	}
	if p.Width > 0 {
		g.fit(widths, p.Width)
	}
	return widths
}

func (p *page) shows(g *grid, title string) bool {
	return p.widths(g)[slices.IndexFunc(g.columns, func(c column) bool { return c.title == title })] > 0
}

// lines returns the titles and then each row.
func (p *page) lines(g *grid) []string {
	rows := make([][]string, 1, len(g.rows)+1)
	for _, c := range g.columns {
		rows[0] = append(rows[0], c.title)
	}
	rows = append(rows, g.rows...)
	widths := p.widths(g)
	lines := make([]string, len(rows))
	for i, row := range rows {
		var line strings.Builder
		for c, width := range widths {
			if width > 0 {
				line.WriteString(gutter + p.cell(safetext.Line(row[c]), g.columns[c].role, width, i > 0))
			}
		}
		lines[i] = strings.TrimRight(line.String(), " ")
		if title, ok := g.titles[i-1]; ok {
			lines[i] += gutter + safetext.Line(title)
		}
		if p.Width > 0 {
			lines[i] = ansi.Truncate(lines[i], p.Width, "…")
		}
	}
	lines[0] = p.paint(faint, lines[0])
	return lines
}

func (p *page) cell(text string, r role, width int, painted bool) string {
	excess := ansi.StringWidth(text) - width
	switch {
	case p.Width == 0:
		width = min(width, maxAligned)
	case excess > 0 && r == location:
		text = ansi.TruncateLeft(text, excess+1, "…")
	case excess > 0:
		text = ansi.Truncate(text, width, "…")
	}
	padding := strings.Repeat(" ", max(0, width-ansi.StringWidth(text)))
	switch {
	case r <= optionalNumber:
		return padding + text
	case r == location && painted:
		return p.paint(faint, text) + padding
	default:
		return text + padding
	}
}

// fit narrows the columns of text, and drops optional ones, until a line fits.
func (g *grid) fit(widths []int, available int) {
	needed := func(limit int) (sum int) {
		for c, width := range widths {
			if g.columns[c].role >= code {
				width = min(width, limit)
			}
			if width > 0 {
				sum += width + len(gutter)
			}
		}
		return sum
	}
	for c := len(widths) - 1; c >= 0 && needed(comfortable) > available; c-- {
		if r := g.columns[c].role; r == optionalNumber || r == optional || r == source {
			widths[c] = 0
		}
	}
	limit := available
	for limit > narrowest && needed(limit) > available {
		limit--
	}
	for c := range widths {
		if g.columns[c].role >= code {
			widths[c] = min(widths[c], limit)
		}
	}
}
