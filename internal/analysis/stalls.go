package analysis

import (
	"cmp"
	"slices"
	"time"

	"github.com/jsprof/jsprof/profile"
)

// Stalls are those that one line of the user's own code led to.
type Stalls struct {
	Count   int
	Total   time.Duration
	Longest profile.Marker
	// Own is the innermost frame of the user's own code in their stacks, or else the innermost of all.
	Own profile.StackID
}

// GroupStalls returns a profile's stalls, with the group that took the most time first.
func GroupStalls(p *profile.Profile, own Own) (groups []Stalls) {
	type key struct {
		function profile.FunctionID
		line     int32
	}
	var isOwn []bool
	index := map[key]int{}
	for _, m := range p.Markers {
		if m.Kind != profile.MarkerStall {
			continue
		}
		if isOwn == nil {
			isOwn = own.Functions(p)
		}
		stack := m.Stack
		for stack != 0 && !isOwn[p.Frames[p.Stacks[stack].Frame].Function] {
			stack = p.Stacks[stack].Parent
		}
		stack = cmp.Or(stack, m.Stack)
		frame := &p.Frames[p.Stacks[stack].Frame]
		k := key{function: frame.Function}
		// Where the function itself ran, its heaviest line differs by chance.
		if stack != m.Stack {
			k.line = frame.Line
		}
		at, known := index[k]
		if !known {
			at, index[k], groups = len(groups), len(groups), append(groups, Stalls{})
		}
		g := &groups[at]
		g.Count, g.Total = g.Count+1, g.Total+m.Duration
		if m.Duration > g.Longest.Duration {
			g.Longest, g.Own = m, stack
		}
	}
	slices.SortStableFunc(groups, func(a, b Stalls) int { return cmp.Compare(b.Total, a.Total) })
	return groups
}
