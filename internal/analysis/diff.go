package analysis

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/jsprof/jsprof/profile"
)

// Change is one function in two profiles.
type Change struct {
	// Place is the function's in the later profile, if it ran there.
	Place
	// Before and After are self weights.
	Before, After           int64
	CallsBefore, CallsAfter int64
	// Significant is set if noise does not explain the difference.
	Significant bool
	// Moved is set for a significant change that others make up for, and Undecided for
	// a large one that may as well be the machine's.
	Moved, Undecided bool
	// WentTo splits the change of a row of own code.
	WentTo Parts

	variance [2]float64
	// sides are the function in each run; one may be empty.
	sides [2]*function
}

// Delta returns how much the function grew.
func (c *Change) Delta() int64 { return c.After - c.Before }

// Diff compares two profiles.
type Diff struct {
	Before, After Totals
	// Rows are ordered by the size of their change, descending.
	Rows []Change
	// Drift is the factor by which unchanged functions grew, as when the machine was slower.
	Drift float64
	// Growth is the sum of the significant changes, less the time that only moved; 0 if noise explains it.
	Growth int64
	// Undecided is a change of the total that the machine's speed could explain as well as the program.
	Undecided int64
	// Dominant is set if one row holds nearly all the weight, so that nothing shows the machine's speed.
	Dominant *Change
	// Own compares the user's functions, each with all that it calls. It is nil if the runs have none.
	Own *Diff
	// Paired is set if the profiles merge runs that were recorded in turn.
	Paired *Paired
	Notes  []string
	// Warnings tell of a run that crashed or lost samples.
	Warnings []string

	runs [2]run
}

// Compare matches the functions of two runs and tells their changes from noise.
func Compare(before, after *profile.Profile) (*Diff, error) { return compare(before, after, nil) }

// Compare is like the function, and also compares the user's own code. paired may be nil.
func (o Own) Compare(before, after *profile.Profile, paired *Paired) (*Diff, error) {
	d, err := compare(before, after, paired)
	if err == nil && o.Has(before) && o.Has(after) && attrValues(after, AttrWentTo) == nil && d.Before.Type != profile.Calls {
		d.Own, err = compare(o.Fold(Fold(before)), o.Fold(Fold(after)), paired)
	}
	return d, err
}

func compare(before, after *profile.Profile, paired *Paired) (*Diff, error) {
	before, after, note, err := inOneUnit(before, after)
	if err != nil {
		return nil, err
	}
	old, current := newRun(before), newRun(after)
	d := &Diff{Before: old.totals, After: current.totals, Drift: 1, Paired: paired, runs: [2]run{old, current}}
	if note != "" {
		d.Notes = append(d.Notes, note)
	}
	for side, name := range []string{"BEFORE", "AFTER"} {
		for _, warning := range d.runs[side].totals.Warnings(&d.runs[side].profile.Meta) {
			d.Warnings = append(d.Warnings, name+": "+warning)
		}
	}
	pairFunctions(old.functions, current.functions)
	for _, f := range current.functions {
		d.add(f.Place, cmp.Or(f.partner, &function{}), f)
	}
	for _, f := range old.functions {
		if f.partner == nil {
			d.add(f.Place, f, &function{})
		}
	}
	slices.SortStableFunc(d.Rows, func(a, b Change) int {
		return cmp.Or(cmp.Compare(abs(b.Delta()), abs(a.Delta())),
			cmp.Compare(abs(b.CallsAfter-b.CallsBefore), abs(a.CallsAfter-a.CallsBefore)), a.Compare(&b.Place))
	})
	d.Drift = d.judge(d.Rows)
	if d.Before.Traced && d.After.Traced {
		for i := range d.Rows {
			row := &d.Rows[i]
			row.Significant = row.Significant || row.CallsBefore != row.CallsAfter
		}
	}
	d.findGrowth()
	d.findUndecided()
	return d, nil
}

// judge marks the rows that are significant, and returns the likeliest drift as a factor.
func (d *Diff) judge(rows []Change) float64 {
	drift := usualDrift
	if d.Paired != nil {
		drift = d.Paired.drift()
	}
	switch t := d.Before.Type; {
	case t.Unit == profile.Nanoseconds:
		return judge(rows, float64(time.Millisecond), drift)
	case t == profile.SampleCount:
		return judge(rows, 1, drift)
	case t != profile.Calls:
		return judge(rows, 0, drift)
	}
	for i := range rows {
		rows[i].Significant = rows[i].Delta() != 0
	}
	return 1
}

func abs(n int64) int64 { return max(n, -n) }

