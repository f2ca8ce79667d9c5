// Package report turns the results of package analysis into text, Markdown and JSON.
package report

import (
	"io"
	"os"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"github.com/jsprof/jsprof/internal/text/safetext"
)

// Format is the language of a report.
type Format int

// Formats of a report.
const (
	Text Format = iota
	Markdown
	JSON
)

// Style says how a report looks. The zero value is plain text that is never cut to fit.
type Style struct {
	Format Format
	// Width is the terminal's, or 0.
	Width int
	Color bool
	// Dir is a folder that paths below it are shown relative to.
	Dir string
}

// StyleFor returns the style that suits an output.
func StyleFor(out *os.File, format Format) Style {
	style := Style{Format: format}
	style.Dir, _ = os.Getwd() // without it, paths stay whole
	if width, _, err := term.GetSize(int(out.Fd())); err == nil && format == Text {
		style.Width = width
		style.Color = os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	}
	return style
}

// page builds a document of headings, paragraphs and tables, as text or as Markdown.
// It escapes all that it is given.
type page struct {
	Style
	out strings.Builder
}

const (
	bold  = "\x1b[1m"
	faint = "\x1b[2m"
)

func (p *page) paint(code, text string) string {
	if !p.Color || text == "" {
		return text
	}
	return code + text + "\x1b[m"
}

func (p *page) gap() {
	if p.out.Len() > 0 && !strings.HasSuffix(p.out.String(), "\n\n") {
		p.out.WriteByte('\n')
	}
}

func (p *page) heading(text string) {
	p.gap()
	if p.Format == Markdown {
		p.out.WriteString("### " + markdownText(text) + "\n\n")
	} else {
		p.out.WriteString(p.paint(bold, p.wrapped(text, 0)) + "\n")
	}
}

func (p *page) paragraph(text string) { p.indented("", text) }

func (p *page) indented(indent, text string) {
	if p.Format == Markdown {
		p.gap()
		p.out.WriteString(markdownText(text) + "\n\n")
		return
	}
	for line := range strings.SplitSeq(p.wrapped(text, len(indent)), "\n") {
		p.out.WriteString(indent + line + "\n")
	}
}

func (p *page) wrapped(text string, indent int) string {
	if text = safetext.Line(text); p.Width > 2*indent {
		return ansi.Wrap(text, p.Width-indent, "")
	}
	return text
}

func (p *page) writeTo(w io.Writer) error {
	_, err := io.WriteString(w, strings.TrimRight(p.out.String(), "\n")+"\n")
	return err
}

// markdownText escapes prose, so that it makes no markup, link, mention or table cell.
func markdownText(text string) string {
	var out strings.Builder
	text = safetext.Line(text)
	for i, r := range text {
		switch {
		case r == '<':
			out.WriteString("&lt;")
		case r == '@', r == ':' && strings.HasPrefix(text[i:], "://"):
			out.WriteString(string(r) + "&#8203;")
		case strings.ContainsRune("\\`*_[]>|~#&$", r):
			out.WriteString(`\` + string(r))
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}

// markdownCode escapes a name or a line of source for a table cell.
func markdownCode(text string) string {
	text = safetext.Line(strings.TrimSpace(text))
	switch {
	case text == "":
		return ""
	case strings.ContainsAny(text, "`|<") || strings.Contains(text, "]("):
		// Renderers disagree on escapes inside a code span, and agree on them outside.
		return markdownText(text)
	default:
		return "`" + text + "`"
	}
}
