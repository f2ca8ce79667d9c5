package collapsed

import (
	"bufio"
	"cmp"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jsprof/jsprof/internal/text/safetext"
	"github.com/jsprof/jsprof/profile"
)

// Write writes one line for each distinct stack of bare function names, in
// sorted order, with its weight. Time is given in samples if those draw the
// same flame graph, and otherwise in microseconds.
func Write(w io.Writer, p *profile.Profile) error {
	names, tree, nodeOf := nameTree(p)
	sums := weigh(p, tree, nodeOf)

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

// weigh returns the number to write for each node.
func weigh(p *profile.Profile, tree []profile.Stack, nodeOf []profile.StackID) []int64 {
	weights, samples := make([]int64, len(tree)), make([]int64, len(tree))
	counts := p.Column(profile.SampleCount)
	for i, stack := range p.Samples.Stack {
		weights[nodeOf[stack]] += p.Samples.Values[0][i]
		if counts == nil {
			samples[nodeOf[stack]]++
		} else {
			samples[nodeOf[stack]] += counts[i]
		}
	}
	if p.Meta.ValueTypes[0].Unit != profile.Nanoseconds {
		return weights
	}
	if sampled := counts != nil || p.Meta.Period > 0; sampled && sameShares(tree, weights, samples) {
		return samples
	}
	for node, weight := range weights {
		weights[node] = time.Duration(weight).Round(time.Microsecond).Microseconds()
	}
	return weights
}

// sameShares reports whether every box of a flame graph, and every function's own part, is as wide by a as by b.
func sameShares(tree []profile.Stack, a, b []int64) bool {
	const tolerance = 0.02
	var totalA, totalB float64
	for node := range tree {
		totalA, totalB = totalA+float64(a[node]), totalB+float64(b[node])
	}
	below, own := make([]float64, len(tree)), map[profile.FrameID]float64{}
	for node := len(tree) - 1; node > 0; node-- {
		off := float64(a[node])/totalA - float64(b[node])/totalB
		if off != 0 {
			own[tree[node].Frame] += off
		}
		below[node] += off
		below[tree[node].Parent] += below[node]
	}
	isOff := func(off float64) bool { return !(math.Abs(off) <= tolerance) }
	return !slices.ContainsFunc(below, isOff) && !slices.ContainsFunc(slices.Collect(maps.Values(own)), isOff)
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
