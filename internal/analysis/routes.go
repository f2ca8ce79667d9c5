package analysis

import "github.com/jsprof/jsprof/profile"

// NameNoRoute is the row of the samples that served no request, or none that is certain.
const NameNoRoute = "(no route)"

// HasRoutes reports whether a profile says of any sample which route it served.
func HasRoutes(p *profile.Profile) bool { return attrValues(p, profile.AttrRoute) != nil }

func routeRows(p *profile.Profile) []Row {
	var rows []Row
	routes, rowOf := attrValues(p, profile.AttrRoute), map[string]int{}
	for set, sums := range sumSamples(p, p.Samples.Attrs, len(p.AttrSets)) {
		if sums == (Sums{}) {
			continue
		}
		name := NameNoRoute
		if routes != nil && routes[set] != "" {
			name = routes[set]
		}
		at, known := rowOf[name]
		if !known {
			at, rowOf[name] = len(rows), len(rows)
			rows = append(rows, Row{Place: Place{Name: name}})
		}
		rows[at].Add(&sums)
	}
	return rows
}
