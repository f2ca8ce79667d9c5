package top

import (
	"time"

	"github.com/jsprof/jsprof/internal/cli/tally"
	"github.com/jsprof/jsprof/profile"
)

// These bound a recording's tables, and so the memory and the work of each flush. Each request has a trace id of its own.
const maxStacks, maxAttrSets = 128 << 10, 16 << 10

// healthWindow is short, since a loop's health is news.
const healthWindow = 5 * time.Second

// store makes a part of each flush.
type store struct {
	parts    chan<- tally.Part
	last     time.Time
	cutter   tally.Cutter
	readings tally.Readings
}

func (s *store) Save(p *profile.Profile) (restart bool, err error) {
	s.cutter.Add(p)
	s.readings.Add(p)
	s.readings.KeepLast(healthWindow)
	now := time.Now()
	s.parts <- tally.Part{Profile: s.cutter.Cut(), Length: now.Sub(s.last), Health: s.readings.Health()}
	s.last = now
	return len(p.Stacks) > maxStacks || len(p.AttrSets) > maxAttrSets, nil
}
