package analysis

import (
	"cmp"
	"maps"
	"slices"
	"sort"
	"time"

	"github.com/jsprof/jsprof/profile"
)

func titleNames(p *profile.Profile) []string {
	names := map[string]bool{}
	for _, set := range p.AttrSets {
		for _, attr := range set {
			if attr.Key == profile.AttrTitle {
				names[attr.Value] = true
			}
		}
	}
	for i := range p.Markers {
		if m := &p.Markers[i]; m.Kind == profile.MarkerProfile {
			names[m.Name] = true
		}
	}
	return slices.Sorted(maps.Keys(names))
}

// titleSpans returns a test for whether a profile with this title was running.
func titleSpans(p *profile.Profile, title string) func(time.Duration) bool {
	var spans []Span
	for i := range p.Markers {
		if m := &p.Markers[i]; m.Kind == profile.MarkerProfile && m.Name == title {
			spans = append(spans, Span{m.Time, m.Time + m.Duration})
		}
	}
	slices.SortFunc(spans, func(a, b Span) int { return cmp.Compare(a.From, b.From) })
	for i := 1; i < len(spans); i++ {
		spans[i].To = max(spans[i].To, spans[i-1].To)
	}
	return func(t time.Duration) bool {
		started := sort.Search(len(spans), func(i int) bool { return spans[i].From > t })
		return len(spans) == 0 || started > 0 && t <= spans[started-1].To
	}
}

// Titles returns a row for each title that a sample carries. They may overlap.
func Titles(p *profile.Profile) []Row {
	names := titleNames(p)
	if len(names) == 0 {
		return nil
	}
	bySet := sumSamples(p, p.Samples.Attrs, len(p.AttrSets))
	rows := make([]Row, len(names))
	for set, attrs := range p.AttrSets {
		for i, attr := range attrs {
			if attr.Key == profile.AttrTitle && !slices.Contains(attrs[:i], attr) {
				at, _ := slices.BinarySearch(names, attr.Value)
				rows[at].Name = attr.Value
				rows[at].Add(&bySet[set])
			}
		}
	}
	return sorted(slices.DeleteFunc(rows, func(r Row) bool { return r.Sums == Sums{} }))
}
