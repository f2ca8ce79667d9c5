package web

import (
	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/internal/view/report"
	"github.com/jsprof/jsprof/profile"
)

type changeAnswer struct {
	Function    profile.FunctionID `json:"fn"`
	Before      int64              `json:"before"`
	After       int64              `json:"after"`
	Significant bool               `json:"significant"`
	Moved       bool               `json:"moved"`
	Undecided   bool               `json:"undecided"`
}

type changesAnswer struct {
	Before int64          `json:"before"`
	After  int64          `json:"after"`
	Drift  float64        `json:"drift"`
	Notes  []string       `json:"notes"`
	Rows   []changeAnswer `json:"rows"`
}

func (d *document) compared(path string, q query) any {
	o := d.overlay
	if o == nil {
		return nil
	}
	if path == "changes" {
		return changesOf(o)
	}
	if q.sought == nil {
		layout := o.Flame(path == "diff/before", q.window)
		return q.layoutOf(q.folded(layout, anyFunction), layout.Width)
	}
	var weight int64
	boxes := o.Flame(path == "diff/before", analysis.Toward(q.sought)).BoxesOf(q.sought)
	for _, box := range boxes {
		weight += box.Width
	}
	return matchesOf(boxes, weight)
}

func changesOf(o *analysis.Overlay) *changesAnswer {
	a := &changesAnswer{Before: o.Before.Weight, After: o.After.Weight, Drift: o.Drift, Notes: append([]string{report.Verdict(o.Diff)}, o.Notes...)}
	for i, row := range o.Rows {
		a.Rows = append(a.Rows, changeAnswer{
			Function: o.Functions[i], Before: row.Before, After: row.After, Significant: row.Significant, Moved: row.Moved, Undecided: row.Undecided,
		})
	}
	return a
}
