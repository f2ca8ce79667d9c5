package report

import (
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/internal/text/safetext"
	"github.com/jsprof/jsprof/profile"
)

// WriteJSON writes a value as every command does: indented, and safe for a terminal.
func WriteJSON(w io.Writer, value any) error {
	text, err := json.Marshal(value, jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	_, err = w.Write(append(safetext.JSON(text), '\n'))
	return err
}

type jsonPlace struct {
	Name   string `json:"name"`
	File   string `json:"file,omitzero"`
	Line   int32  `json:"line,omitzero"`
	Column int32  `json:"column,omitzero"`
	Script int32  `json:"script,omitzero"`
	Realm  uint32 `json:"realm,omitzero"`
}

func placeJSON(p *analysis.Place) jsonPlace {
	return jsonPlace{p.Name, p.File, p.Line, p.Column, p.Version, p.Realm}
}

func orNil[T any](applies bool, value T) *T {
	if !applies {
		return nil
	}
	return new(value)
}

type jsonReport struct {
	Unit     string           `json:"unit"`
	Samples  int64            `json:"samples"`
	Weight   float64          `json:"weight"`
	Waiting  float64          `json:"waiting,omitzero"`
	Calls    *int64           `json:"calls,omitzero"`
	Duration float64          `json:"duration,omitzero"`
	Quality  analysis.Quality `json:"quality"`
	Crash    string           `json:"crash,omitzero"`
	Rows     []jsonRow        `json:"rows"`
	Own      []jsonRow        `json:"own,omitempty"`
	Tree     []jsonCall       `json:"tree,omitempty"`
	Callers  []jsonEdge       `json:"callers,omitzero"`
	Callees  []jsonEdge       `json:"callees,omitzero"`
	Causes   []jsonCause      `json:"causes,omitzero"`
	Stalls   []jsonStall      `json:"stalls,omitzero"`
	Health   *jsonHealth      `json:"health,omitzero"`
	Memory   *jsonMemory      `json:"memory,omitzero"`
	Titles   []jsonEdge       `json:"titles,omitempty"`
	Notes    []string         `json:"notes,omitempty"`
}

type jsonRow struct {
	jsonPlace
	Class         string         `json:"class,omitzero"`
	Kind          string         `json:"kind,omitzero"`
	PID           int            `json:"pid,omitzero"`
	TID           int            `json:"tid,omitzero"`
	Process       string         `json:"process,omitzero"`
	Bytecode      *int64         `json:"bytecode,omitzero"`
	Tier          string         `json:"tier,omitzero"`
	InlinedInto   string         `json:"inlinedInto,omitzero"`
	Self          float64        `json:"self"`
	Total         float64        `json:"total"`
	Waiting       float64        `json:"waiting,omitzero"`
	Tiers         jsonTiers      `json:"tiers,omitzero"`
	TiersSince    jsonTiers      `json:"tiersSince,omitzero"`
	OSR           float64        `json:"osr,omitzero"`
	SelfEstimated float64        `json:"selfEstimated,omitzero"`
	Calls         *int64         `json:"calls,omitzero"`
	PerCall       float64        `json:"perCall,omitzero"`
	Text          string         `json:"text,omitzero"`
	WentTo        []jsonPart     `json:"wentTo,omitempty"`
	CalledBy      []jsonPart     `json:"calledBy,omitempty"`
	Resolving     float64        `json:"resolving,omitzero"`
	Reading       float64        `json:"reading,omitzero"`
	Compiling     float64        `json:"compiling,omitzero"`
	Evaluating    float64        `json:"evaluating,omitzero"`
	Estimated     float64        `json:"estimated,omitzero"`
	Importers     []jsonImporter `json:"importers,omitempty"`
}

type jsonPart struct {
	Name   string  `json:"name"`
	Weight float64 `json:"weight"`
}

type jsonImporter struct {
	File string `json:"file"`
	Line int32  `json:"line,omitzero"`
}

type jsonCall struct {
	jsonPlace
	Depth    int     `json:"depth"`
	Skipped  int     `json:"skipped,omitzero"`
	Self     float64 `json:"self"`
	Total    float64 `json:"total"`
	Awaiting float64 `json:"awaiting,omitzero"`
}

type jsonTiers struct {
	Interpreter *float64 `json:"interpreter,omitzero"`
	Baseline    *float64 `json:"baseline,omitzero"`
	Mid         *float64 `json:"midtier,omitzero"`
	Optimized   *float64 `json:"optimized,omitzero"`
}

func tiersJSON(of func(profile.Tier) *float64) jsonTiers {
	return jsonTiers{of(profile.TierInterpreter), of(profile.TierBaseline), of(profile.TierMid), of(profile.TierOptimized)}
}

type jsonEdge struct {
	jsonPlace
	Total    float64 `json:"total"`
	Calls    *int64  `json:"calls,omitzero"`
	Awaiting float64 `json:"awaiting,omitzero"`
}

type jsonCause struct {
	Category   string     `json:"category"`
	Weight     float64    `json:"weight"`
	Background float64    `json:"background,omitzero"`
	Sites      []jsonSite `json:"sites"`
}

type jsonSite struct {
	jsonPlace
	RegExp string  `json:"regexp,omitzero"`
	Weight float64 `json:"weight"`
}

type jsonStall struct {
	Time     float64     `json:"time"`
	Duration float64     `json:"duration"`
	TID      int         `json:"tid,omitzero"`
	State    string      `json:"state,omitzero"`
	Frames   []jsonPlace `json:"frames"`
}

// listedInJSON limits the stalls, the sites of each cause and the parts of a row.
const listedInJSON = 20

func (c *contents) value(weight int64) float64 { return inUnit(c.table.Type, weight) }

func (c *contents) json() *jsonReport {
	t := c.table
	out := &jsonReport{
		Unit: unitName(t.Type), Samples: t.Samples, Weight: c.value(t.Weight), Waiting: c.value(t.Waiting),
		Calls: orNil(t.Traced, t.Calls), Duration: milliseconds(c.duration()), Quality: t.Quality,
		Crash: c.profile.Meta.Crash, Rows: c.rowsJSON(c.rows, c.histories()), Own: c.rowsJSON(first(c.digest.Own, c.Top), nil),
		Titles: c.edgesJSON(analysis.Titles(c.profile)), Notes: c.notes(), Health: c.healthJSON(), Memory: c.memoryJSON(),
	}
	if c.focus != nil {
		out.Callers, out.Callees = c.edgesJSON(c.weights.Callers(c.focus)), c.edgesJSON(c.weights.Callees(c.focus))
	}
	if c.Tree {
		for _, b := range c.treeLines() {
			out.Tree = append(out.Tree, jsonCall{
				jsonPlace: placeJSON(&b.Place), Depth: b.depth, Skipped: b.skipped, Self: c.value(b.Self), Total: c.value(b.Total), Awaiting: c.value(b.Awaiting),
			})
		}
	}
	for _, cause := range first(c.weights.Causes(), c.Top) {
		entry := jsonCause{Category: cause.Category.String(), Weight: c.value(cause.Weight), Background: c.value(cause.Background)}
		for _, site := range first(cause.Sites, c.atMost(listedInJSON)) {
			entry.Sites = append(entry.Sites, jsonSite{placeJSON(&site.Place), site.RegExp, c.value(site.Weight)})
		}
		out.Causes = append(out.Causes, entry)
	}
	for _, m := range analysis.FindEvents(c.profile, profile.MarkerStall, c.atMost(listedInJSON)).Longest {
		stall := jsonStall{Time: milliseconds(m.Time), Duration: milliseconds(m.Duration), TID: c.profile.Threads[m.Thread].TID, State: m.Detail}
		for _, frame := range first(analysis.Positions(c.profile, m.Stack), c.Top) {
			stall.Frames = append(stall.Frames, placeJSON(&frame))
		}
		out.Stalls = append(out.Stalls, stall)
	}
	return out
}

func (c *contents) histories() []analysis.History {
	if c.By != analysis.ByFunction {
		return nil
	}
	return analysis.Histories(c.profile, c.rows, c.span, 0)
}

func (c *contents) partsJSON(parts analysis.Parts) (list []jsonPart) {
	for _, part := range first(parts.Sorted(), c.atMost(listedInJSON)) {
		list = append(list, jsonPart{Name: part.Name, Weight: c.value(part.Weight)})
	}
	return list
}

func (c *contents) addModule(row *jsonRow, m *analysis.Module) {
	row.Resolving, row.Reading = c.value(m.Phases[analysis.Resolving]), c.value(m.Phases[analysis.Reading])
	row.Compiling, row.Evaluating, row.Estimated = c.value(m.Phases[analysis.Compiling]), c.value(m.Phases[analysis.Evaluating]), c.value(m.Estimated)
	// The nearest importers matter most.
	for _, importer := range m.Importers[len(m.Importers)-c.atMost(len(m.Importers)):] {
		row.Importers = append(row.Importers, jsonImporter{File: importer.File, Line: importer.Line})
	}
}

func (c *contents) rowsJSON(from []analysis.Row, histories []analysis.History) []jsonRow {
	sources := analysis.NewSources(c.profile)
	ofCode := c.By == analysis.ByFunction || c.By == analysis.ByLine || c.By == analysis.ByBytecode
	rows := make([]jsonRow, len(from))
	for i := range rows {
		r := &from[i]
		row := jsonRow{
			jsonPlace: placeJSON(&r.Place), Class: r.Class, Kind: when(ofCode, r.Kind.String()),
			Self: c.value(r.Self), Total: c.value(r.Total), Waiting: c.value(r.Waiting), OSR: c.value(r.OSR), SelfEstimated: c.value(r.Estimated),
			Tiers: tiersJSON(func(t profile.Tier) *float64 { return orNil(r.Tiers[t] != 0, c.value(r.Tiers[t])) }),
			Calls: orNil(c.table.Traced, r.Calls), WentTo: c.partsJSON(r.WentTo), CalledBy: c.partsJSON(r.CalledBy),
		}
		if c.By == analysis.ByLine || c.By == analysis.ByBytecode {
			row.Text = c.lineText(sources, r)
		}
		if r.Module != nil {
			c.addModule(&row, r.Module)
		}
		if histories != nil {
			since := &histories[i].Since
			row.TiersSince = tiersJSON(func(t profile.Tier) *float64 { return orNil(since[t] >= 0, milliseconds(since[t])) })
		}
		if r.Calls > 0 && c.table.Type != profile.Calls {
			row.PerCall = row.Total / float64(r.Calls)
		}
		if code := r.Code; code != nil {
			row.Bytecode, row.Tier, row.InlinedInto = orNil(code.Bytecode >= 0, code.Bytecode), code.Tier.String(), code.InlinedInto
		}
		if thread := r.Thread; thread != nil {
			row.PID, row.TID, row.Process = thread.PID, thread.TID, thread.Process
		}
		rows[i] = row
	}
	return rows
}

func (c *contents) edgesJSON(rows []analysis.Row) []jsonEdge {
	rows = first(rows, c.Top)
	edges := make([]jsonEdge, len(rows))
	for i := range rows {
		r := &rows[i]
		edges[i] = jsonEdge{jsonPlace: placeJSON(&r.Place), Total: c.value(r.Total), Calls: orNil(c.table.Traced, r.Calls), Awaiting: c.value(r.Awaiting)}
	}
	return edges
}
