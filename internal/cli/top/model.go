package top

import (
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/internal/cli/tally"
	"github.com/jsprof/jsprof/internal/view/report"
	"github.com/jsprof/jsprof/profile"
)

// groupings and orders are what their keys step through.
var (
	groupings = []analysis.By{analysis.ByFunction, analysis.ByLine, analysis.ByFile, analysis.ByPackage, analysis.ByCategory}
	orders    = []string{"self", "total", "now"}
)

func after[T comparable](choices []T, current T) T {
	return choices[(slices.Index(choices, current)+1)%len(choices)]
}

// rowKey identifies a row from one flush to the next.
type rowKey struct {
	analysis.Place
	pid, tid int
}

func keyOf(r *analysis.Row) rowKey {
	if r.Thread != nil {
		return rowKey{r.Place, r.Thread.PID, r.Thread.TID}
	}
	return rowKey{Place: r.Place}
}

type model struct {
	Options
	style  report.Style
	height int
	pauses func(bool)

	window       tally.Window
	paused, quit bool
	by           analysis.By
	order        string
	// thread is the only one shown, and inspected the function whose callers are. Both may be nil.
	thread    *profile.Thread
	inspected *analysis.Row
	// route, if set, names the only row of the table by route whose samples are shown.
	route string
	// Once the user has moved the cursor, it follows the row that it is on.
	cursor   int
	followed *rowKey

	// What follows from the above; weights is nil before the first part.
	weights *analysis.Weights
	table   *analysis.Table
	rows    []analysis.Row
	// now is each row's self weight in the last second, and busy that of all, as a share of one thread's time.
	// Bytes and awaited time are shares of their own sum, which is perSecond.
	now       map[rowKey]float64
	busy      float64
	perSecond int64
}

func newModel(opts Options, style report.Style) *model {
	return &model{Options: opts, style: style, by: analysis.ByFunction, order: orders[0]}
}

func (m *model) Init() tea.Cmd { return nil }

func (m *model) Update(message tea.Msg) (tea.Model, tea.Cmd) {
	switch message := message.(type) {
	case tea.WindowSizeMsg:
		m.style.Width, m.height = message.Width, message.Height
	case tally.Part:
		m.add(message)
	case tea.KeyPressMsg:
		if m.press(message.String()); m.quit {
			return m, tea.Quit
		}
	}
	return m, nil
}

func (m *model) add(p tally.Part) {
	if !m.paused {
		m.window = slices.Clone(append(m.window, p).Last(m.Window))
		m.Meta = p.Profile.Meta
		m.refresh()
	}
}

func (m *model) press(key string) {
	switch key {
	case "q", "ctrl+c":
		m.quit = true
	case "up", "k":
		m.move(-1)
	case "down", "j":
		m.move(1)
	case "pgup":
		m.move(-m.visibleRows())
	case "pgdown":
		m.move(m.visibleRows())
	case "home", "g":
		m.cursor, m.followed = 0, nil
	case "p", "space":
		m.paused = !m.paused
		m.pauses(m.paused)
	case "c":
		m.window = nil
		m.refresh()
	case "s":
		m.order = after(orders, m.order)
		m.show(m.by)
	case "b":
		m.show(after(groupings, m.by))
	case "v":
		if len(m.window) > 0 {
			m.Column = (m.Column + 1) % (1 + len(m.window[0].Apart))
			m.show(m.by)
		}
	case "t":
		m.toggleThreads()
	case "r":
		m.toggleRoutes()
	case "enter", "right":
		m.open()
	case "esc", "left", "backspace":
		m.back()
	}
}

func (m *model) move(by int) {
	if len(m.rows) > 0 && m.inspected == nil {
		m.cursor = min(max(m.cursor+by, 0), len(m.rows)-1)
		m.followed = new(keyOf(&m.rows[m.cursor]))
	}
}

func (m *model) show(by analysis.By) {
	m.by, m.inspected, m.cursor, m.followed = by, nil, 0, nil
	m.refresh()
}

func (m *model) toggleThreads() {
	if m.by == analysis.ByThread {
		m.show(analysis.ByFunction)
		return
	}
	m.thread = nil
	m.show(analysis.ByThread)
}

func (m *model) toggleRoutes() {
	if m.by == analysis.ByRoute {
		m.show(analysis.ByFunction)
		return
	}
	m.route = ""
	m.show(analysis.ByRoute)
}

func (m *model) open() {
	if len(m.rows) == 0 || m.inspected != nil {
		return
	}
	switch row := m.rows[m.cursor]; {
	case m.by == analysis.ByRoute:
		m.route = row.Name
		m.show(analysis.ByFunction)
	case row.Thread != nil:
		m.thread = row.Thread
		m.show(analysis.ByFunction)
	case row.Function != 0:
		// A line's callers are its function's.
		f := &m.weights.Profile.Functions[row.Function]
		row.Line, row.Column = f.Line, f.Column
		m.inspected = &row
	}
}

func (m *model) back() {
	if m.inspected != nil {
		m.inspected = nil
		return
	}
	m.thread, m.route = nil, ""
	m.show(analysis.ByFunction)
}

func (m *model) refresh() {
	if len(m.window) == 0 {
		m.weights, m.rows, m.cursor = nil, nil, 0
		return
	}
	recent := m.window.Last(time.Second)
	latest, length := recent.Of(m.Column).Weigh(m.thread, m.route).Table(m.by), float64(max(recent.Length(), 1))
	running := &latest.Totals
	if m.Column != 0 {
		running = &recent.Weigh(m.thread, m.route).Totals
	}
	m.busy, m.perSecond = float64(running.Weight-running.Waiting)/length, int64(float64(latest.Weight)/length*float64(time.Second))
	if latest.Type.Apart() {
		length = float64(max(latest.Weight, 1))
	}
	m.now = map[rowKey]float64{}
	for i := range latest.Rows {
		m.now[keyOf(&latest.Rows[i])] += float64(latest.Rows[i].Self) / length
	}
	m.weights = m.window.Of(m.Column).Weigh(m.thread, m.route)
	m.table = m.weights.Table(m.by)
	m.rows = m.table.Rows
	switch m.order {
	case "self":
		analysis.SortRows(m.rows, analysis.SelfOf, analysis.TotalOf)
	case "total":
		analysis.SortRows(m.rows, analysis.TotalOf)
	case "now":
		analysis.SortRows(m.rows, func(r *analysis.Row) int64 { return int64(m.now[keyOf(r)] * length) }, analysis.SelfOf, analysis.TotalOf)
	}
	if m.followed != nil {
		m.cursor = slices.IndexFunc(m.rows, func(r analysis.Row) bool { return keyOf(&r) == *m.followed })
	}
	m.cursor = max(min(m.cursor, len(m.rows)-1), 0)
}
