package top

import (
	"fmt"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/internal/text/safetext"
	"github.com/jsprof/jsprof/internal/view/report"
	"github.com/jsprof/jsprof/profile"
)

const (
	reverse = "\x1b[7m"
	reset   = "\x1b[m"
)

func (m *model) View() tea.View {
	lines := m.header()
	switch {
	case m.weights == nil:
	case m.inspected != nil:
		lines = append(lines, m.callLines()...)
	default:
		from := max(0, m.cursor-m.visibleRows()+1)
		table := m.tableLines(m.rows[from:min(from+m.visibleRows(), len(m.rows))])
		if len(m.rows) > 0 {
			selected := &table[1+m.cursor-from]
			*selected = reverse + m.padded(">"+ansi.Strip(*selected)[1:]) + reset
		}
		lines = append(lines, table...)
	}
	screen := make([]string, max(m.height, 1))
	copy(screen, lines)
	screen[len(screen)-1] = reverse + m.padded(m.keys()) + reset
	for i := range screen {
		screen[i] = ansi.Truncate(screen[i], m.style.Width, "…")
	}
	view := tea.NewView(strings.Join(screen, "\n"))
	view.AltScreen = true
	return view
}

func (m *model) padded(line string) string {
	return line + strings.Repeat(" ", max(0, m.style.Width-ansi.StringWidth(line)))
}

// visibleRows leaves room for the header, the titles and the keys.
func (m *model) visibleRows() int { return max(1, m.height-len(m.header())-2) }

func (m *model) header() []string {
	title := strings.TrimSpace(fmt.Sprintf("Process %d %s", m.PID, m.Meta.Program))
	if m.thread != nil {
		title += fmt.Sprintf(", thread %s %d", analysis.ThreadName(m.thread), m.thread.TID)
	}
	if m.route != "" {
		title += ", " + m.route
	}
	if m.paused {
		title = "PAUSED  " + title
	}
	if m.weights == nil {
		return []string{safetext.Line(title), "Waiting for samples…", ""}
	}
	totals, load := &m.weights.Totals, fmt.Sprintf("%.0f%% CPU", 100*m.busy)
	if totals.Type == profile.AllocBytes {
		load += " and " + report.Size(m.perSecond) + "/s"
	}
	lines := []string{
		fmt.Sprintf("%s: %s now; %s in the last %s", title, load, report.Overview(totals), m.window.Length().Round(time.Second)),
		report.QualityPhrase(totals) + "; from " + m.Meta.Sampler,
	}
	if health := m.window[len(m.window)-1].Health; health != nil {
		lines = append(lines, report.HealthLines(health)...)
		if diagnosis := analysis.Diagnose(health, ""); diagnosis != "" {
			lines = append(lines, diagnosis)
		}
	}
	if memory := m.window[len(m.window)-1].Memory; memory != nil {
		lines = append(lines, report.MemoryLine(memory))
		if warning := report.GrowthWarning(memory); warning != "" {
			// Its advice would be cut off at the edge of the screen.
			lines = append(lines, strings.SplitAfterN(warning, "). ", 2)...)
		}
	}
	notes := append(totals.Warnings(&m.Meta), m.weights.Profile.Notes...)
	for _, note := range notes[:min(len(notes), 2)] {
		lines = append(lines, "Note: "+note)
	}
	for i := range lines {
		lines[i] = safetext.Line(lines[i])
	}
	return append(lines, "")
}

// tableLines puts each row's share of the last second before the lines of a report.
func (m *model) tableLines(rows []analysis.Row) []string {
	const nowWidth = 6
	if len(rows) == 0 && m.Column != 0 {
		return []string{"No samples of " + m.table.Type.Name + " yet."}
	} else if len(rows) == 0 {
		return []string{"No samples: the process is waiting. --wall shows what for."}
	}
	style := m.style
	if style.Width > nowWidth {
		style.Width -= nowWidth
	}
	lines := report.TableLines(m.table, rows, style)
	lines[0] = fmt.Sprintf("%*s", nowWidth, "now") + lines[0]
	for i := range rows {
		now := ""
		if share := m.now[keyOf(&rows[i])]; share > 0 {
			now = fmt.Sprintf("%.0f%%", 100*share)
		}
		lines[i+1] = fmt.Sprintf("%*s", nowWidth, now) + lines[i+1]
	}
	return lines
}

func (m *model) callLines() []string {
	p, want := m.weights.Profile, m.inspected
	set := make(analysis.FunctionSet, len(p.Functions))
	for i := range set {
		f := &p.Functions[i]
		set[i] = f.Name == want.Name && f.Line == want.Line && f.Column == want.Column && p.File(f) == want.File
	}
	room := max(1, (m.visibleRows()-4)/2)
	section := func(title string, rows []analysis.Row) []string {
		lines := []string{title + safetext.Line(want.Name)}
		if len(rows) == 0 {
			return append(lines, "  none", "")
		}
		return append(append(lines, report.CallLines(m.table, rows[:min(room, len(rows))], m.style)...), "")
	}
	return append(section("Callers of ", m.weights.Callers(set)), section("Called by ", m.weights.Callees(set))...)
}

func (m *model) keys() string {
	pause := "p pause"
	if m.paused {
		pause = "p resume"
	}
	keys := []string{"q quit", pause, "c clear"}
	switch {
	case m.inspected != nil:
		keys = append(keys, "esc back")
	case m.by == analysis.ByRoute:
		keys = append(keys, "enter only this route", "esc back")
	case m.by == analysis.ByThread:
		keys = append(keys, "enter only this thread", "esc back")
	default:
		if m.route != "" || m.weights != nil && analysis.HasRoutes(m.weights.Profile) {
			keys = append(keys, "r routes")
		}
		keys = append(keys, "s sort:"+m.order, "b by:"+string(m.by), "t threads", "enter callers")
		if m.weights != nil && len(m.window[0].Apart) > 0 {
			keys = append(keys, "v value:"+m.table.Type.Name)
		}
		if m.thread != nil {
			keys = append(keys, "esc all threads")
		}
	}
	return strings.Join(keys, "  ")
}
