// Package hosttest adds up profiles for the tests of host and its engines.
package hosttest

import (
	"slices"
	"strings"

	"github.com/jsprof/jsprof/profile"
)

// Path spells a stack from the outside in, as "a > b > c".
func Path(p *profile.Profile, stack profile.StackID) string {
	var names []string
	for ; stack != 0; stack = p.Stacks[stack].Parent {
		names = append(names, p.FunctionOf(stack).Name)
	}
	slices.Reverse(names)
	return strings.Join(names, " > ")
}

// Weights are the values of one column, by [Path].
type Weights map[string]int64

// Weigh adds up a column over the samples that have a title or, for "", over all.
func Weigh(p *profile.Profile, column profile.ValueType, title string) Weights {
	weights, paths := Weights{}, map[profile.StackID]string{}
	for i, value := range p.Column(column) {
		stack := p.Samples.Stack[i]
		if value == 0 || title != "" && !slices.Contains(p.AttrSets[p.Samples.Attrs[i]], profile.Attr{Key: profile.AttrTitle, Value: title}) {
			continue
		}
		if paths[stack] == "" {
			paths[stack] = Path(p, stack)
		}
		weights[paths[stack]] += value
	}
	return weights
}

// Sum adds up the paths that keep accepts.
func (w Weights) Sum(keep func(path string) bool) (sum int64) {
	for path, weight := range w {
		if keep(path) {
			sum += weight
		}
	}
	return sum
}

// Self is the weight of the paths that end in these frames.
func (w Weights) Self(frames string) int64 {
	return w.Sum(func(path string) bool { return strings.HasSuffix(" > "+path, " > "+frames) })
}

// Total is the weight of the paths that have these frames.
func (w Weights) Total(frames string) int64 {
	return w.Sum(func(path string) bool { return strings.Contains(" > "+path+" > ", " > "+frames+" > ") })
}

// Share gives a weight as a part of all.
func (w Weights) Share(weight int64) float64 {
	return float64(weight) / float64(w.Sum(func(string) bool { return true }))
}
