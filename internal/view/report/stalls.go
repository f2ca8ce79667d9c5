package report

import (
	"fmt"
	"slices"

	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/profile"
)

const (
	stallsShown      = 5
	stallFramesShown = 6
)

func (c *contents) stalls(out *page) {
	groups := analysis.GroupStalls(c.profile, c.Filter.Own)
	if len(groups) == 0 {
		return
	}
	all := analysis.FindEvents(c.profile, profile.MarkerStall, 0)
	out.heading(fmt.Sprintf("The event loop stalled %s, for %s in all", times(all.Count), duration(all.Total)))
	g := newGrid(
		column{"times", number}, column{"in all", number}, column{"longest", number}, column{"at", number}, column{"thread", optional},
		column{"stack", code}, column{"location", location}, column{"", optional},
	)
	processes := c.sampling().processes
	for _, group := range first(groups, stallsShown) {
		m := &group.Longest
		thread := &c.profile.Threads[m.Thread]
		lead := []string{
			count(group.Count), duration(group.Total), duration(m.Duration), duration(m.Time),
			when(thread.TID != thread.PID || processes > 1, fmt.Sprint(analysis.ThreadName(thread), " ", thread.TID)),
		}
		stack, doing := withoutDispatch(analysis.Positions(c.profile, group.Own)), c.stallDoing(&group)
		if len(stack) == 0 {
			g.add(append(lead, analysis.NameNoStack, "", doing)...)
		}
		for _, frame := range first(stack, stallFramesShown) {
			g.add(append(lead, clip(frame.Name, longestName), out.where(&frame), doing)...)
			lead, doing = make([]string, len(lead)), ""
		}
		if rest := len(stack) - stallFramesShown; rest > 0 {
			g.add(append(lead, "… "+count(rest)+" more", "", "")...)
		}
	}
	out.grid(g)
	if rest := len(groups) - stallsShown; rest > 0 {
		out.indented(gutter, "… and "+plural(rest, "other place")+".")
	}
}

// stallDoing names what the user's own function had called: "blocked in execSync".
func (c *contents) stallDoing(group *analysis.Stalls) string {
	p, callee := c.profile, ""
	for stack := group.Longest.Stack; stack != group.Own && stack != 0; stack = p.Stacks[stack].Parent {
		callee = p.FunctionOf(stack).Name
	}
	return join(" ", group.Longest.Detail, when(callee != "", "in "+clip(callee, longestName)))
}

// withoutDispatch drops the runtime's frames that lead to the program's own outermost one.
func withoutDispatch(stack []analysis.Place) []analysis.Place {
	for i, frame := range slices.Backward(stack) {
		if frame.Kind == profile.KindJS && !inRuntime(&frame) {
			return stack[:i+1]
		}
	}
	return stack
}
