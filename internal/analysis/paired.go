package analysis

import (
	"math"
	"slices"

	"github.com/jsprof/jsprof/profile"
)

// Paired compares the totals of two programs that ran in turn, so that a slow spell of the
// machine falls on both. It tests the trimmed mean of the pairs' ratios, which one disturbed run cannot move.
type Paired struct {
	// ratios are logarithms.
	ratios []float64
}

// One-sided chances of a wrong answer: at the last pair, and at each earlier one.
const (
	finalChance = 0.01
	earlyChance = 0.001
	fewestPairs = 4
)

// Add takes one more run of each program.
func (p *Paired) Add(before, after *profile.Profile) {
	p.ratios = append(p.ratios, math.Log(float64(max(1, busyWeight(after)))/float64(max(1, busyWeight(before)))))
}

func busyWeight(p *profile.Profile) (weight int64) {
	for i, s := range p.Samples.Stack {
		if p.FunctionOf(s).Name != profile.NameIdle {
			weight += p.Samples.Values[0][i]
		}
	}
	return weight
}

// Len returns the number of pairs. All else needs at least two.
func (p *Paired) Len() int { return len(p.ratios) }

// estimate returns the mean without the highest and lowest few, its standard error by Tukey and McLaughlin, and the degrees of freedom.
func (p *Paired) estimate(trimmed int) (mean, stdErr float64, freedom int) {
	// Runs can agree more closely by chance than sampling lets them in truth.
	const leastError = 0.001
	sorted := slices.Sorted(slices.Values(p.ratios))
	kept := sorted[trimmed : len(sorted)-trimmed]
	var clampedMean, squares float64
	for _, ratio := range kept {
		mean += ratio / float64(len(kept))
	}
	for i := range sorted {
		sorted[i] = min(max(sorted[i], kept[0]), kept[len(kept)-1])
		clampedMean += sorted[i] / float64(len(sorted))
	}
	for _, ratio := range sorted {
		squares += (ratio - clampedMean) * (ratio - clampedMean)
	}
	return mean, max(leastError, math.Sqrt(squares/float64(len(kept)*(len(kept)-1)))), len(kept) - 1
}

// bounds returns the change in percent, and the limits that the true one is beyond with the given chance each.
func (p *Paired) bounds(chance float64) (change, low, high float64) {
	mean, stdErr, freedom := p.estimate(p.Len() / 7)
	margin := studentQuantile(chance, freedom) * stdErr
	percent := func(ratio float64) float64 { return 100 * math.Expm1(min(ratio, 20)) }
	return percent(mean), percent(mean - margin), percent(mean + margin)
}

// Change returns by how many percent the total grew, and the range in which that likely lies.
func (p *Paired) Change() (change, low, high float64) { return p.bounds(finalChance) }

// Significant reports whether noise does not explain the change.
func (p *Paired) Significant() bool {
	_, low, high := p.Change()
	return low > 0 || high < 0
}

// Exceeds reports whether the total grew significantly, and by more than percent.
func (p *Paired) Exceeds(percent float64) bool {
	change, low, _ := p.Change()
	return low > 0 && change > percent
}

// Settled reports whether more pairs are unlikely to change the answer of [Paired.Exceeds].
func (p *Paired) Settled(percent float64) bool {
	if p.Len() < fewestPairs {
		return false
	}
	_, surelyAbove, _ := p.bounds(earlyChance)
	_, low, high := p.Change()
	return surelyAbove > 0 && low > percent || high < percent
}

// drift is how far the machine's speed may still differ between the sums of the two programs' runs.
func (p *Paired) drift() float64 {
	const least = 0.005
	_, stdErr, freedom := p.estimate(0)
	// Few pairs say little of their own spread.
	return max(least, stdErr*(1+2/float64(freedom)))
}

// studentQuantile returns the value that Student's t exceeds with the given chance.
func studentQuantile(chance float64, freedom int) float64 {
	// With t = √freedom · tan(angle), the density of the angle is a power of its cosine.
	const steps = 500
	density := func(step int) float64 {
		return math.Pow(math.Cos((float64(step)+0.5)*math.Pi/2/steps), float64(freedom-1))
	}
	upper, _ := math.Lgamma(float64(freedom+1) / 2)
	lower, _ := math.Lgamma(float64(freedom) / 2)
	step, left := steps, chance*math.Sqrt(math.Pi)*math.Exp(lower-upper)*steps/(math.Pi/2)
	for ; step > 0 && left > density(step-1); step-- {
		left -= density(step - 1)
	}
	return math.Sqrt(float64(freedom)) * math.Tan((float64(step)-left/density(step-1))*math.Pi/2/steps)
}
