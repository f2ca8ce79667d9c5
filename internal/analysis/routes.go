package analysis

import (
	"cmp"
	"math"

	"github.com/jsprof/jsprof/profile"
)

// NameNoRoute is the row of the samples that served no request, or none that is certain.
const NameNoRoute = "(no route)"

// HasRoutes reports whether a profile says of any sample which route it served.
func HasRoutes(p *profile.Profile) bool { return attrValues(p, profile.AttrRoute) != nil }

// routeNames returns the row of each attribute set.
func routeNames(p *profile.Profile) []string {
	names := make([]string, len(p.AttrSets))
	copy(names, attrValues(p, profile.AttrRoute))
	for i := range names {
		names[i] = cmp.Or(names[i], NameNoRoute)
	}
	return names
}

// OnRoute returns the samples of one row of the table by route.
func OnRoute(p *profile.Profile, row string) *profile.Profile {
	s := selection{span: Span{To: math.MaxInt64}}
	for _, name := range routeNames(p) {
		s.attrSets = append(s.attrSets, name == row)
	}
	return s.of(p)
}

func routeRows(p *profile.Profile) []Row {
	var rows []Row
	names, rowOf := routeNames(p), map[string]int{}
	for set, sums := range sumSamples(p, p.Samples.Attrs, len(p.AttrSets)) {
		if sums == (Sums{}) {
			continue
		}
		name := names[set]
		at, known := rowOf[name]
		if !known {
			at, rowOf[name] = len(rows), len(rows)
			rows = append(rows, Row{Place: Place{Name: name}})
		}
		rows[at].Add(&sums)
	}
	return rows
}
