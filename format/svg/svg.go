// Package svg writes a flame graph that is a picture anywhere, and can be
// zoomed and searched when a browser opens it.
// Importing it adds "svg" to the formats that package format writes.
package svg

import (
	"cmp"
	_ "embed"
	"fmt"
	"html"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/jsprof/jsprof/format/internal/pictures"
	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/internal/text/safetext"
	"github.com/jsprof/jsprof/internal/view/report"
	"github.com/jsprof/jsprof/profile"
)

//go:embed zoom.js
var script string

// Sizes in pixels. zoom.js reads what it needs of them from the document.
const (
	width      = 1200
	margin     = 12
	graphWidth = width - 2*margin
	top        = 84
	rowHeight  = 18
	glyphWidth = 6.7
	// The narrowest boxes are left out until no more than these remain, since browsers are slow with more.
	mostBoxes = 8000
)

const style = `text{font:11px ui-monospace,Menlo,Consolas,monospace;fill:#1b1f27}` +
	`#title{font:600 15px system-ui,sans-serif}#boxes g{cursor:pointer}#boxes text{pointer-events:none}` +
	`#boxes g:hover rect{stroke:#1b1f27}.inlined{font-style:italic}.dim rect{fill:#eceef1}.dim text{fill:#565d6a}` +
	`#boxes .current rect{stroke:#2563eb;stroke-width:2}#bar rect{fill:#fff}#bar text{fill:#2563eb;cursor:pointer}#bar #found{fill:#1b1f27;cursor:auto}`

func init() { pictures.SVG = Write }

