package analysis

import (
	"cmp"
	"fmt"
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

	variance [2]float64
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
	Notes []string
	// Warnings tell of a run that crashed or lost samples.
	Warnings []string

	runs [2]run
}

// Compare matches the functions of two runs and tells their changes from noise.
func Compare(before, after *profile.Profile) (*Diff, error) {
	before, after, note, err := inOneUnit(before, after)
	if err != nil {
		return nil, err
	}
	old, current := newRun(before), newRun(after)
	d := &Diff{Before: old.totals, After: current.totals, Drift: 1, runs: [2]run{old, current}}
	if note != "" {
		d.Notes = append(d.Notes, note)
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
	switch t := d.Before.Type; {
	case t.Unit == profile.Nanoseconds:
		d.Drift = judge(d.Rows, float64(time.Millisecond))
	case t == profile.SampleCount:
		d.Drift = judge(d.Rows, 1)
	case t != profile.Calls:
		d.Drift = judge(d.Rows, 0)
	}
	if d.Before.Traced && d.After.Traced {
		for i := range d.Rows {
			row := &d.Rows[i]
			row.Significant = row.Significant || row.CallsBefore != row.CallsAfter
		}
	}
	return d, nil
}

func abs(n int64) int64 { return max(n, -n) }

func (d *Diff) add(place Place, before, after *function) {
	if before.self != 0 || after.self != 0 || before.calls != 0 || after.calls != 0 {
		d.Rows = append(d.Rows, Change{
			Place: place, Before: before.self, After: after.self, CallsBefore: before.calls, CallsAfter: after.calls,
			variance: [2]float64{before.variance, after.variance},
		})
	}
}

// Regressions returns the significant increases of more than percent of the earlier total.
func (d *Diff) Regressions(percent float64) []Change {
	var rows []Change
	for _, row := range d.Rows {
		if row.Significant && row.Name != profile.NameIdle && 100*float64(row.Delta()) > percent*float64(abs(d.Before.Weight)) {
			rows = append(rows, row)
		}
	}
	return rows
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
}

func newRun(p *profile.Profile) run {
	table := Weigh(MergeRealms(p)).Table(ByFunction)
	r := run{profile: p, totals: table.Totals}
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
