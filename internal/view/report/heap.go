package report

import (
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/jsprof/jsprof/internal/heap/census"
	"github.com/jsprof/jsprof/internal/heap/graph"
)

// WriteHeap reports a heap's classes and what holds them. top limits the rows; 0 shows all.
func WriteHeap(w io.Writer, c *census.Census, top int, style Style) error {
	if style.Format == JSON {
		return WriteJSON(w, heapJSON(c, first(c.Rows, top)))
	}
	out, rows := &page{Style: style}, c.Rows
	if top > 0 {
		rows = first(slices.DeleteFunc(slices.Clone(rows), func(r census.Row) bool { return r.Incidental }), top)
	}
	out.heading(byteSize(c.Used) + " in " + plural(c.Objects, "live object") +
		when(c.External > 0, ", of which "+byteSize(c.External)+" is outside the heap") +
		when(c.Stopped > 0, "; the process stood still for "+duration(c.Stopped)))
	if c.Compared {
		out.paragraph("The change is " + byteChange(c.UsedChange) + ". " + HeapVerdict(c))
	}
	g := newGrid(column{"growth", number}, column{"added", number}, column{"retained", number}, column{"self", optionalNumber}, column{"count", number}, column{"class", code}, column{"held by", code})
	for i := range rows {
		r := &rows[i]
		cells := []string{when(c.Compared, byteChange(r.RetainedChange)), when(c.Compared, when(r.CountChange > 0, "+")+count(r.CountChange)),
			byteSize(r.Retained), byteSize(r.Self), count(r.Count), r.Name + when(r.Example != "", ", such as "+strconv.Quote(clip(r.Example, 60)))}
		path := when(len(r.Path) > 1 && r.Kind.Visible(), heapPath(r))
		if style.Format == Markdown {
			g.add(append(cells, path)...)
			continue
		}
		g.add(append(cells, "")...)
		for _, line := range foldPath(path, style.Width) {
			g.add("", "", "", "", "", gutter+line, "")
		}
	}
	out.gap()
	out.grid(g)
	out.more(len(c.Rows) - len(rows))
	out.notes(c.Notes)
	return out.writeTo(w)
}

// byteSize picks a unit for each number, since classes differ in size by many orders.
func byteSize(bytes int64) string {
	switch size := max(bytes, -bytes); {
	case size >= 1e6:
		return scale{suffix: " MB", per: 1e6, decimals: 1}.amount(bytes)
	case size >= 1e3:
		return scale{suffix: " kB", per: 1e3, decimals: 1}.amount(bytes)
	}
	return count(bytes) + " B"
}

func byteChange(bytes int64) string { return when(bytes > 0, "+") + byteSize(bytes) }

const arrow = " → "

func heapPath(r *census.Row) string { return strings.Join(r.Path, arrow) }

// foldPath breaks a path between its steps, so that it fits beside the numbers on a terminal.
func foldPath(path string, width int) (lines []string) {
	const numbers = 60
	for step := range strings.SplitSeq(path, arrow) {
		switch last := len(lines) - 1; {
		case path == "":
		case last < 0:
			lines = []string{step}
		case width > 0 && len(lines[last])+len(step) > width-numbers:
			lines = append(lines, strings.TrimLeft(arrow, " ")+step)
		default:
			lines[last] += arrow + step
		}
	}
	return lines
}

// HeapVerdict names the likeliest leak of a comparison.
func HeapVerdict(c *census.Census) string {
	if len(c.Rows) == 0 || c.Rows[0].RetainedChange < census.Noise {
		return "No class grew by much."
	}
	if r := &c.Rows[0]; r.IsProgram() {
		return "The likeliest leak is " + r.Name + ": " + heapPath(r)
	}
	return "What grew most is the engine's own, as it does while a program warms up."
}

type jsonHeap struct {
	Used       int64         `json:"used"`
	UsedChange *int64        `json:"usedChange,omitzero"`
	External   int64         `json:"external"`
	Stopped    float64       `json:"stopped"`
	Rows       []jsonHeapRow `json:"rows"`
	Notes      []string      `json:"notes,omitempty"`
}

type jsonHeapRow struct {
	Name           string   `json:"name"`
	Kind           string   `json:"kind"`
	File           string   `json:"file,omitzero"`
	Line           int32    `json:"line,omitzero"`
	Count          int64    `json:"count"`
	Self           int64    `json:"self"`
	Retained       int64    `json:"retained"`
	CountChange    *int64   `json:"countChange,omitzero"`
	RetainedChange *int64   `json:"retainedChange,omitzero"`
	Path           []string `json:"path"`
	Example        string   `json:"example,omitzero"`
}

func heapJSON(c *census.Census, rows []census.Row) *jsonHeap {
	change := func(n int64) *int64 {
		if !c.Compared {
			return nil
		}
		return &n
	}
	kinds := map[graph.Kind]string{graph.Object: "object", graph.Global: "object", graph.Shape: "shape", graph.Function: "function", graph.String: "string", graph.Primitive: "primitive"}
	out := &jsonHeap{Used: c.Used, UsedChange: change(c.UsedChange), External: c.External, Stopped: milliseconds(c.Stopped), Notes: c.Notes}
	for _, r := range rows {
		out.Rows = append(out.Rows, jsonHeapRow{
			Name: r.Name, Kind: kinds[r.Kind] + when(!r.Kind.Visible(), "engine"), File: r.File, Line: r.Line, Count: r.Count, Self: r.Self, Retained: r.Retained,
			CountChange: change(r.CountChange), RetainedChange: change(r.RetainedChange), Path: r.Path, Example: r.Example,
		})
	}
	return out
}
