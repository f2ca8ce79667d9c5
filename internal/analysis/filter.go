package analysis

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/jsprof/jsprof/profile"
)

// Filter selects from a profile. The zero value keeps every sample and folds its frames.
type Filter struct {
	// Threads keeps the threads that one of these names; see [MatchThreads].
	Threads  []string
	From, To Instant
	// Focus keeps the samples with a matching function in their stack, and Ignore
	// drops them; see [Match]. Both see the stacks after [Fold], even with [OwnFrames].
	Focus, Ignore string
	// Title keeps one titled profile.
	Title string
	// Labels keeps the samples that have all of these attributes.
	Labels Labels
	// Value names the weight, if not the profile's first; see [WithValue].
	Value string
	// OtherValues keeps the samples of all values, for a format that holds several, unless Value names one.
	OtherValues bool
	Frames      Frames
	// Own names more code as the user's own, and Files tells which module imports which.
	Own         Own
	Files       ModuleFiles
	MergeRealms bool
}

// Apply returns what the filter keeps of p, sharing memory with it. Times still
// count from p's start, and the tables keep rows that nothing uses any more.
func (f *Filter) Apply(p *profile.Profile) (*profile.Profile, error) {
	if f.Value != "" || !f.OtherValues {
		var err error
		if p, err = WithValue(p, f.Value); err != nil {
			return nil, err
		}
	}
	if f.Frames != AllFrames {
		p = Fold(p)
	}
	if f.MergeRealms {
		p = MergeRealms(p)
	}
	if f.Selects() {
		s, err := f.selection(p)
		if err != nil {
			return nil, err
		}
		p = s.of(p)
	}
	if f.Frames == OwnFrames {
		p = f.FoldOwn(p)
	}
	return p, nil
}

// FoldOwn is the last step of [Filter.Apply] for [OwnFrames].
func (f *Filter) FoldOwn(p *profile.Profile) *profile.Profile {
	return f.Own.Fold(NameLoading(p, f.Files))
}

// Selects reports whether the filter can drop samples.
func (f *Filter) Selects() bool {
	return len(f.Threads) > 0 || f.From.IsSet() || f.To.IsSet() || f.Focus != "" || f.Ignore != "" || f.Title != "" || len(f.Labels) > 0
}

// Span is a stretch of a profile's time. It holds To but not From, since a sample
// stands for the time that leads up to it.
type Span struct{ From, To time.Duration }

func (s Span) holds(t time.Duration) bool { return (t > s.From || s.From <= 0) && t <= s.To }

// Span returns the part of the recording's time that the filter keeps.
func (f *Filter) Span(meta *profile.Meta) Span {
	span, _ := f.span(meta) // Apply has reported the error
	to := min(max(span.To, 0), meta.Duration)
	return Span{min(max(span.From, 0), to), to}
}

func (f *Filter) span(meta *profile.Meta) (span Span, err error) {
	if span.From, err = f.From.since(meta, 0); err != nil {
		return span, err
	}
	if span.To, err = f.To.since(meta, math.MaxInt64); err != nil {
		return span, err
	}
	if f.From.IsSet() && span.To < span.From {
		return span, fmt.Errorf("--to %s is before --from %s", &f.To, &f.From)
	}
	return span, nil
}

// selection is a filter resolved against one profile. A nil set keeps everything.
type selection struct {
	span                      Span
	threads, stacks, attrSets []bool
	title                     string
}

func (f *Filter) selection(p *profile.Profile) (s selection, err error) {
	if s.span, err = f.span(&p.Meta); err != nil {
		return s, err
	}
	if len(f.Threads) > 0 {
		if s.threads, err = MatchThreads(p, f.Threads); err != nil {
			return s, err
		}
	}
	if s.title = f.Title; s.title != "" {
		if titles := titleNames(p); !slices.Contains(titles, s.title) {
			return s, fmt.Errorf("no profile is titled %q; %s", s.title, choices("titles", titles))
		}
		s.attrSets = attrSetsWith(p, profile.Attr{Key: profile.AttrTitle, Value: s.title})
	}
	if s.attrSets, err = f.Labels.narrow(p, s.attrSets); err != nil {
		return s, err
	}
	if f.Focus != "" {
		if s.stacks, err = focusedStacks(p, f.Focus); err != nil {
			return s, err
		}
	}
	if f.Ignore != "" {
		kept := stacksWith(p, Match(p, f.Ignore))
		for i, ignored := range kept {
			kept[i] = !ignored && keeps(s.stacks, profile.StackID(i))
		}
		s.stacks = kept
	}
	return s, nil
}

