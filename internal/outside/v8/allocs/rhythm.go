package allocs

import (
	"hash/maphash"
	"math"
	"slices"
	"time"

	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/outside/site"
)

// rhythm corrects for loops that lock onto the size of a page. Each young area begins with the object that did not fit
// into the last, so in a loop that always allocates the same, the same few lines open every area.
//
// A server whose requests are alike does much the same. While that may be so, a probe waits on a random word ahead of
// the program, and whoever first writes that word has allocated it. The bytes of the areas that one stack has opened go
// in equal parts to the probes that fell into such areas. So the areas say how much and when, and the probes say where.
type rhythm struct {
	*Ledger
	seed maphash.Seed

	// follows has the key that came after each run of keys, of which before is the latest.
	follows map[[3]uint64]uint64
	before  [3]uint64
	// lately are the last keys, in no order.
	lately [32]uint64
	areas  int
	// foretold is the share of recent areas that follows was right about, and repeated that of those whose key was in lately.
	foretold, repeated float64
	steady             bool
	// openedAt is the time of the latest area, and pace the mean time between two.
	openedAt, pace time.Duration

	// word is where the probe is awaited, if anywhere. passed counts the areas since it was set.
	word            uint64
	passed          int
	probing, unable bool
	// probes counts those that have hit, and released is what that was at the last release.
	probes, released int

	strata map[uint64]*stratum
	held   []credit
	heldAt time.Duration
}

// stratum is the areas that one stack opens.
type stratum struct {
	bytes int64
	// probes are the stacks that were found in them.
	probes [][]*site.Site
	// used counts the first of them, which have had their part.
	used int
}

func newRhythm(l *Ledger) rhythm {
	return rhythm{Ledger: l, seed: maphash.MakeSeed(), follows: map[[3]uint64]uint64{}, strata: map[uint64]*stratum{}}
}

// opened takes the stack of a new young area, and returns its key.
func (r *rhythm) opened(stack []*site.Site, at time.Duration) (key uint64) {
	const telling, plenty, memory = 16, 512, 24
	hash := maphash.Hash{}
	hash.SetSeed(r.seed)
	for _, s := range stack[:min(len(stack), telling)] {
		maphash.WriteComparable(&hash, s)
	}
	key = hash.Sum64()
	fade := func(share float64, holds bool) float64 {
		if holds {
			return share + (1-share)/memory
		}
		return share - share/memory
	}
	r.foretold, r.repeated = fade(r.foretold, r.follows[r.before] == key), fade(r.repeated, slices.Contains(r.lately[:], key))
	r.lately[r.areas%len(r.lately)] = key
	if len(r.follows) >= plenty {
		clear(r.follows)
	}
	r.follows[r.before], r.before = key, [3]uint64{r.before[1], r.before[2], key}
	steady := r.needsProbes()
	if r.steady && !steady {
		r.release()
		clear(r.strata)
	}
	r.steady, r.passed, r.areas = steady, r.passed+1, r.areas+1
	r.openedAt, r.pace = at, r.pace+(min(at-r.openedAt, 4*max(r.pace, time.Millisecond))-r.pace)/memory
	return key
}

// needsProbes holds for stacks that can be foretold, and for those that merely repeat if there is time for a probe
// in most pages. In a faster loop the areas are the better sample, as long as their order is left to chance.
func (r *rhythm) needsProbes() bool {
	// Three stacks that are drawn at random with shares of 10, 30 and 60 are foretold at 0.46.
	least, shortest := 0.72, 400*time.Microsecond
	if r.steady {
		least, shortest = 0.5, shortest/2
	}
	return r.foretold > least || r.repeated > least && r.pace > shortest
}

// longPause ends a rhythm.
const longPause = 2 * time.Second

// probed takes a write to a watched word while an area was open.
func (r *rhythm) probed(h *engine.Hit, open *area) {
	if h.Address != r.word {
		return
	}
	r.word = 0
	if offset := h.Address % pageSize; !r.steady || offset < open.start || offset >= open.end {
		return
	}
	stack := h.Walk()
	if isCollecting(stack) {
		return
	}
	s := r.strata[open.key]
	if s == nil {
		s = &stratum{}
		r.strata[open.key] = s
	}
	s.probes, r.probes = append(s.probes, keep(stack)), r.probes+1
}

// hold keeps a credit until it is known whether it is part of a rhythm, and what the probes have found.
func (r *rhythm) hold(c credit) {
	if len(r.held) == 0 {
		r.heldAt = r.openedAt
	}
	r.held = append(r.held, c)
}

func (r *rhythm) release() {
	const plenty, kept, mostForOne = 256, 64, 8 * pageSize
	for _, c := range r.held {
		if s := r.strata[c.key]; s != nil {
			s.bytes += c.bytes
		} else {
			r.record(c)
		}
	}
	clear(r.held)
	r.held, r.released = r.held[:0], r.probes
	for _, s := range r.strata {
		if s.bytes == 0 {
			continue
		}
		// Those that were used help out, after a time in which jsprof got too little of the CPU to move the probe.
		first := max(min(s.used, len(s.probes)-1-int(s.bytes/mostForOne)), 0)
		for i := first; i < len(s.probes); i++ {
			part := s.bytes / int64(len(s.probes)-i)
			s.bytes -= part
			r.record(credit{bytes: part, space: young, stack: s.probes[i]})
		}
		s.probes = slices.Delete(s.probes, 0, max(len(s.probes)-kept, 0))
		s.used = len(s.probes)
	}
	if len(r.strata) > plenty {
		clear(r.strata)
	}
}

// settle moves the probe, and returns how soon it should be moved again.
func (r *rhythm) settle(now time.Duration) time.Duration {
	// Each probe costs the program about three traps. The first ones come faster, for the sake of short runs.
	const first, firstPause, pause = 4000, 150 * time.Microsecond, time.Millisecond
	const window, longestWindow, enough = 100 * time.Millisecond, time.Second, 100
	wanted := r.steady && !r.unable && now-r.openedAt < longPause && r.Young() != nil
	if age := now - r.heldAt; age > longestWindow || age > window && (!wanted || r.probes-r.released >= enough) {
		r.release()
	}
	if !wanted {
		if r.probing {
			r.probing, r.word = false, 0
			r.Host.WatchWord(0)
		}
		return math.MaxInt64
	}
	r.aim()
	if r.probes < first {
		return max(firstPause, r.pace)
	}
	return max(pause, r.pace)
}

// aim puts the probe into the next page, unless it is still awaited.
func (r *rhythm) aim() {
	// A word in the part of a page that stays empty is never written.
	const overdue, attempts = 4, 3
	if r.word != 0 && r.passed < overdue {
		return
	}
	space := r.Young()
	for range attempts {
		top := space.YoungTop()
		start, end := space.NextYoungPage(top)
		if end <= start {
			return
		}
		word := start + 8*r.Random.Uint64N((end-start+7)/8)
		r.probing, r.word, r.passed = true, 0, 0
		if r.unable = !r.Host.WatchWord(word); r.unable {
			return
		}
		// In a page that the program has reached meanwhile, the word may be of an object that is only being changed.
		if (space.YoungTop()-1)/pageSize == (top-1)/pageSize {
			r.word = word
			return
		}
	}
}
