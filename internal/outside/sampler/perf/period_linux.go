package perf

import "time"

// SetPeriod stops all clocks, and makes Attach open new ones at another period. The
// kernel cannot change the period of clocks that were inherited.
func (s *Sampler) SetPeriod(period time.Duration) {
	for _, t := range s.roots {
		s.closeRoot(t)
	}
	clear(s.roots)
	clear(s.owners)
	clear(s.kernel.cpus)
	s.period = period
}
