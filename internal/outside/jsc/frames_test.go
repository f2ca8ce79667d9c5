package jsc

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/outside/jsc/tables"
	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/target"
	"github.com/jsprof/jsprof/internal/outside/unwind"
)

// heap is a process's memory from heapBase on. Its last page is the stack.
type heap []byte

const (
	heapBase, heapSize = 1 << 32, 4 * 4096
	stackBase          = heapBase + heapSize - 4096
	bun150             = "47b7b73b79acaa538c46f3eaf4c2a1d34dc4dae2"
)

// Where the objects of one function are.
const (
	theBlock = heapBase + 256*iota
	theExecutable
	theUnlinked
	theProvider
	theCode
	theHandle
	theName
	theURL
	theText
	theInstructions
)

func (h heap) ReadAt(p []byte, at uint64) int {
	if at-heapBase >= uint64(len(h)) {
		return 0
	}
	return copy(p, h[at-heapBase:])
}

func (h heap) set(at uint64, words ...uint64) {
	for i, word := range words {
		le.PutUint64(h[at-heapBase+8*uint64(i):], word)
	}
}

func (h heap) setString(at uint64, text string) {
	h.set(at, 1|uint64(len(text))<<32, at+24, 1<<2)
	copy(h[at+24-heapBase:], text)
}

// setFunction puts a function of the baseline tier at the same addresses as any other, with a frame that is in its code.
func (h heap) setFunction(l *layout, name string, created time.Duration) {
	cell := func(kind byte) uint64 { return 1 | uint64(kind)<<(8*cellType) }
	for at, word := range map[uint64]uint64{
		theBlock: cell(l.Types.Block), theBlock + l.Block.Executable: theExecutable, theBlock + l.Block.Code: theCode,
		theBlock + l.Block.Created: math.Float64bits(created.Seconds()),
		theExecutable:              cell(l.Types.Executable), theExecutable + l.Executable.Unlinked: theUnlinked, theUnlinked + l.Executable.Name: theName,
		theExecutable + l.Executable.Source: theProvider, theExecutable + l.Executable.Source + 8: 12 | 16<<32,
		theProvider + l.Provider.URL: theURL, theProvider + l.Provider.StringText: theText,
		theCode + 8: baselineTier << 32, theCode + l.Baseline.Handle: theHandle,
		theHandle + l.HandleStart: theInstructions, theHandle + l.HandleStart + 8: theInstructions + 64,
		stackBase + frameBlock: theBlock,
	} {
		h.set(at, word)
	}
	h.setString(theName, name)
	h.setString(theURL, "a.js")
	h.setString(theText, "function "+name+"(){}")
}

type reading struct {
	heap
	engine.Thread
	memory  target.Memory
	cache   *target.Cache
	round   uint64
	process *engine.Process
}

func newReading(l *layout, h heap) *reading {
	cache := &target.Cache{}
	process := &engine.Process{Memory: cache, Labels: site.NewLabels(), Now: func() time.Duration { return time.Hour }, IsCode: func(uint64, bool) bool { return true }}
	return &reading{heap: h, memory: h, Thread: (&Binary{layout: l}).NewThread(process), cache: cache, process: process}
}

// start begins a walk in a new round.
func (r *reading) start(at time.Duration, interrupted bool) *engine.Walk {
	var w engine.Walk
	var regs unwind.Regs
	regs[unwind.PC], regs[unwind.FP], regs[unwind.SP] = theInstructions+8, stackBase, stackBase
	r.round++
	r.cache.Reset(r.memory)
	w.Reset(&regs, unwind.Stack{Base: stackBase, Bytes: r.heap[stackBase-heapBase:]}, at, r.round)
	w.Interrupted = interrupted
	return &w
}

