// Package pace weighs the samples of an engine's own sampler. Those sleep for the
// period between samples, so the real interval is longer, by a tenth or more.
package pace

import "time"

// memory is how many intervals the estimate covers, at most.
const memory = 1000

// Meter estimates the real interval of one sampler.
type Meter struct {
	period, mean, last time.Duration
	count              time.Duration
}

// New returns a meter for a sampler that was asked for period.
func New(period time.Duration) Meter { return Meter{period: period, mean: period, count: 8} }

// Weigh returns the time that a sample stands for. Longer gaps do not count: the
// thread was idle or had no processor, and that is not the next sample's time.
func (m *Meter) Weigh(at time.Duration) time.Duration {
	if gap := at - m.last; gap > m.period/2 && gap < m.longestOnTime() {
		m.count = min(m.count+1, memory)
		m.mean += (gap - m.mean) / m.count
	}
	m.last = at
	return m.mean
}

func (m *Meter) longestOnTime() time.Duration { return m.period*3/2 + 200*time.Microsecond }

// Interval returns the current estimate.
func (m *Meter) Interval() time.Duration { return m.mean }