// Write writes the merged flame graph of a profile, coloured by package.
func Write(w io.Writer, p *profile.Profile) error {
	weights := analysis.Weigh(p)
	layout := layOut(weights)
	height := top + max(1, layout.Rows())*rowHeight + margin
	title := fmt.Sprintf("%s: %s", cmp.Or(p.Meta.Program, "Flame graph"), report.WeightPhrase(weights.Type, weights.Weight))
	if p.Meta.Crash != "" {
		title += ", until it crashed (" + p.Meta.Crash + ")"
	}
	if lost := weights.Quality.Lost; lost > 0 {
		title += fmt.Sprintf(", %d of %d samples lost", lost, lost+weights.Samples)
	}
	for _, note := range p.Notes {
		if analysis.IsFilterNote(note) {
			title += ". " + note
		}
	}
	if layout.Partial {
		title += " (the deepest rows are left out)"
	}

	var out strings.Builder
	fmt.Fprintf(&out, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" width="%[1]d" height="%[2]d" font-family="monospace" font-size="11">
<style>%s</style>
<rect width="100%%" height="100%%" fill="#fff"/>
<text id="title" x="%d" y="26"%s>%s</text>
`, width, height, style, margin, squeezed(title), escape(title))
	colors := writeLegend(&out, weights)
	if len(layout.Boxes) == 0 {
		fmt.Fprintf(&out, "<text x=\"%d\" y=\"%d\">This profile has no stacks.</text>\n", margin, top+12)
	}
	per, decimals, suffix := report.Scale(weights.Type, weights.Weight)
	fmt.Fprintf(&out, `<g id="boxes" transform="translate(%d %d)" data-width="%d" data-glyph="%g" data-whole="%g" data-decimals="%d" data-suffix="%s">`+"\n",
		margin, top, graphWidth, glyphWidth, float64(weights.Weight)/per, decimals, suffix)
	packages, totals := analysis.Packages(p), make([]int64, len(p.Functions))
	for _, row := range weights.Table(analysis.ByFunction).Rows {
		totals[row.Function] = max(totals[row.Function], row.Total)
	}
	for i := range layout.Boxes {
		box := &layout.Boxes[i]
		writeBox(&out, weights, box, totals[box.Function], cmp.Or(colors[packages[box.Function]], grey))
	}
	fmt.Fprintf(&out, "</g>\n<script><![CDATA[\n%s]]></script>\n</svg>\n", script)
	_, err := io.WriteString(w, out.String())
	return err
}

// squeezed returns the attributes that keep a long title within the picture.
func squeezed(title string) string {
	const titleGlyph = 8
	if utf8.RuneCountInString(title)*titleGlyph <= graphWidth {
		return ""
	}
	return fmt.Sprintf(` textLength="%d" lengthAdjust="spacingAndGlyphs"`, graphWidth)
}

func layOut(weights *analysis.Weights) *analysis.Layout {
	for columns := 16 * graphWidth; ; columns /= 2 {
		if layout := weights.Flame(analysis.Window{Right: 1, Columns: columns}); len(layout.Boxes) <= mostBoxes || columns < graphWidth/2 {
			return layout
		}
	}
}

const grey = "#d9dce1"

// writeLegend gives the heaviest packages a colour each.
func writeLegend(out *strings.Builder, weights *analysis.Weights) map[string]string {
	palette := []string{"#f3d27f", "#a5cff5", "#a6dfb1", "#f7b9a0", "#d3bff7", "#8fdcdd", "#f5b5d3", "#cfd88b", "#c0c6f9", "#e3c5a3"}
	colors, x := map[string]string{}, float64(margin)
	for i, row := range weights.Table(analysis.ByPackage).Rows {
		if i == len(palette) {
			break
		}
		colors[row.Name] = palette[i]
		name := fit(row.Name, 200)
		if end := x + 28 + glyphWidth*float64(len([]rune(name))); end < width {
			fmt.Fprintf(out, "<rect x=\"%.0f\" y=\"40\" width=\"10\" height=\"10\" rx=\"2\" fill=\"%s\"/><text x=\"%.0f\" y=\"49\">%s</text>\n", x, palette[i], x+14, escape(name))
			x = end
		}
	}
	return colors
}

// writeBox takes the total of the box's function, which a search cannot add up from boxes that were left out.
func writeBox(out *strings.Builder, weights *analysis.Weights, box *analysis.Box, total int64, color string) {
	f := &weights.Profile.Functions[box.Function]
	name, place, class := safetext.Line(cmp.Or(f.Name, profile.NameAnonymous)), weights.Profile.File(f), ""
	if at := max(strings.LastIndex(place, "node_modules/"), strings.LastIndex(place, `node_modules\`)); at >= 0 {
		place = place[at:]
	}
	for _, n := range []int32{f.Line, f.Column} {
		if n > 0 && place != "" {
			place += ":" + strconv.Itoa(int(n))
		}
	}
	if box.Rest {
		name, color, total = "(smaller calls)", grey, 0
	}
	left, share := float64(box.X)/float64(weights.Weight), float64(box.Width)/float64(weights.Weight)
	figures := fmt.Sprintf("%s, %.2f%%", report.WeightPhrase(weights.Type, box.Width), 100*share)
	if box.Self > 0 {
		figures += fmt.Sprintf("; self %s, %.2f%%", report.WeightPhrase(weights.Type, box.Self), 100*float64(box.Self)/float64(weights.Weight))
	}
	if box.Inlined >= 50 {
		figures, class = figures+"; inlined", ` class="inlined"`
	}
	if box.Estimated >= 50 {
		figures += "; estimated"
	}
	if box.Awaiting >= 50 {
		figures += "; awaiting"
	}
	x, y, size := left*graphWidth, int(box.Depth)*rowHeight, share*graphWidth
	fmt.Fprintf(out, `<g data-left="%.8f" data-size="%.8f" data-total="%.6f"%s>`, left, share, float64(total)/float64(weights.Weight), class)
	fmt.Fprintf(out, `<title>%s&#10;%s&#10;%s</title>`, escape(name), escape(figures), escape(place))
	fmt.Fprintf(out, `<rect x="%.2f" y="%d" width="%.2f" height="%d" fill="%s"/>`, x, y, max(size-0.6, size/2), rowHeight-1, color)
	fmt.Fprintf(out, "<text x=\"%.0f\" y=\"%d\">%s</text></g>\n", x+3, y+12, escape(fit(name, size)))
}

// fit cuts a name to a width in pixels.
func fit(name string, size float64) string {
	runes, room := []rune(name), int((size-6)/glyphWidth)
	switch {
	case len(runes) <= room:
		return name
	case room < 3:
		return ""
	}
	return string(runes[:room-1]) + "…"
}

// escape also replaces the two characters beside controls that XML forbids.
func escape(text string) string {
	return html.EscapeString(strings.Map(func(r rune) rune {
		if r == 0xfffe || r == 0xffff {
			return 0xfffd
		}
		return r
	}, safetext.Line(text)))
}
