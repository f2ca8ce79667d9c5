package allocs

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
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
	// The young area reaches from start to top.
	start, top uint64
	oldSize    uint64
	// areaTrap and spare are where those traps are.
	areaTrap, spare uint64
	counts          [largeTrap]int64
	// drops reports whether a hit is lost.
	drops      func() bool
	noSpare    bool
	sites      map[string]*site.Site
	got, truth map[string]float64
	notes      int
}

const firstPage, pages, header = 1 << 30, 16, 64

// Addresses of instructions, and of the spaces' counters.
const (
	advance, allocateBuffer, allocateLarge, youngReturn = 1, 2, 3, 4
	youngCounter, oldCounter, largeCounter              = 10, 11, 12
)

func newMachine(seed uint64) *machine {
	m := &machine{
		start: firstPage + header, top: firstPage + header, areaTrap: advance, drops: func() bool { return false },
		sites: map[string]*site.Site{}, got: map[string]float64{}, truth: map[string]float64{},
	}
	m.Ledger = New(Options{
		Traps: [TrapCount]uint64{areaTrap: advance, bufferTrap: allocateBuffer, largeTrap: allocateLarge},
		Host:  m, Heap: func() Heap { return m }, Random: rand.New(rand.NewPCG(seed, 1)),
	})
	return m
}

func (m *machine) Add(bytes int64, _ []profile.Attr, stack []*site.Site) {
	m.got[stack[0].Function().Name] += float64(bytes)
}
func (m *machine) Note(string)               { m.notes++ }
func (m *machine) YoungTop() uint64          { return m.top }
func (m *machine) OldSize() (uint64, uint32) { return m.oldSize, 0 }

func (m *machine) MoveTrap(_ int, instruction uint64) error {
	m.areaTrap = instruction
	return nil
}

func (m *machine) SetSpareTrap(address uint64, _ bool) error {
	if m.noSpare {
		return errors.New("no register")
	}
	m.spare = address
	return nil
}

func (m *machine) NextYoungPage(address uint64) (start, end uint64) {
	page := firstPage + ((address-1-firstPage)/pageSize+1)%pages*pageSize
	return page + header, page + pageSize
}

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

// run passes an instruction, or writes a word, with some arguments.
func (m *machine) run(address, first, size uint64, names ...string) {
	h := engine.Hit{Address: address, Return: youngReturn, Count: 1, Time: m.now, Regs: &unwind.Regs{}, Walk: func() []*site.Site { return m.stack(names...) }}
	h.Regs[unwind.Arguments[0]], h.Regs[unwind.Arguments[1]], h.Regs[unwind.Arguments[2]] = first, size, size
	if trap := slices.Index([]uint64{areaTrap: m.areaTrap, bufferTrap: allocateBuffer}, address); trap >= 0 {
		m.counts[trap]++
		if h.Count = m.counts[trap]; !m.drops() {
			m.Hit(&h)
		}
	} else if address == m.spare {
		m.Hit(&h)
	}
}

func (m *machine) young(name string, size uint64) {
	if page := (m.top - 1) &^ (pageSize - 1); m.top+size > page+pageSize {
		m.run(advance, youngCounter, m.top-m.start, "Advance", "SemiSpaceNewSpace::EnsureAllocation", name)
		m.run(youngReturn, youngCounter, m.top-m.start, "SemiSpaceNewSpace::EnsureAllocation", name)
		m.top, _ = m.NextYoungPage(m.top)
		m.start = m.top
	}
	if m.spare-m.top < size {
		m.run(m.spare, 0, 0, name)
	}
	m.top += size
	m.spend(name, size)
}

// old fills a whole area.
func (m *machine) old(name string, size uint64) {
	m.oldSize += size
	m.run(advance, oldCounter, size, "Advance", "PagedSpace::RefillLab", name)
	m.spend(name, size)
}

func (m *machine) large(name string, size uint64) {
	m.run(allocateLarge, 0, size, "AllocateLargePage", name)
	m.run(advance, largeCounter, size, "Advance", "NewLargeObjectSpace::AllocateRaw", name)
	m.spend(name, size)
}

