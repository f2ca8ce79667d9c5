package analysis

import (
	"cmp"
	"slices"
	"time"

	"github.com/jsprof/jsprof/profile"
)

// Cause is work that the engine did on the program's behalf.
type Cause struct {
	Category profile.Category
	Weight   int64
	// Background is the part with no JavaScript on the stack.
	Background int64
	// Sites are the lines that caused the rest, by weight.
	Sites []Site
}

// Site is a line of JavaScript that caused engine work.
type Site struct {
	Place
	Source profile.SourceID
	Weight int64
	// RegExp names the regular expression that ran, if one did.
	RegExp string
}

var causeCategories = []profile.Category{
	profile.CategoryMegamorphic, profile.CategoryCacheMiss, profile.CategoryDeopt,
	profile.CategoryGC, profile.CategoryCompile, profile.CategoryRegExp,
}

// Causes returns the kinds of engine work that have samples, the heaviest first.
func (w *Weights) Causes() []Cause {
	p := w.Profile
	type key struct {
		onLine
		regexp   profile.FunctionID
		category profile.Category
	}
	categories, places := Categories(p), newPlaces(p)
	// Each stack's innermost frame of JavaScript, and the regular expression that it called.
	script, regexp := make([]profile.FrameID, len(p.Stacks)), make([]profile.FunctionID, len(p.Stacks))
	causes := make([]Cause, len(causeCategories))
	siteOf := map[key]int{}
	for s := profile.StackID(1); int(s) < len(p.Stacks); s++ {
		stack := p.Stacks[s]
		script[s], regexp[s] = script[stack.Parent], regexp[stack.Parent]
		if function := p.FunctionOf(s); isScript(function) {
			script[s], regexp[s] = stack.Frame, 0
		} else if function.Kind == profile.KindRegExp {
			regexp[s] = w.frame(s).Function
		}
		at := slices.Index(causeCategories, categories[s])
		if at < 0 || w.Self[s] == 0 {
			continue
		}
		cause, frame := &causes[at], &p.Frames[script[s]]
		cause.Category = categories[s]
		cause.Weight += w.Self[s]
		if script[s] == 0 {
			cause.Background += w.Self[s]
			continue
		}
		k := key{lineKey(frame), regexp[s], categories[s]}
		site, ok := siteOf[k]
		if !ok {
			row := places.line(frame, k.onLine)
			if frame.Line == 0 {
				row = places.function(frame)
			}
			site, siteOf[k] = len(cause.Sites), len(cause.Sites)
			cause.Sites = append(cause.Sites, Site{Place: row.Place, Source: row.Source, RegExp: p.Functions[k.regexp].Name})
		}
		cause.Sites[site].Weight += w.Self[s]
	}
	causes = slices.DeleteFunc(causes, func(c Cause) bool { return c.Weight == 0 })
	slices.SortStableFunc(causes, func(a, b Cause) int { return cmp.Compare(b.Weight, a.Weight) })
	for _, cause := range causes {
		slices.SortFunc(cause.Sites, func(a, b Site) int {
			if a.Weight != b.Weight {
				return cmp.Compare(b.Weight, a.Weight)
			}
			return cmp.Or(a.Compare(&b.Place), cmp.Compare(a.RegExp, b.RegExp))
		})
	}
	return causes
}

// Events sums up the markers of one kind.
type Events struct {
	Count int
	Total time.Duration
	// Longest holds the longest few, in that order.
	Longest []profile.Marker
}

// FindEvents sums up the markers of one kind, and keeps the longest of them.
func FindEvents(p *profile.Profile, kind profile.MarkerKind, keep int) Events {
	var e Events
	for _, m := range p.Markers {
		if m.Kind != kind {
			continue
		}
		e.Count++
		e.Total += m.Duration
		at := len(e.Longest)
		for at > 0 && e.Longest[at-1].Duration < m.Duration {
			at--
		}
		if at < keep {
			e.Longest = slices.Insert(e.Longest[:min(len(e.Longest), keep-1)], at, m)
		}
	}
	return e
}

// Positions returns the running position of each frame of a stack, innermost first.
func Positions(p *profile.Profile, stack profile.StackID) []Place {
	places := newPlaces(p)
	var positions []Place
	for _, id := range p.AppendFrames(nil, stack) {
		if frame := &p.Frames[id]; frame.Line != 0 {
			positions = append(positions, places.position(frame).Place)
		} else {
			positions = append(positions, places.function(frame).Place)
		}
	}
	return positions
}

// Rates returns the samples per second of a running thread that were asked for, and
// that were reached. Both are 0 if the profile cannot tell.
func Rates(p *profile.Profile) (asked, reached float64) {
	if p.Meta.Period <= 0 || p.Meta.Untimed || p.Meta.ValueTypes[0].Apart() || p.Meta.ValueTypes[0].Unit != profile.Nanoseconds || p.Column(profile.Calls) != nil {
		return 0, 0
	}
	var samples, weight int64
	counts, waits := p.Column(profile.SampleCount), attrSetsWith(p, profile.Waiting)
	categories := Categories(p)
	hasEngine := slices.ContainsFunc(p.Threads, func(t profile.Thread) bool { return t.Engine != "" })
	for i, stack := range p.Samples.Stack {
		// An engine's helper threads have a lower rate by design.
		if hasEngine && p.Threads[p.Samples.Thread[i]].Engine == "" {
			continue
		}
		// Waits, idle stretches and the kernel's unsampled time are measured as a whole.
		measured := waits[p.Samples.Attrs[i]] || categories[stack] == profile.CategoryIdle ||
			p.Stacks[stack].Parent == 0 && p.FunctionOf(stack).Kind == profile.KindKernel
		if !measured {
			samples += valueOr(counts, i, 1)
			weight += p.Samples.Values[0][i]
		}
	}
	if samples <= 0 || weight <= 0 {
		return 0, 0
	}
	return 1 / p.Meta.Period.Seconds(), float64(samples) / time.Duration(weight).Seconds()
}