func TestBlockThatIsFreedOrUsedAgain(t *testing.T) {
	l, h := knownLayout(bun150), make(heap, heapSize)
	r := newReading(l, h)
	expect := func(when string, sampled time.Duration, want string) {
		t.Helper()
		w := r.start(sampled, false)
		if r.StepGenerated(w); len(w.Sites) != 1 || w.Sites[0].Function().Name != want {
			t.Fatalf("%s, the frame is %+v, want %s", when, w.Sites[0].Function(), want)
		}
	}
	sweep := func() { clear(h[theBlock-heapBase:][:4]) }
	h.setFunction(l, "one", 1*time.Second)
	expect("at first", 2*time.Second, "one")
	h.setFunction(l, "one", 3*time.Second)
	expect("with its time renewed", 2*time.Second, "one")
	sweep()
	expect("once it is swept", 4*time.Second, "one")
	h.setFunction(l, "two", 5*time.Second)
	expect("read after another has taken its place", 4*time.Second, "(unknown)")
	expect("sampled so soon after its stamp that only the callee could tell", 5*time.Second+time.Millisecond, "(unknown)")
	expect("sampled after that", 6*time.Second, "two")
	r.memory = heap(nil)
	expect("once the process has ended", 6*time.Second, "two")
	r.memory = h
	h.setFunction(l, "six", 7*time.Second)
	sweep()
	expect("swept before it was ever read", 8*time.Second, "(unknown)")
}

func TestEstimate(t *testing.T) {
	at := func(address uint64, kind anchorKind, target uint64) anchor {
		return anchor{Place: tables.Place{Address: address, Origin: tables.Origin{Bytecode: uint32(address)}}, kind: kind, target: target}
	}
	all := anchors{at(10, checks, 0), at(20, invalidates, 0), at(30, loops, 20), at(40, saves, 0), at(50, jumps, 65), at(60, checks, 0), at(70, checks, 0), at(80, ends, 0)}
	for pc, want := range map[uint64]uint32{0: 10, 15: 10, 25: 20, 35: 40, 45: 70, 75: 70} {
		if got, ok := all.estimate(pc); !ok || got.Bytecode != want {
			t.Errorf("%d is placed at %d, want %d", pc, got.Bytecode, want)
		}
	}
}

// FuzzFrames damages a sound heap. Each three bytes are a word's index and a value, which may be a pointer into the heap.
func FuzzFrames(f *testing.F) {
	for tier := range byte(topTier + 1) {
		f.Add([]byte{}, tier, true)
		f.Add([]byte{15, 0, 200, 2, 6, 0, 3, 6, 131}, tier, false)
	}
	l := knownLayout(bun150)
	f.Fuzz(func(t *testing.T, damage []byte, tier byte, interrupted bool) {
		h := make(heap, heapSize)
		h.setFunction(l, "one", time.Second)
		h[theCode+codeTier-heapBase] = tier
		r := newReading(l, h)
		for change := range slices.Chunk(append(damage, 0, 0, 0), 3) {
			for _, step := range []func(*engine.Walk) unwind.Outcome{r.StepGenerated, func(w *engine.Walk) unwind.Outcome { return r.StepBuiltin(w, nil) }} {
				w := r.start(time.Minute, interrupted)
				w.Callee = &site.Function{}
				if step(w); slices.ContainsFunc(w.Sites, func(s *site.Site) bool { return s.Function().Name == "" }) {
					t.Fatal("a frame has no name")
				}
			}
			if len(change) == 3 {
				value := uint64(change[2])
				if value >= 128 {
					value = heapBase + (value-128)*32
				}
				h.set(heapBase+8*uint64(le.Uint16(change))%heapSize, value)
			}
		}
	})
}

func TestBlockThatMayHaveBeenReplacedUnseen(t *testing.T) {
	l, h := knownLayout(bun150), make(heap, heapSize)
	r, now := newReading(l, h), time.Second
	r.process.Now = func() time.Duration { return now }
	expect := func(when string, sampled time.Duration, want string) {
		t.Helper()
		w := r.start(sampled, false)
		if r.StepGenerated(w); w.Sites[0].Function().Name != want {
			t.Fatalf("%s, the frame is %s, want %s", when, w.Sites[0].Function().Name, want)
		}
	}
	h.setFunction(l, "one", 40*time.Second)
	expect("before a block with a renewed stamp was first read", now-time.Millisecond, "(unknown)")
	now += time.Second
	expect("after that", now, "one")
	r.memory, now = heap(nil), 3*time.Second
	expect("just after it was last seen", 2010*time.Millisecond, "one")
	expect("long after it was last seen", now, "(unknown)")
}
