package report

import (
	"fmt"
	"math"

	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/profile"
)

// findHealth returns nil where a report is about a part of the work, or about no time at all.
func (c *contents) findHealth() *analysis.Health {
	if c.Filter.Focus != "" || c.table.Type != profile.CPUTime && c.table.Type != profile.WallTime {
		return nil
	}
	return analysis.HealthOf(c.profile, c.span)
}

// HealthLines give the figures of an event loop and, if it was used, of the thread pool.
func HealthLines(h *analysis.Health) []string {
	part := func(share float64, what string) string {
		return when(share >= 0.005, analysis.WholePercent(share)+" "+what)
	}
	parts := join(", ", part(h.Running, "on a CPU"), part(h.Queued, "waiting for a CPU"), part(h.Blocked, "blocked"))
	lines := []string{join("; ",
		"Event loop: "+analysis.WholePercent(h.Busy)+" busy", when(parts != "", "its thread was "+parts),
		when(h.WorstDelay > 0, "delay "+when(h.Delay > 0, "mostly up to "+duration(h.Delay)+", ")+"at worst "+duration(h.WorstDelay)),
		part(h.Throttled, "of a CPU limit's periods throttled"),
	)}
	if pool := h.Pool; pool != nil && (pool.Busy >= 0.05 || pool.LongestQueue > 0) {
		lines = append(lines, fmt.Sprintf("Thread pool: %.1f of %d threads busy", pool.Busy, pool.Threads)+
			when(pool.LongestQueue > 0, fmt.Sprintf("; jobs waited %s of the time, with as many as %d seen in its queue", analysis.WholePercent(pool.Full), pool.LongestQueue)))
	}
	return lines
}

func (c *contents) loopHealth(out *page) {
	h := c.health
	if h == nil {
		return
	}
	out.heading(fmt.Sprintf("Health of %s %d over %s", analysis.ThreadName(&h.Thread), h.Thread.TID, duration(h.Watched)))
	for _, line := range HealthLines(h) {
		out.indented(gutter, line+".")
	}
}

type jsonHealth struct {
	PID        int       `json:"pid"`
	TID        int       `json:"tid"`
	Matter     string    `json:"matter"`
	Diagnosis  string    `json:"diagnosis,omitzero"`
	Watched    float64   `json:"watched"`
	Busy       float64   `json:"utilization"`
	Running    float64   `json:"running"`
	Queued     float64   `json:"queued"`
	Blocked    float64   `json:"blocked"`
	Collecting float64   `json:"collecting"`
	Throttled  float64   `json:"throttled"`
	Delay      float64   `json:"delay"`
	WorstDelay float64   `json:"worstDelay"`
	Pool       *jsonPool `json:"pool,omitzero"`
}

type jsonPool struct {
	Threads      int     `json:"threads"`
	Busy         float64 `json:"busy"`
	Full         float64 `json:"full"`
	LongestQueue int     `json:"longestQueue"`
}

func (c *contents) healthJSON() *jsonHealth {
	h := c.health
	if h == nil {
		return nil
	}
	round := func(share float64) float64 { return math.Round(1000*share) / 1000 }
	out := &jsonHealth{
		PID: h.Thread.PID, TID: h.Thread.TID, Matter: string(h.Matter()), Diagnosis: analysis.Diagnose(h, c.arguments()),
		Watched: milliseconds(h.Watched), Busy: round(h.Busy), Running: round(h.Running), Queued: round(h.Queued), Blocked: round(h.Blocked),
		Collecting: round(h.Collecting), Throttled: round(h.Throttled), Delay: milliseconds(h.Delay), WorstDelay: milliseconds(h.WorstDelay),
	}
	if pool := h.Pool; pool != nil {
		out.Pool = &jsonPool{Threads: pool.Threads, Busy: round(pool.Busy), Full: round(pool.Full), LongestQueue: pool.LongestQueue}
	}
	return out
}
