package report

import (
	"fmt"

	"github.com/jsprof/jsprof/internal/analysis"
)

func (c *contents) memory() *analysis.Memory {
	if c.Filter.Focus != "" {
		return nil
	}
	return analysis.MemoryOf(c.profile, c.span)
}

// MemoryLine gives the last levels of a heap and its process.
func MemoryLine(m *analysis.Memory) string {
	part := func(l analysis.Level, name string) string { return when(l.Last > 0, Size(l.Last)+" "+name) }
	spaces := join(", ", part(m.Young, "young"), part(m.Old, "old"), part(m.Large, "large"), part(m.Code, "code"))
	return join("; ", "Heap: "+Size(m.Heap.Last)+when(spaces != "", " ("+spaces+")"), part(m.External, "external"), part(m.Resident, "resident"))
}

// GrowthWarning says that memory keeps growing and what to do, or is empty.
func GrowthWarning(m *analysis.Memory) string {
	if m == nil || m.Growth == nil {
		return ""
	}
	rise, what := m.Growth, "The heap"
	if rise.External {
		what = "External memory (Buffers)"
	}
	if m.Thread.TID != m.Thread.PID {
		what += fmt.Sprintf(" of thread %d", m.Thread.TID)
	}
	return fmt.Sprintf("%s keeps growing across major collections: %d of them left %s and, %s later, %s (%s a minute). "+
		"While the program runs, 'jsprof heap --growth 30s --pid %d' names what holds it.",
		what, rise.Majors, Size(rise.From.Value), duration(rise.To.Time-rise.From.Time), Size(rise.To.Value), Size(rise.PerMinute()), m.Thread.PID)
}

func (c *contents) memoryUse(out *page) {
	m := c.memory()
	if m == nil {
		return
	}
	out.heading(fmt.Sprintf("Memory of %s %d, when last read", analysis.ThreadName(&m.Thread), m.Thread.TID))
	out.indented(gutter, MemoryLine(m)+".")
	out.indented(gutter, fmt.Sprintf("At most %s of heap%s; %s.",
		Size(m.Heap.Peak), when(m.Resident.Peak > 0, " and "+Size(m.Resident.Peak)+" resident"), plural(m.Majors, "major collection")))
}

type jsonMemory struct {
	PID          int       `json:"pid"`
	TID          int       `json:"tid"`
	Heap         int64     `json:"heap"`
	Young        int64     `json:"young"`
	Old          int64     `json:"old"`
	Large        int64     `json:"large"`
	Code         int64     `json:"code"`
	External     int64     `json:"external"`
	Resident     int64     `json:"rss"`
	PeakHeap     int64     `json:"peakHeap"`
	PeakResident int64     `json:"peakRSS"`
	Majors       int64     `json:"majorCollections"`
	Growth       *jsonRise `json:"growth,omitzero"`
}

type jsonRise struct {
	Of        string `json:"of"`
	From      int64  `json:"from"`
	To        int64  `json:"to"`
	PerMinute int64  `json:"perMinute"`
	Advice    string `json:"advice"`
}

func (c *contents) memoryJSON() *jsonMemory {
	m := c.memory()
	if m == nil {
		return nil
	}
	out := &jsonMemory{
		PID: m.Thread.PID, TID: m.Thread.TID, Heap: m.Heap.Last, Young: m.Young.Last, Old: m.Old.Last, Large: m.Large.Last, Code: m.Code.Last,
		External: m.External.Last, Resident: m.Resident.Last, PeakHeap: m.Heap.Peak, PeakResident: m.Resident.Peak, Majors: m.Majors,
	}
	if rise := m.Growth; rise != nil {
		out.Growth = &jsonRise{Of: "heap", From: rise.From.Value, To: rise.To.Value, PerMinute: rise.PerMinute(), Advice: GrowthWarning(m)}
		if rise.External {
			out.Growth.Of = "external"
		}
	}
	return out
}
