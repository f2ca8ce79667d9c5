package testenv

import (
	"math"
	"testing"

	"github.com/jsprof/jsprof/profile"
)

// A test of a sampler runs once, and allows for as much chance as its number of samples leaves.
const (
	// falseAlarm is how often chance alone passes a bound: that of 4.5 standard deviations.
	falseAlarm = 3.4e-6
	// doubt is how far a workload's stated shares may be from its real ones, since calls and loops cost a little too.
	doubt = 0.01
	// minSamples keeps a check from passing only because it has too little to go on.
	minSamples = 30
)

// MostByChance returns the highest count that chance gives among n samples, each of which counts with probability p.
func MostByChance(n int, p float64) int {
	if p <= 0 {
		return 0
	} else if p >= 1 {
		return n
	}
	logFactorial := func(k int) float64 {
		value, _ := math.Lgamma(float64(k + 1))
		return value
	}
	tail := 0.0
	for k := n; k > 0; k-- {
		tail += math.Exp(logFactorial(n) - logFactorial(k) - logFactorial(n-k) + float64(k)*math.Log(p) + float64(n-k)*math.Log1p(-p))
		if tail > falseAlarm {
			return k
		}
	}
	return 0
}

// Tally adds up the weights of independent samples.
type Tally struct{ sum, squares float64 }

// Add takes in one sample.
func (t *Tally) Add(weight float64) {
	t.sum += weight
	t.squares += weight * weight
}

// Count returns how many samples of equal weight would be as precise.
func (t Tally) Count() int {
	if t.squares == 0 {
		return 0
	}
	return int(math.Round(t.sum * t.sum / t.squares))
}

// WallTally tallies a profile of one thread that was sampled by the wall clock. A thread
// that waits for a processor shows one stack again and again, and that is one sample.
func WallTally(p *profile.Profile) (tally Tally) {
	frequency := map[profile.StackID]float64{}
	for i, stack := range p.Samples.Stack {
		frequency[stack] += 1 / float64(p.Samples.Len())
		tally.Add(float64(p.Samples.Values[0][i]))
	}
	var run, squares float64
	for i, stack := range p.Samples.Stack {
		run += float64(p.Samples.Values[0][i])
		if i+1 == p.Samples.Len() || p.Samples.Stack[i+1] != stack {
			// Independent samples repeat a common stack too, and this takes out their part.
			squares += run * run * (1 - frequency[stack]) / (1 + frequency[stack])
			run = 0
		}
	}
	tally.squares = max(tally.squares, squares)
	return tally
}

// CheckShare checks that part is its true share, from 0 to 1, of the whole.
// With 14,000 samples that is within three points, whatever the share.
func CheckShare(t testing.TB, name string, part float64, whole Tally, truth float64) {
	t.Helper()
	checkBetween(t, name, part, whole, truth-doubt, truth+doubt)
}

// CheckShareAtLeast checks that part is no less than a share of the whole.
func CheckShareAtLeast(t testing.TB, name string, part float64, whole Tally, least float64) {
	t.Helper()
	checkBetween(t, name, part, whole, least, 1)
}

// CheckShareAtMost checks that part is no more than a share of the whole.
func CheckShareAtMost(t testing.TB, name string, part float64, whole Tally, most float64) {
	t.Helper()
	checkBetween(t, name, part, whole, 0, most)
}

func checkBetween(t testing.TB, name string, part float64, whole Tally, least, most float64) {
	t.Helper()
	n := whole.Count()
	if n < minSamples {
		t.Errorf("%s: %d samples are too few to tell its share", name, n)
		return
	}
	got := part / whole.sum
	low, high := 1-float64(MostByChance(n, 1-least))/float64(n), float64(MostByChance(n, most))/float64(n)
	report := t.Logf
	if got < low || got > high {
		report = t.Errorf
	}
	report("%s: %.2f%% of %d samples, want %.2f%% to %.2f%%", name, 100*got, n, 100*low, 100*high)
}
