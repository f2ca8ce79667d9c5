package perf

import "time"

// A workload can lock onto one period, but not onto two that are unrelated. These multiples
// of the nominal period come from the golden ratio, and their rates add up to the nominal rate.
const fastFactor, slowFactor = 1.381966, 3.618034

const (
	// largestCopy is what fits in a record, whose size has 16 bits. A record takes
	// the whole size of its copy, however little of the stack is in use.
	largestCopy = 65528
	// freeRing is what the kernel lets any user lock for each CPU that is online (kernel.perf_event_mlock_kb).
	freeRing     = 512 << 10
	smallestRing = 64 << 10
	// backlog is how long a ring should last while nothing empties it.
	backlog = 60 * time.Millisecond
	// mostSharing is the most CPUs on which a thread's own events write to the CPUs' rings. That
	// takes descriptors for each CPU, so on larger hosts each thread in focus gets a ring instead.
	mostSharing = 4
	// sharedBudget and ownBudget bound the memory of all rings of each kind, above the free share.
	sharedBudget, ownBudget = 32 << 20, 64 << 20
)

// plan is the size of everything that grows with the number of CPUs.
type plan struct {
	// shared is the size of each CPU's ring.
	shared int
	// own is the size of a thread's ring, of which there may be owners. Both are zero on a small host.
	own, owners int
	stackCopy   uint32
}

// newPlan sizes rings for cpus that the target may run on. patience is the
// reader's longest sleep, and lockable how much memory jsprof may lock.
func newPlan(cpus int, period, patience time.Duration, lockable int) plan {
	ringFor := func(factor float64, budget int) int {
		records, size := int(float64(max(backlog, patience*5/2))/(factor*float64(period))), freeRing
		for size < records<<16 && 2*size <= budget {
			size *= 2
		}
		return size
	}
	var p plan
	if cpus <= mostSharing {
		p.shared = ringFor(1, min(sharedBudget, lockable)/cpus)
	} else {
		// Half is left for the threads, and at least eight of those fit.
		p.shared = ringFor(slowFactor, min(sharedBudget, lockable/2)/cpus)
		rest := min(ownBudget, lockable-cpus*p.shared)
		p.own = ringFor(fastFactor, rest/8)
		p.owners = max(rest, 0) / p.own
	}
	return p.withShared(p.shared)
}

// withShared sets the size of the CPUs' rings. In a small ring, shorter copies lose less: the rest of a stack can be read later.
func (p plan) withShared(size int) plan {
	const fewestRecords = 8
	p.shared, p.stackCopy = size, uint32(min(size/fewestRecords, largestCopy))
	return p
}

// lasts returns how soon a ring can fill.
func (p plan) lasts(period time.Duration) time.Duration {
	fills := func(size int, factor float64) time.Duration {
		return time.Duration(float64(size/int(p.stackCopy+8)) * factor * float64(period))
	}
	if p.own == 0 {
		return fills(p.shared, 1)
	}
	return min(fills(p.shared, slowFactor), fills(p.own, fastFactor))
}
