package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/jsprof/jsprof/internal/analysis"
)

// branch is a line of the call tree.
type branch struct {
	*analysis.Call
	depth int
	// skipped counts the frames before it that only passed the call on.
	skipped  int
	children []*branch
}

// treeLines returns the heaviest calls, callers first. Paths open from the heaviest until there are c.Top lines.
func (c *contents) treeLines() []*branch {
	const smallestParts = 200
	own := c.Filter.Own.Functions(c.profile)
	least := max(1, c.scale.whole/smallestParts)
	root := &branch{Call: &analysis.Call{Callees: c.weights.Tree(least)}, depth: -1}
	type closed struct {
		parent *branch
		call   *analysis.Call
	}
	var frontier []closed
	open := func(b *branch) {
		for _, callee := range b.Callees {
			frontier = append(frontier, closed{parent: b, call: callee})
		}
	}
	open(root)
	for shown := 0; len(frontier) > 0 && (c.Top == 0 || shown < c.Top); shown++ {
		next := slices.MaxFunc(frontier, func(a, b closed) int { return cmp.Compare(a.call.Total, b.call.Total) })
		frontier = slices.DeleteFunc(frontier, func(other closed) bool { return other == next })
		b := &branch{Call: next.call, depth: next.parent.depth + 1}
		// The lines are for the user's code and for places where the weight divides.
		for c.Top != 0 && !own[b.Function] && len(b.Callees) > 0 && b.Callees[0].Total >= b.Total-b.Total/10 {
			b.Call, b.skipped = b.Callees[0], b.skipped+1
		}
		next.parent.children = append(next.parent.children, b)
		open(b)
	}
	return root.flatten(nil)
}

func (b *branch) flatten(lines []*branch) []*branch {
	for _, child := range b.children {
		lines = child.flatten(append(lines, child))
	}
	return lines
}

func (c *contents) tree(out *page) {
	const deepest = 40
	g := newGrid(column{"total", number}, column{"%", number}, column{"self", number}, column{"call", code}, column{"location", location})
	// Markdown drops spaces at the start of a cell.
	step := when(c.Format == Markdown, "·") + when(c.Format != Markdown, " ")
	lines := c.treeLines()
	for _, b := range lines {
		name := strings.Repeat(step, min(b.depth, deepest)) + when(b.skipped > 0, "… ") + clip(b.Name, longestName) + awaitingMark(b.Awaiting, b.Total)
		g.add(c.scale.amount(b.Total), c.scale.share(b.Total), c.scale.amountIfAny(b.Self), name, out.where(&b.Place))
	}
	out.gap()
	out.grid(g)
	if slices.ContainsFunc(lines, func(b *branch) bool { return b.skipped > 0 }) {
		out.indented(gutter, "… stands for frames that only pass the call on; --top 0 shows them, and every call from 0.5%.")
	}
}
