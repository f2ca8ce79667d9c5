package sampler

import (
	"math/rand/v2"
	"time"
)

// thinner drops samples and weighs up the others, so that every total stays right on average.
//
// It lays the samples' weights end to end, cuts that line into pieces of one weight, and keeps the
// sample under a random point of each piece. The choice depends on nothing that a sample shows, and
// cannot lock onto threads that take turns. The sum of all weights is off by one piece at most.
type thinner struct {
	// position is how far into the current piece the samples have come, and point is the one to keep. Both run from 0 to 1.
	position, point float64
	started         bool
}

// weigh returns what a sample weighs if none may be lighter than piece, or zero to drop it.
func (t *thinner) weigh(weight, piece time.Duration) time.Duration {
	if weight >= piece {
		return weight
	}
	if !t.started {
		t.started, t.point = true, rand.Float64()
	}
	from, to := t.position, t.position+float64(weight)/float64(piece)
	var hits time.Duration
	if from <= t.point && t.point < to {
		hits++
	}
	if to >= 1 {
		to, t.point = to-1, rand.Float64()
		if t.point < to {
			hits++
		}
	}
	t.position = to
	return hits * piece
}
