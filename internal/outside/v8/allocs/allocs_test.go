package allocs

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/profile"
)

// machine is a thread that allocates as V8 does, at a byte in a nanosecond, and the walker that watches it.
type machine struct {
	*Ledger
	now, due time.Duration
	top      uint64
	filled   map[uint64]uint64
	word     uint64
	counts   [TrapCount]int64
	// drops reports whether a hit is lost.
	drops      func() bool
	noProbes   bool
	sites      map[string]*site.Site
	got, truth map[string]float64
	notes      int
}

const firstPage, pages, header = 1 << 30, 16, 64

func newMachine(seed uint64) *machine {
	m := &machine{
		top: firstPage + pageSize, filled: map[uint64]uint64{}, drops: func() bool { return false },
		sites: map[string]*site.Site{}, got: map[string]float64{}, truth: map[string]float64{},
	}
	m.Ledger = New(Options{Traps: [TrapCount]uint64{1, 2, 3}, Host: m, Young: func() Young { return m }, Random: rand.New(rand.NewPCG(seed, 1))})
	return m
}

func (m *machine) Add(bytes int64, _ []profile.Attr, stack []*site.Site) {
	m.got[stack[0].Function().Name] += float64(bytes)
}
func (m *machine) Note(string)      { m.notes++ }
func (m *machine) YoungTop() uint64 { return m.top }

func (m *machine) WatchWord(address uint64) bool {
	if !m.noProbes {
		m.word = address
	}
	return !m.noProbes
}

func (m *machine) NextYoungPage(address uint64) (start, end uint64) {
	page := firstPage + ((address-1-firstPage)/pageSize+1)%pages*pageSize
	return page + header, page + pageSize
}

func (m *machine) Filled(page uint64) (uint64, bool) { return m.filled[page], true }

// stack takes native frames and, last, a JavaScript function.
func (m *machine) stack(names ...string) (stack []*site.Site) {
	for i, name := range names {
		if m.sites[name] == nil {
			m.sites[name] = site.Named(name, profile.KindNative)
			if i == len(names)-1 {
				m.sites[name] = site.Named(name, profile.KindJS)
			} else if name == "CollectGarbage" {
				m.sites[name].Function().Pause = site.AnyPause
			}
		}
		stack = append(stack, m.sites[name])
	}
	return stack
}

func (m *machine) trap(trap int, first, second, third uint64, names ...string) {
	m.counts[trap]++
	var regs unwind.Regs
	regs[unwind.Arguments[0]], regs[unwind.Arguments[1]], regs[unwind.Arguments[2]] = first, second, third
	if !m.drops() {
		m.Hit(&engine.Hit{Address: m.Traps()[trap], Count: m.counts[trap], Time: m.now, Regs: &regs, Walk: func() []*site.Site { return m.stack(names...) }})
	}
}

func (m *machine) young(name string, size uint64) {
	if page := (m.top - 1) &^ (pageSize - 1); m.top+size > page+pageSize {
		m.filled[page] = m.top - page
		m.top, _ = m.NextYoungPage(m.top)
		m.trap(areaTrap, m.top-header, header, pageSize, "Add", "SemiSpace", name)
	}
	if m.word-m.top < size {
		m.Hit(&engine.Hit{Address: m.word, Count: 1, Time: m.now, Walk: func() []*site.Site { return m.stack(name) }})
	}
	m.top += size
	m.spend(name, size)
}

func (m *machine) buffer(name string, size uint64) {
	m.trap(bufferTrap, 0, 0, size, "Allocate", name)
	m.spend(name, size)
}

func (m *machine) spend(name string, size uint64) {
	m.truth[name] += float64(size)
	if m.now += time.Duration(size); m.now >= m.due {
		m.due = m.now + min(m.Settle(m.now), 10*time.Millisecond)
	}
}

// errors returns how far the total is off, and the share that is furthest off, both in percent.
func (m *machine) errors() (total, share float64) {
	m.Finish(m.counts[:], m.now)
	var got, truth float64
	for name := range m.sites {
		got, truth = got+m.got[name], truth+m.truth[name]
	}
	for name := range m.sites {
		share = max(share, 100*math.Abs(m.got[name]/got-m.truth[name]/truth))
	}
	return 100 * math.Abs(got/truth-1), share
}

func (m *machine) loop(allocate func(string, uint64), unit uint64, length time.Duration) {
	for end := m.now + length; m.now < end; {
		allocate("small", unit)
		allocate("medium", 3*unit)
		allocate("big", 6*unit)
	}
}

func TestSteadyLoopsGetTheirTrueShares(t *testing.T) {
	for _, unit := range []uint64{160, 1024, 4000, 12_800, 16_000} {
		m := newMachine(unit)
		m.loop(m.young, unit, 3*time.Second)
		if total, share := m.errors(); total > 1 || share > 3 {
			t.Errorf("with objects of %d bytes the total is off by %.1f%%, and a share by %.1f points", unit, total, share)
		}
	}
	m := newMachine(1)
	m.noProbes = true
	m.loop(m.young, 1024, time.Second/4)
	if _, share := m.errors(); share < 10 {
		t.Errorf("without probes a share is off by only %.1f points, so this loop tests nothing", share)
	}
}

