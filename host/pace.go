package host

import (
	"math/rand/v2"
	"time"
)

// pace varies each interval at random by up to 20%, so that samples cannot lock onto
// periodic work. Independent draws would let them dwell near one phase of work that has
// the sampler's own period, and so need six times as many for the same accuracy.
// Instead they sweep through it: a run of longer intervals, then a run of shorter ones.
type pace struct {
	period time.Duration
	drift  float64
	left   int // in this run
}

const (
	minDrift, maxDrift, scatter = 0.04, 0.17, 0.03
	minRun, maxRun              = 16, 40
)

func between(low, high float64) float64 { return low + (high-low)*rand.Float64() }

func (p *pace) next() time.Duration {
	if p.left == 0 {
		p.left = minRun + rand.IntN(maxRun-minRun)
		if drift := between(minDrift, maxDrift); p.drift > 0 {
			p.drift = -drift
		} else {
			p.drift = drift
		}
	}
	p.left--
	return time.Duration(float64(p.period) * (1 + p.drift + between(-scatter, scatter)))
}
