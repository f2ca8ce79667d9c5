package analysis

import (
	"math"
	"slices"

	"github.com/jsprof/jsprof/profile"
)

// findGrowth tests the rows that changed as one, together with those that may have given them
// their time. Renaming, extracting and inlining change rows, and leave that sum as it was.
func (d *Diff) findGrowth() {
	member, files := make([]bool, len(d.Rows)), map[string]bool{}
	grew := false
	for i := range d.Rows {
		if row := &d.Rows[i]; row.Significant && row.Name != profile.NameIdle {
			member[i], files[row.File], grew = true, true, grew || row.Delta() > 0
		}
	}
	hasDonor := grew && d.addDonors(member)
	var group Change
	var others []Change
	for i, row := range d.Rows {
		if !member[i] && (row.File == "" || !files[row.File] || row.Before != 0 && row.After != 0) {
			others = append(others, row)
			continue
		}
		hasDonor = hasDonor || row.Delta() < 0
		group.Before, group.After = group.Before+row.Before, group.After+row.After
		group.variance[0], group.variance[1] = group.variance[0]+row.variance[0], group.variance[1]+row.variance[1]
	}
	d.Growth = group.Delta()
	if !grew || !hasDonor {
		return
	}
	others = append(others, group)
	d.judge(others)
	if !others[len(others)-1].Significant {
		d.Growth = 0
	}
	for i := range d.Rows {
		d.Rows[i].Moved = member[i] && d.Rows[i].Significant && d.Growth == 0
	}
}

// addDonors adds the callers and callees of the rows that grew, where they are so large that
// noise would hide their loss of as much. It reports whether there were any.
func (d *Diff) addDonors(member []bool) (found bool) {
	const deviations, scatter = 2.5, 0.03
	rowOf := map[*function]int{}
	for i := range d.Rows {
		rowOf[d.Rows[i].sides[0]], rowOf[d.Rows[i].sides[1]] = i, i
	}
	consider := func(grown, donor *function) {
		g, known := rowOf[grown]
		at, weighs := rowOf[donor]
		if !known || !weighs || member[at] || !d.Rows[g].Significant || d.Rows[g].Delta() <= 0 {
			return
		}
		row := &d.Rows[at]
		loss := float64(row.Before)*max(1, d.Drift) - float64(row.After)
		if loss+deviations*math.Sqrt(row.variance[0]+row.variance[1]+math.Pow(scatter*float64(row.Before), 2)) >= float64(d.Rows[g].Delta()) {
			member[at], found = true, true
		}
	}
	d.runs[0].eachCall(consider)
	d.runs[1].eachCall(func(caller, callee *function) { consider(callee, caller) })
	return found
}

// eachCall visits each function that a sample ends in, with its nearest caller that is JavaScript and in both runs.
func (r *run) eachCall(visit func(caller, callee *function)) {
	p := r.profile
	functionOf := func(s profile.StackID) *function { return r.byID[p.Frames[p.Stacks[s].Frame].Function] }
	lasting := make([]*function, len(p.Stacks))
	for s := profile.StackID(1); int(s) < len(lasting); s++ {
		if lasting[s] = functionOf(s); lasting[s] == nil || lasting[s].partner == nil || lasting[s].Kind != profile.KindJS {
			lasting[s] = lasting[p.Stacks[s].Parent]
		}
	}
	for _, s := range p.Samples.Stack {
		visit(lasting[p.Stacks[s].Parent], functionOf(s))
	}
}

// findUndecided sets apart the change of the total that no significant row accounts for.
func (d *Diff) findUndecided() {
	const leastShare, fewest, dominantShare = 0.04, 20, 0.8
	rest, before := -d.Growth, int64(0)
	for i := range d.Rows {
		if row := &d.Rows[i]; row.Name != profile.NameIdle {
			rest, before = rest+row.Delta(), before+row.Before
		}
	}
	share := math.Abs(float64(rest)) / float64(before)
	// Runs in turn measure the machine, and it has no say in bytes or calls.
	timed := d.Before.Type.Unit == profile.Nanoseconds || d.Before.Type == profile.SampleCount
	if d.Paired != nil || !timed || before <= 0 || share < leastShare || share*float64(d.Before.Samples) < fewest {
		return
	}
	d.Undecided = rest
	for i := range d.Rows {
		row := &d.Rows[i]
		row.Undecided = !row.Significant && row.Name != profile.NameIdle && float64(row.Delta())/float64(rest) >= 0.1
		if row.Undecided && float64(row.Before) >= dominantShare*float64(before) {
			d.Dominant, d.Drift = row, 1
		}
	}
}

// Regression is a function that grew, and by how much beyond the time that moved there.
type Regression struct {
	Place
	Growth int64
}

// Regressions returns those of more than percent of the earlier total. Those of the user's own code come first.
func (d *Diff) Regressions(percent float64) []Regression {
	var rows []Regression
	if d.Own != nil {
		rows = d.Own.Regressions(percent)
	}
	own := len(rows)
	for _, row := range d.Rows {
		growth := min(row.Delta(), d.Growth)
		if row.Significant && row.Name != profile.NameIdle && 100*float64(growth) > percent*float64(abs(d.Before.Weight)) {
			rows = append(rows, Regression{Place: row.Place, Growth: growth})
		}
	}
	// A label for a whole package names less than its function does.
	if own > 0 && own < len(rows) && rows[0].Kind != profile.KindJS {
		rows = slices.Concat(rows[own:], rows[:own])
	}
	return rows
}