func (s *selection) of(p *profile.Profile) *profile.Profile {
	out := *p
	out.Samples, out.Markers = s.samples(p), s.markers(p)
	return &out
}

func keeps[ID ~uint32](set []bool, id ID) bool { return set == nil || set[id] }

// longSample is the length above which a sample of wall time is a measured stretch,
// such as a wait or a trace event, that the edge of a span should cut.
const longSample = 20 * time.Millisecond

func (s *selection) samples(p *profile.Profile) profile.Samples {
	in := &p.Samples
	cuts := p.Meta.ValueTypes[0] == profile.WallTime && !p.Meta.Untimed && p.Column(profile.Calls) == nil
	type cut struct {
		row          int
		time, weight time.Duration
	}
	var kept keptRows
	var shortened []cut
	for i, t := range in.Time {
		if !keeps(s.threads, in.Thread[i]) || !keeps(s.stacks, in.Stack[i]) || !keeps(s.attrSets, in.Attrs[i]) {
			continue
		}
		if weight := time.Duration(in.Values[0][i]); cuts && weight > max(longSample, 2*p.Meta.Period) {
			from, to := t-weight, min(t, s.span.To)
			if s.span.From > 0 {
				from = max(from, s.span.From)
			}
			if to <= from {
				continue
			} else if to-from != weight {
				shortened = append(shortened, cut{kept.count, to, to - from})
			}
		} else if !s.span.holds(t) {
			continue
		}
		kept.add(i)
	}
	out := profile.Samples{Time: pick(in.Time, kept), Thread: pick(in.Thread, kept), Stack: pick(in.Stack, kept), Attrs: pick(in.Attrs, kept)}
	for _, column := range in.Values {
		out.Values = append(out.Values, pick(column, kept))
	}
	if shortened != nil {
		out.Time, out.Values[0] = slices.Clone(out.Time), slices.Clone(out.Values[0])
	}
	for _, c := range shortened {
		out.Time[c.row], out.Values[0][c.row] = c.time, int64(c.weight)
	}
	return out
}

// keptRows holds ascending row numbers as runs, each from its first row to the one after its last.
type keptRows struct {
	runs  [][2]int
	count int
}

func (k *keptRows) add(row int) {
	if k.count++; k.count == 1 || k.runs[len(k.runs)-1][1] != row {
		k.runs = append(k.runs, [2]int{row, row})
	}
	k.runs[len(k.runs)-1][1]++
}

// pick shares the column's memory if the rows are one run, as those of a span of time often are.
func pick[T any](column []T, rows keptRows) []T {
	if len(rows.runs) == 1 {
		return slices.Clip(column[rows.runs[0][0]:rows.runs[0][1]])
	}
	picked := slices.Grow([]T(nil), rows.count)
	for _, run := range rows.runs {
		picked = append(picked, column[run[0]:run[1]]...)
	}
	return picked
}

func (s *selection) markers(p *profile.Profile) []profile.Marker {
	inTitle := titleSpans(p, s.title)
	var out []profile.Marker
	for _, m := range slices.Concat(HeldAt(p, s.span.From), p.Markers) {
		// A function stays unoptimized, so that marker holds from its time on.
		lasts := m.Kind == profile.MarkerOptDisabled
		switch {
		case m.Thread != 0 && !keeps(s.threads, m.Thread):
		case m.Stack != 0 && !keeps(s.stacks, m.Stack):
		case m.Time > s.span.To, !lasts && m.Time+m.Duration < s.span.From:
		case s.title != "" && m.Kind == profile.MarkerProfile && m.Name != s.title:
		case s.title != "" && !lasts && !inTitle(m.Time):
		default:
			out = append(out, m)
		}
	}
	return out
}

// choices ends an error message with what the user could have asked for.
func choices(what string, names []string) string {
	const most = 8
	switch {
	case len(names) == 0:
		return "there are no " + what
	case len(names) > most:
		return fmt.Sprintf("the %s are %q and %d more", what, names[:most], len(names)-most)
	default:
		return fmt.Sprintf("the %s are %q", what, names)
	}
}
