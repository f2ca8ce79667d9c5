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

// memoryWindow is long, since major collections are rare.
const memoryWindow = 5 * time.Minute

// store makes a part of each flush.
type store struct {
	parts  chan<- tally.Part
	last   time.Time
	cutter tally.Cutter
	// apart has a cutter for each further value.
	apart            []tally.Cutter
	readings, memory tally.Readings
}

func (s *store) Save(p *profile.Profile) (restart bool, err error) {
	s.cutter.Add(p)
	s.readings.Add(p)
	s.readings.KeepLast(healthWindow)
	s.memory.Add(p)
	s.memory.KeepLast(memoryWindow)
	now := time.Now()
	part := tally.Part{Profile: s.cutter.Cut(), Length: now.Sub(s.last), Health: s.readings.Health(), Memory: s.memory.Memory()}
	for i := range p.Meta.ValueTypes[1:] {
		if i == len(s.apart) {
			s.apart = append(s.apart, tally.Cutter{Frames: s.cutter.Frames, Own: s.cutter.Own, Column: i + 1})
		}
		s.apart[i].Add(p)
		part.Apart = append(part.Apart, s.apart[i].Cut())
	}
	s.parts <- part
	s.last = now
	return len(p.Stacks) > maxStacks || len(p.AttrSets) > maxAttrSets, nil
}
