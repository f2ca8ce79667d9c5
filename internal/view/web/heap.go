package web

import (
	"net/url"

	"github.com/jsprof/jsprof/internal/heap/census"
	"github.com/jsprof/jsprof/internal/view/report"
)

// HeapViewer shows the classes of a heap, or how they grew.
type HeapViewer struct {
	Name   string
	Census *census.Census
}

type heapAnswer struct {
	Name       string        `json:"name"`
	Used       int64         `json:"used"`
	External   int64         `json:"external"`
	Objects    int64         `json:"objects"`
	Stopped    int64         `json:"stopped"`
	Compared   bool          `json:"compared"`
	UsedChange int64         `json:"usedChange"`
	Verdict    string        `json:"verdict"`
	Notes      []string      `json:"notes"`
	Rows       []classAnswer `json:"rows"`
}

type classAnswer struct {
	Name           string   `json:"name"`
	Count          int64    `json:"count"`
	Self           int64    `json:"self"`
	Retained       int64    `json:"retained"`
	CountChange    int64    `json:"countChange"`
	RetainedChange int64    `json:"retainedChange"`
	Path           []string `json:"path"`
}

// Page returns the page that asks a heap's question.
func (v *HeapViewer) Page() (*Page, error) { return bundle("heap.js") }

// Answer has one answer, which holds every class.
func (v *HeapViewer) Answer(path string, _ url.Values) ([]byte, error) {
	if path != "heap" {
		return nil, ErrNoAnswer
	}
	c := v.Census
	a := &heapAnswer{
		Name: v.Name, Used: c.Used, External: c.External, Objects: c.Objects, Stopped: int64(c.Stopped),
		Compared: c.Compared, UsedChange: c.UsedChange, Notes: c.Notes,
	}
	if c.Compared {
		a.Verdict = report.HeapVerdict(c)
	}
	for i := range c.Rows {
		// The terminal leaves these out too, since they would hide what they hold.
		if r := &c.Rows[i]; !r.Incidental {
			a.Rows = append(a.Rows, classAnswer{
				Name: r.Name, Count: r.Count, Self: r.Self, Retained: r.Retained,
				CountChange: r.CountChange, RetainedChange: r.RetainedChange, Path: r.Path,
			})
		}
	}
	return marshal(a)
}
