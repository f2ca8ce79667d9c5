package collapsed

import (
	"bufio"
	"cmp"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jsprof/jsprof/internal/safetext"
	"github.com/jsprof/jsprof/profile"
)

// Write writes one line for each distinct stack of bare function names, in
// sorted order. The number is a count of samples; for time that was measured
// and not sampled it is microseconds, and for any other weight the weight itself.
func Write(w io.Writer, p *profile.Profile) error {
	names, tree, nodeOf := nameTree(p)
	values, unit := valuesOf(p)
	sums := make([]int64, len(tree))
	for i, stack := range p.Samples.Stack {
		if values == nil {
			sums[nodeOf[stack]]++
		} else {
			sums[nodeOf[stack]] += values[i]
		}
	}

	order := make([]profile.StackID, len(tree)-1)
	for i := range order {
		order[i] = profile.StackID(i + 1)
	}
	slices.SortFunc(order, func(a, b profile.StackID) int { return cmp.Compare(tree[b].Frame, tree[a].Frame) })
	firstChild, nextSibling := make([]profile.StackID, len(tree)), make([]profile.StackID, len(tree))
	for _, node := range order {
		parent := tree[node].Parent
		firstChild[parent], nextSibling[node] = node, firstChild[parent]
	}

	out := bufio.NewWriter(w)
	var path []byte
	for node := firstChild[0]; node != 0; {
		path = append(path, names[tree[node].Frame]...)
		if sum := sums[node]; sum != 0 {
			if unit > 1 {
				sum = int64(math.Round(float64(sum) / unit))
			}
			line := append(strconv.AppendInt(append(path, ' '), sum, 10), '\n')
			if _, err := out.Write(line); err != nil {
				return err
			}
		}
		path = append(path, ';')
		next := firstChild[node]
		for ; next == 0 && node != 0; node = tree[node].Parent {
			path = path[:len(path)-len(names[tree[node].Frame])-1]
			next = nextSibling[node]
		}
		node = next
	}
	return out.Flush()
}

// valuesOf returns what each sample counts for, nil meaning one, and how many of those make 1 in the output.
func valuesOf(p *profile.Profile) (values []int64, unit float64) {
	if p.Meta.ValueTypes[0].Unit != profile.Nanoseconds {
		return p.Samples.Values[0], 1
	}
	if counts := p.Column(profile.SampleCount); counts != nil || p.Meta.Period > 0 {
		return counts, 1
	}
	return p.Samples.Values[0], float64(time.Microsecond)
}

// nameTree merges the stacks that have the same names. A node's Frame indexes names, which is sorted.
func nameTree(p *profile.Profile) (names []string, tree []profile.Stack, nodeOf []profile.StackID) {
	written := make([]string, len(p.Functions))
	for i, f := range p.Functions {
		written[i] = cmp.Or(strings.TrimSpace(strings.ReplaceAll(safetext.Line(f.Name), ";", ":")), profile.NameUnknown)
	}
	names = slices.Compact(slices.Sorted(slices.Values(written)))
	rank := make([]profile.FrameID, len(written))
	for i, name := range written {
		at, _ := slices.BinarySearch(names, name)
		rank[i] = profile.FrameID(at)
	}
	merged := profile.NewBuilder(profile.Meta{})
	nodeOf = make([]profile.StackID, len(p.Stacks))
	for id := 1; id < len(p.Stacks); id++ {
		s := p.Stacks[id]
		nodeOf[id] = merged.Stack(nodeOf[s.Parent], rank[p.Frames[s.Frame].Function])
	}
	// A line needs a name, even for a sample with no stack.
	nodeOf[0] = merged.Stack(0, rank[0])
	return names, merged.Stacks, nodeOf
}