// Probes come at even times, so they alone would favour the phase that allocates slowly.
func TestPhasesOfDifferentSpeeds(t *testing.T) {
	m := newMachine(1)
	for range 40 {
		m.loop(m.young, 1024, 40*time.Millisecond)
		for range 10_000 {
			m.young("slow", 1000)
			m.now += 9 * time.Microsecond
		}
	}
	if total, share := m.errors(); total > 1 || share > 3 {
		t.Errorf("the total is off by %.1f%%, and a share by %.1f points", total, share)
	}
}

// Requests that differ a little cannot be foretold, and yet the page after a long string always ends in the same function.
func TestAServerWhoseRequestsAreAlike(t *testing.T) {
	m, random := newMachine(1), rand.New(rand.NewPCG(1, 2))
	for range 40_000 {
		m.young("string", 26_000)
		for part := range 9 {
			m.young(string(rune('a'+part)), 960+8*random.Uint64N(10))
			for range random.IntN(3) {
				m.young(string(rune('A'+random.IntN(9))), 64)
			}
		}
		m.now += 200 * time.Microsecond
	}
	if total, share := m.errors(); total > 1 || share > 3 {
		t.Errorf("the total is off by %.1f%%, and a share by %.1f points", total, share)
	}
}

func TestSmallBuffersAreThinnedFairly(t *testing.T) {
	m := newMachine(1)
	m.loop(m.buffer, smallestSample/10, 400*time.Millisecond)
	if total, share := m.errors(); total > 2 || share > 2 {
		t.Errorf("the total is off by %.1f%%, and a share by %.1f points", total, share)
	}
}

func TestDroppedHitsAreMadeUpFor(t *testing.T) {
	for name, lost := range map[string]func(hit int) bool{
		"in bursts":  func(hit int) bool { return hit%900 > 250 },
		"at the end": func(hit int) bool { return hit > 3000 },
	} {
		m, hit := newMachine(1), 0
		m.drops = func() bool { hit++; return lost(hit) }
		for choice := rand.New(rand.NewPCG(1, 2)); m.now < 2*time.Second; {
			which := choice.IntN(3)
			m.young([]string{"small", "medium", "big"}[which], []uint64{800, 2400, 4800}[which])
		}
		if total, share := m.errors(); total > 1 || share > 3 || m.notes == 0 {
			t.Errorf("%s: the total is off by %.1f%%, a share by %.1f points, and there are %d notes", name, total, share, m.notes)
		}
	}
}

func TestALostCollectionIsNotTakenForAllocation(t *testing.T) {
	m := newMachine(1)
	for range 10 {
		m.loop(m.young, 1024, 20*time.Millisecond)
		m.now += time.Second
		for hit := range 2000 {
			m.drops = func() bool { return hit > 200 }
			m.trap(areaTrap, 7, 1000, 2000, "Add", "PagedSpace", "CollectGarbage", "small")
			m.now += 500
		}
		m.drops = func() bool { return false }
	}
	if total, _ := m.errors(); total > 10 {
		t.Errorf("the total is off by %.1f%%", total)
	}
}

func TestOneHugeBufferIsNotMultiplied(t *testing.T) {
	m := newMachine(1)
	m.buffer("usual", 1e6)
	m.buffer("huge", 1e9)
	m.drops = func() bool { return true }
	for range 100 {
		m.buffer("usual", 1e6)
	}
	if total, _ := m.errors(); total > 1 {
		t.Errorf("the total is off by %.1f%%", total)
	}
}

func TestOldAreasCountOnlyWhatTheProgramUsed(t *testing.T) {
	m := newMachine(1)
	m.trap(areaTrap, 7, 1000, 201_000, "Add", "PagedSpace", "keeps")
	m.trap(areaTrap, 8, 1000, 201_000, "Add", "Sweeper", "PagedSpace", "keeps")
	m.trap(areaTrap, 7, 51_000, 201_000, "Add", "PagedSpace", "CollectGarbage", "keeps")
	m.trap(largeTrap, 0, 0, 1e6, "AllocateLargePage", "CollectGarbage", "keeps")
	m.Finish(m.counts[:], m.now)
	if got := m.got["keeps"]; got != 50_000 {
		t.Errorf("%.0f bytes, want the 50,000 before the collector took the rest", got)
	}
}

type bounded struct {
	*machine
	t *rapid.T
}

func (b bounded) Add(bytes int64, _ []profile.Attr, _ []*site.Site) {
	if bytes <= 0 || bytes > 1<<50 {
		b.t.Fatalf("a sample has %d bytes", bytes)
	}
}

// A program can call the trapped functions with anything.
func TestNoHitGivesAnImpossibleSample(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := newMachine(1)
		m.Host = bounded{machine: m, t: t}
		word := rapid.OneOf(rapid.Uint64(), rapid.Uint64Range(0, pageSize))
		names := rapid.SliceOfN(rapid.SampledFrom([]string{"SemiSpace", "CollectGarbage", "AddFreshPage", "Sweeper", "f"}), 0, 4)
		for range rapid.IntRange(0, 50).Draw(t, "hits") {
			trap := rapid.IntRange(0, TrapCount-1).Draw(t, "trap")
			m.counts[trap] += rapid.Int64Range(0, 100).Draw(t, "lost")
			m.trap(trap, word.Draw(t, "first")%3, word.Draw(t, "second"), word.Draw(t, "third"), names.Draw(t, "stack")...)
		}
		m.Finish(m.counts[:], m.now)
	})
}
