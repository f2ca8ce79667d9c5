package allocs

import (
	"fmt"
	"hash/maphash"
	"math"
	"slices"
	"time"

	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/outside/site"
)

// rhythm corrects for loops that lock onto the size of a page. Each young area begins with the object that did not fit
// into the last, so in a loop that always allocates the same, the same few lines end every area.
//
// A server whose requests are alike does much the same. While that may be so, a probe waits on a random word ahead of
// the program, and whoever first writes that word has allocated it. The bytes of the areas that one stack has closed go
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
	// novel rises with each key that is not among them, and falls with the others.
	novel int
	// foretold is the share of recent areas that follows was right about, and repeated that of those whose key was in lately.
	foretold, repeated float64
	steady             bool
	// closedAt is the time of the latest area, and pace the mean time between two.
	closedAt, pace time.Duration

	// word is where the probe is awaited, if anywhere. passed counts the areas since it was set.
	word            uint64
	passed          int
	probing, unable bool
	// probes counts those that have hit, and released is what that was at the last release.
	probes, released int

	// found are the stacks of the probes in the area that is open.
	found  [][]*site.Site
	strata map[uint64]*stratum
	held   []credit
	heldAt time.Duration
}

// stratum is the areas that one stack closes.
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

// closed takes the stack that has closed a young area, and returns its key.
func (r *rhythm) closed(stack []*site.Site, at time.Duration, collecting bool) (key uint64) {
	const telling, plenty, memory = 16, 512, 48
	hash := maphash.Hash{}
	hash.SetSeed(r.seed)
	for _, s := range stack[:min(len(stack), telling)] {
		maphash.WriteComparable(&hash, s)
	}
	key = hash.Sum64()
	if r.found != nil {
		if r.strata[key] == nil {
			r.strata[key] = &stratum{}
		}
		r.strata[key].probes = append(r.strata[key].probes, r.found...)
		r.found, r.probes = nil, r.probes+len(r.found)
	}
	if collecting {
		// The next write to the word may only change an object that has survived.
		r.word = 0
	}
	fade := func(share float64, holds bool) float64 {
		if holds {
			return share + (1-share)/memory
		}
		return share - share/memory
	}
	r.foretold, r.repeated = fade(r.foretold, r.follows[r.before] == key), fade(r.repeated, slices.Contains(r.lately[:], key))
	if r.novel++; slices.Contains(r.lately[:], key) {
		r.novel = max(r.novel-3, 0)
	}
	r.novel = min(r.novel, 2*varied)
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
	r.closedAt, r.pace = at, r.pace+(min(at-r.closedAt, 4*max(r.pace, time.Millisecond))-r.pace)/8
	return key
}

const varied = 16

// isVaried reports whether few of the latest stacks were seen just before.
func (r *rhythm) isVaried() bool { return r.novel > varied }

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

// probed takes a write to a watched word.
func (r *rhythm) probed(h *engine.Hit) {
	if h.Address != r.word {
		return
	}
	r.word = 0
	if !r.steady {
		return
	}
	if stack := h.Walk(); !isCollecting(stack) {
		r.found = append(r.found, keep(stack))
	}
}

// hold keeps a credit until it is known whether it is part of a rhythm, and what the probes have found.
func (r *rhythm) hold(c credit) {
	if len(r.held) == 0 {
		r.heldAt = r.closedAt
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

func (r *rhythm) wanted(now time.Duration) bool {
	return r.steady && !r.unable && now-r.closedAt < longPause && r.Heap() != nil
}

// settle moves the probe, and returns how soon it should be moved again.
func (r *rhythm) settle(now time.Duration) time.Duration {
	// Each probe costs the program about three traps. The first ones come faster, for the sake of short runs.
	const first, firstPause, pause = 4000, 30 * time.Microsecond, time.Millisecond
	const window, longestWindow, enough = 100 * time.Millisecond, time.Second, 100
	wanted := r.wanted(now)
	if age := now - r.heldAt; age > longestWindow || !r.steady && r.isVaried() || age > window && (!wanted || r.probes-r.released >= enough) {
		r.release()
	}
	if !wanted {
		if r.probing {
			r.probing, r.word = false, 0
			_ = r.Host.SetSpareTrap(0, false)
		}
		return math.MaxInt64
	}
	r.aim()
	// A thread that has stopped allocating is looked at ever more rarely.
	wait := max(r.pace, (now-r.closedAt)/4)
	if r.probes < first {
		return max(firstPause, wait)
	}
	return max(pause, wait)
}

// aim puts the probe into a page ahead, unless it is still awaited.
func (r *rhythm) aim() {
	// A word in the part of a page that stays empty is never written. Moving the probe takes up to lead.
	const overdue, attempts, farthest, lead = 4, 3, 4, 60 * time.Microsecond
	ahead := int(min(1+lead/max(r.pace, 1), farthest))
	if r.word != 0 && r.passed < ahead+overdue {
		return
	}
	space := r.Heap()
	for range attempts {
		var before []uint64
		start, end := space.YoungTop(), uint64(0)
		for range ahead {
			before = append(before, (start-1)/pageSize)
			if start, end = space.NextYoungPage(start); end <= start {
				return
			}
		}
		word := start + 8*r.Random.Uint64N((end-start+7)/8)
		r.probing, r.word, r.passed = true, 0, 0
		if err := r.Host.SetSpareTrap(word, true); err != nil {
			r.unable = true
			r.Host.Note(fmt.Sprintf("The bytes of code that allocates in a fixed rhythm may have gone to only some of its lines: %v.", err))
			return
		}
		// In a page that the program has reached meanwhile, the word may be of an object that is only being changed.
		if slices.Contains(before, (space.YoungTop()-1)/pageSize) {
			r.word = word
			return
		}
	}
}
