package analysis

import (
	"cmp"
	"math"
	"slices"

	"github.com/jsprof/jsprof/profile"
)

// Two runs of one program differ in three ways: sampling draws other samples; the whole
// machine is faster or slower (drift); and each function has its own luck with caches
// and the compiler (scatter). Drift and scatter are unknown, so each row is tested against
// all of their plausible values, weighed by how well they explain the other rows.
const (
	// falseAlarms bounds the chance that two unchanged runs show any significant row.
	falseAlarms = 0.03

	// Drift is a logarithm. A change that all functions share is real beyond maxDrift.
	usualDrift = 0.045
	maxDrift   = 0.25
	driftStep  = 0.01

	// changedShare is the chance that a row really changed, and so says nothing about the rest.
	changedShare = 0.05
	usualChange  = 0.4
	// engineScatter is added for the collector, the compilers and start-up, whose work follows timing.
	engineScatter = 0.1
	// A row with fewer samples than this in both runs together is never significant.
	fewestSamples = 12
)

// timingBound are the rows that get engineScatter.
var timingBound = []string{profile.NameGC, NameCompiler, NameNative, "(file I/O)", "(DNS)", "(node:)"}

// scatters are relative standard deviations, each with the share of programs that show it.
var scatters = []struct{ deviation, share float64 }{{0.01, 0.7}, {0.03, 0.27}, {0.06, 0.025}, {0.12, 0.001}, {0.24, 0.00001}}

// conditions are one guess at the noise between two runs.
type conditions struct {
	drift, scatter float64
	// factor is exp(drift).
	factor float64
	// support is the logarithm of how well the guess fits all rows, up to a constant.
	support float64
}

// plausibleConditions scales the drifts that it tries to the usual one.
func plausibleConditions(usual float64) []conditions {
	var all []conditions
	steps := int(maxDrift / driftStep)
	for step := -steps; step <= steps; step++ {
		drift := float64(step) * driftStep * usual / usualDrift
		// Student's t with four degrees of freedom, since a busy machine is no rarity.
		prior := -2.5 * math.Log1p(drift*drift/(4*usual*usual))
		for _, s := range scatters {
			all = append(all, conditions{drift, s.deviation, math.Exp(drift), prior + math.Log(s.share)})
		}
	}
	return all
}

// observation is a row with enough samples to test.
type observation struct {
	row           *Change
	before, after float64
	// grain is the weight of one sample in each run.
	grain [2]float64
	// luck is the standard deviation of weight that one event, such as a late compilation, adds.
	luck float64
	// scatter is what the row has beyond that of all rows.
	scatter float64
}

// luck grows with a function's weight, but only as far as the length of one such
// event, and stays a small part of the run.
func luck(weight, total, millisecond float64) float64 {
	return min(5*millisecond+weight/8, 16*millisecond, total/200)
}

// deviation returns the row's relative change beyond the drift, from -2 to 2, and the
// standard deviation that this has if the function is unchanged.
func (o *observation) deviation(c *conditions) (change, sd float64) {
	before := o.before * c.factor
	mean := (before + o.after) / 2
	return (o.after - before) / mean, math.Sqrt((o.grain[0]*c.factor+o.grain[1]+o.luck*o.luck/mean)/mean + c.scatter*c.scatter + o.scatter*o.scatter)
}

// fit is the logarithm of the density of the row's change.
func (o *observation) fit(c *conditions) float64 {
	change, sd := o.deviation(c)
	z := change / sd
	return math.Log((1-changedShare)*math.Exp(-z*z/2)/(sd*math.Sqrt(2*math.Pi)) + changedShare*math.Exp(-math.Abs(change)/usualChange)/(2*usualChange))
}

// chance returns how often an unchanged function would differ as much as this row does.
func (o *observation) chance(all []conditions, best float64) float64 {
	var above, total float64
	for i := range all {
		c := &all[i]
		// No single row moves the support of a guess by anything like this much.
		if c.support < best-40 {
			continue
		}
		weight := math.Exp(c.support - best - o.fit(c))
		change, sd := o.deviation(c)
		above += weight * math.Erfc(change/sd/math.Sqrt2) / 2
		total += weight
	}
	// Time counts, not only shares: a row whose own weight did not move that way is unchanged.
	switch change, sd := o.deviation(&conditions{factor: 1}); {
	case change > 2*sd:
		return 2 * above / total
	case change < -2*sd:
		return 2 * (1 - above/total)
	default:
		return 1
	}
}

func observe(rows []Change, millisecond float64) (observations []observation, weight float64) {
	var weights, variances [2]float64
	sizes := func(row *Change) [2]float64 { return [2]float64{float64(abs(row.Before)), float64(abs(row.After))} }
	for i := range rows {
		for side, size := range sizes(&rows[i]) {
			weights[side] += size
			variances[side] += rows[i].variance[side]
		}
	}
	usual := (variances[0] + variances[1]) / (weights[0] + weights[1])
	for i := range rows {
		row, size := &rows[i], sizes(&rows[i])
		o := observation{row: row, before: size[0], after: size[1], grain: [2]float64{usual, usual}}
		for side := range size {
			if size[side] > 0 {
				o.grain[side] = row.variance[side] / size[side]
			} else if weights[side] > 0 {
				o.grain[side] = variances[side] / weights[side]
			}
		}
		if o.before/o.grain[0]+o.after/o.grain[1] >= fewestSamples {
			o.luck = luck((o.before+o.after)/2, (weights[0]+weights[1])/2, millisecond)
			if slices.Contains(timingBound, row.Name) {
				o.scatter = engineScatter
			}
			observations = append(observations, o)
			weight += o.before + o.after
		}
	}
	return observations, weight
}

// judge marks the rows that are significant, and returns the likeliest drift as a factor.
// millisecond is the weight of about that much time, or 0 if weights are no times. drift is the usual one.
func judge(rows []Change, millisecond, drift float64) float64 {
	observations, weight := observe(rows, millisecond)
	all := plausibleConditions(drift)
	for c := range all {
		for i := range observations {
			all[c].support += observations[i].fit(&all[c])
		}
	}
	best := slices.MaxFunc(all, func(a, b conditions) int { return cmp.Compare(a.support, b.support) })
	for i := range observations {
		// The rows share the allowed false alarms: half of them equally, and half by weight.
		o := &observations[i]
		allowed := falseAlarms * (0.5/float64(len(observations)) + 0.5*(o.before+o.after)/weight)
		o.row.Significant = o.chance(all, best.support) < allowed
	}
	return best.factor
}