func (d *Diff) add(place Place, before, after *function) {
	if before.self == 0 && after.self == 0 && before.calls == 0 && after.calls == 0 {
		return
	}
	row := Change{
		Place: place, Before: before.self, After: after.self, CallsBefore: before.calls, CallsAfter: after.calls,
		WentTo: maps.Clone(after.wentTo), variance: [2]float64{before.variance, after.variance}, sides: [2]*function{before, after},
	}
	for name, weight := range before.wentTo {
		row.WentTo.Add(name, -weight)
	}
	d.Rows = append(d.Rows, row)
}

// inOneUnit gives both profiles a weight of one unit.
func inOneUnit(before, after *profile.Profile) (_, _ *profile.Profile, note string, err error) {
	a, b := before.Meta.ValueTypes[0], after.Meta.ValueTypes[0]
	traced := func(p *profile.Profile) bool { return slices.Contains(p.Meta.ValueTypes, profile.Calls) }
	sampled := func(t profile.ValueType) bool { return t == profile.SampleCount || t.Unit == profile.Nanoseconds }
	switch {
	case a == b:
		return before, after, "", nil
	case traced(before) && traced(after):
		return weighedBy(before, profile.Calls), weighedBy(after, profile.Calls), "Only one trace has times, so calls are compared.", nil
	case a.Unit == profile.Nanoseconds && b.Unit == profile.Nanoseconds:
		return before, after, fmt.Sprintf("The first profile measures %s time and the second %s time.", a.Name, b.Name), nil
	case sampled(a) && sampled(b) && !traced(before) && !traced(after):
		return weighedBy(before, profile.SampleCount), weighedBy(after, profile.SampleCount),
			"Only one profile has times, so samples are compared. That is right only if both were taken at one rate.", nil
	}
	return nil, nil, "", fmt.Errorf("cannot compare a profile of %s (%s) with one of %s (%s); record both runs in the same way", a.Name, a.Unit, b.Name, b.Unit)
}

func weighedBy(p *profile.Profile, t profile.ValueType) *profile.Profile {
	column := p.Column(t)
	if column == nil {
		column = slices.Repeat([]int64{1}, p.Samples.Len())
	}
	out := *p
	out.Meta.ValueTypes, out.Samples.Values = []profile.ValueType{t}, [][]int64{column}
	return &out
}

// function is a row of one run. Realms and scripts with one URL are added up, since
// their numbers mean nothing in another run.
type function struct {
	Place
	self, calls int64
	wentTo      Parts
	// variance is what sampling alone gives self.
	variance float64
	// text returns how the function's source starts, if that is known.
	text    func() string
	partner *function
}

type run struct {
	profile   *profile.Profile
	totals    Totals
	functions []*function
	byID      map[profile.FunctionID]*function
}

func newRun(p *profile.Profile) run {
	table := Weigh(MergeRealms(p)).Table(ByFunction)
	r := run{profile: p, totals: table.Totals, byID: map[profile.FunctionID]*function{}}
	variances, sources := samplingVariances(p), NewSources(p)
	byPlace := map[Place]*function{}
	for i := range table.Rows {
		row := &table.Rows[i]
		row.Version = 0
		f := byPlace[row.Place]
		if f == nil {
			f = &function{Place: row.Place, text: func() string { return sources.fingerprint(row.Source, row.Line, row.Column) }}
			byPlace[row.Place], r.functions = f, append(r.functions, f)
		}
		f.self, f.calls, f.variance = f.self+row.Self, f.calls+row.Calls, f.variance+variances[row.Function]
		r.byID[row.Function] = f
		for name, weight := range row.WentTo {
			f.wentTo.Add(name, weight)
		}
	}
	return r
}

// samplingVariances treats each function's samples as a Poisson count, whose
// variance is the sum of their squared weights.
func samplingVariances(p *profile.Profile) []float64 {
	variances := make([]float64, len(p.Functions))
	counts, waits := p.Column(profile.SampleCount), attrSetsWith(p, profile.Waiting)
	timed := p.Meta.ValueTypes[0].Unit == profile.Nanoseconds
	for i, stack := range p.Samples.Stack {
		weight := float64(abs(p.Samples.Values[0][i]))
		each := weight / float64(max(valueOr(counts, i, 1), 1))
		// A long wait or trace event was measured, and is no single lucky draw.
		if timed && (waits[p.Samples.Attrs[i]] || p.Meta.Period == 0 && counts == nil) {
			each = min(each, float64(cmp.Or(p.Meta.Period, longSample)))
		}
		variances[p.Frames[p.Stacks[stack].Frame].Function] += weight * each
	}
	return variances
}
