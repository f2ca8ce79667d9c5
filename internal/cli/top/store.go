package top

import (
	"time"

	"github.com/jsprof/jsprof/internal/cli/tally"
	"github.com/jsprof/jsprof/profile"
)

// maxStacks bounds a recording's tables, and so the memory and the work of each flush.
const maxStacks = 128 << 10

// store makes a part of each flush.
type store struct {
	parts  chan<- tally.Part
	last   time.Time
	cutter tally.Cutter
}

func (s *store) Save(p *profile.Profile) (restart bool, err error) {
	s.cutter.Add(p)
	now := time.Now()
	s.parts <- tally.Part{Profile: s.cutter.Cut(), Length: now.Sub(s.last)}
	s.last = now
	return len(p.Stacks) > maxStacks, nil
}
