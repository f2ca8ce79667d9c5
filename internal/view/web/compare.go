package web

import (
	"github.com/jsprof/jsprof/profile"
)

type changeAnswer struct {
	Function    profile.FunctionID `json:"fn"`
	Before      int64              `json:"before"`
	After       int64              `json:"after"`
	Significant bool               `json:"significant"`
	Undecided   bool               `json:"undecided"`
}

type changesAnswer struct {
	Before int64          `json:"before"`
	After  int64          `json:"after"`
	Notes  []string       `json:"notes"`
	Rows   []changeAnswer `json:"rows"`
}

func (d *document) compared(path string, q query) any {
	o := d.overlay
	if o == nil {
		return nil
	}
	if path != "changes" {
		layout := o.Flame(path == "diff/before", q.window)
		return q.layoutOf(layout, layout.Width)
	}
	a := &changesAnswer{Before: o.Before.Weight, After: o.After.Weight, Notes: o.Notes}
	for i, row := range o.Rows {
		a.Rows = append(a.Rows, changeAnswer{Function: o.Functions[i], Before: row.Before, After: row.After, Significant: row.Significant, Undecided: row.Undecided})
	}
	return a
}
