package testenv

import (
	"slices"
	"strings"

	"github.com/jsprof/jsprof/profile"
)

// SumChains adds up a column by the innermost links of each stack, named as "caller>callee".
// A title other than "" keeps only the samples that have it.
func SumChains(p *profile.Profile, column profile.ValueType, links int, title string) map[string]int64 {
	result := map[string]int64{}
	for i, value := range p.Column(column) {
		if value == 0 || title != "" && !slices.Contains(p.AttrSets[p.Samples.Attrs[i]], profile.Attr{Key: profile.AttrTitle, Value: title}) {
			continue
		}
		var names []string
		for s := p.Samples.Stack[i]; s != 0 && len(names) < links; s = p.Stacks[s].Parent {
			names = slices.Insert(names, 0, p.FunctionOf(s).Name)
		}
		result[strings.Join(names, ">")] += value
	}
	return result
}