func (m *machine) buffer(name string, size uint64) {
	m.run(allocateBuffer, 0, size, "Allocate", name)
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
	for name := range m.truth {
		got, truth = got+m.got[name], truth+m.truth[name]
	}
	for name := range m.truth {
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
	m.noSpare = true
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

func TestAThreadThatRestsIsLookedAtRarely(t *testing.T) {
	m, looks := newMachine(1), 0
	m.loop(m.young, 1024, 100*time.Millisecond)
	for end := m.now + time.Minute; m.now < end; looks++ {
		m.now += min(m.Settle(m.now), time.Minute)
	}
	if looks > 100 || m.spare != 0 {
		t.Errorf("%d looks, and the probe is at %#x", looks, m.spare)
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
		"at the end": func(hit int) bool { return hit > 9000 },
	} {
		m, hit := newMachine(1), 0
		m.drops = func() bool { hit++; return lost(hit) }
		for choice := rand.New(rand.NewPCG(1, 2)); m.now < 6*time.Second; {
			which := choice.IntN(3)
			m.young([]string{"small", "medium", "big"}[which], []uint64{800, 2400, 4800}[which])
		}
		if total, share := m.errors(); total > 1 || share > 3 || m.notes == 0 {
			t.Errorf("%s: the total is off by %.1f%%, a share by %.1f points, and there are %d notes", name, total, share, m.notes)
		}
	}
}

func TestALostBurstOfHolesIsNotTakenForPages(t *testing.T) {
	m := newMachine(1)
	m.noSpare = true
	for range 10 {
		m.loop(m.young, 1024, 20*time.Millisecond)
		m.now += time.Second
		for hit := range 2000 {
			m.drops = func() bool { return hit > 200 }
			m.old("small", 500)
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

func TestACollectionClosesAnAreaForWhoeverOpenedIt(t *testing.T) {
	m := newMachine(1)
	m.old("keeps", 100_000)
	m.run(advance, oldCounter, 50_000, "Advance", "PagedSpace", "CollectGarbage", "other")
	if got := m.got["keeps"]; got != 150_000 {
		t.Errorf("%.0f bytes, want 150,000", got)
	}
}

// fillHoles has a small old area for every few young objects, which have no rhythm. It returns how many those were.
func (m *machine) fillHoles(length time.Duration) (holes int64) {
	for end := m.now + length; m.now < end; holes++ {
		m.young(fmt.Sprint(m.Random.IntN(200)), 20_000)
		m.old("hole", 2000)
		if holes%1000 == 0 {
			m.large("large", 500_000)
		}
	}
	return holes
}

func TestHolesOfTheOldSpaceCostFewTraps(t *testing.T) {
	m := newMachine(1)
	holes := m.fillHoles(2 * time.Second)
	total, _ := m.errors()
	if off := m.got["hole"]/m.truth["hole"] - 1; total > 1 || math.Abs(off) > 0.05 || m.counts[areaTrap] > holes/3 {
		t.Errorf("the total is off by %.1f%% and the holes by %.1f%%, with %d traps for %d of them", total, 100*off, m.counts[areaTrap], holes)
	}
	if m.got["large"] != m.truth["large"] {
		t.Errorf("large objects have %.0f bytes, want %.0f", m.got["large"], m.truth["large"])
	}
}

func TestMuchInTheOldSpaceIsNotLeftToChance(t *testing.T) {
	for seed := range uint64(12) {
		m := newMachine(seed)
		m.fillHoles(200 * time.Millisecond)
		for range 400 {
			m.old("much", 250_000)
		}
		if off := m.got["much"]/m.truth["much"] - 1; math.Abs(off) > 0.07 || m.areaTrap != advance || m.spare != 0 {
			t.Errorf("it is off by %.1f%%, and the traps are at %d and %d", 100*off, m.areaTrap, m.spare)
		}
	}
}

func TestALoopGetsItsProbesBetweenHoles(t *testing.T) {
	m := newMachine(1)
	m.fillHoles(100 * time.Millisecond)
	m.loop(func(name string, size uint64) {
		if m.young(name, size); m.Random.IntN(30) == 0 {
			m.old("hole", 2000)
		}
	}, 1024, 2*time.Second)
	if total, share := m.errors(); total > 1 || share > 3 {
		t.Errorf("the total is off by %.1f%%, and a share by %.1f points", total, share)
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
		names := rapid.SliceOfN(rapid.SampledFrom([]string{"SemiSpaceNewSpace::EnsureAllocation", "CollectGarbage", "LargeObjectSpace", "RefillLab", "f"}), 0, 4)
		for range rapid.IntRange(0, 50).Draw(t, "hits") {
			m.counts[rapid.IntRange(0, len(m.counts)-1).Draw(t, "trap")] += rapid.Int64Range(0, 100).Draw(t, "lost")
			m.run(rapid.Uint64Range(advance, youngReturn).Draw(t, "address"), word.Draw(t, "first")%3, word.Draw(t, "size"), names.Draw(t, "stack")...)
			m.spend("f", rapid.Uint64Range(0, 1e7).Draw(t, "time"))
		}
		m.Finish(m.counts[:], m.now)
	})
}
