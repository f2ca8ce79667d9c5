package jsc

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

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
	theVM = heapBase + 4096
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
		theBlock: cell(l.Types.Block) | 1<<56, theBlock + l.Block.VM: theVM, theBlock + l.Block.Executable: theExecutable, theBlock + l.Block.Code: theCode,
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

// mark is what a collection does to a block that survives it.
func (h heap) mark() { h[theBlock-heapBase+7] = 0 }

func (h heap) sweep() { clear(h[theBlock-heapBase:][:4]) }

// collect records a collection that has ended at a time.
func (h heap) collect(l *layout, ended time.Duration, full bool) {
	const length = 0.0001
	clock := h[theVM+l.Clock.At-heapBase:]
	total := math.Float64frombits(le.Uint64(clock[24:]))
	for i, seconds := range []float64{ended.Seconds(), ended.Seconds() - length, ended.Seconds(), total + length} {
		if i != 2 || full {
			le.PutUint64(clock[8*i:], math.Float64bits(seconds))
		}
	}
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

// name reads a sample in a new round.
func (r *reading) name(sampled, now time.Duration) string {
	r.process.Now = func() time.Duration { return now }
	w := r.start(sampled, false)
	r.StepGenerated(w)
	return w.Sites[0].Function().Name
}

func TestBlockThatIsFreedOrUsedAgain(t *testing.T) {
	const ms = time.Millisecond
	l, h := knownLayout(bun150), make(heap, heapSize)
	r := newReading(l, h)
	expect := func(when string, sampled time.Duration, want string) {
		t.Helper()
		if got := r.name(sampled, sampled+5*ms); got != want {
			t.Fatalf("%s, the frame is %s, want %s", when, got, want)
		}
	}
	h.setFunction(l, "one", 1000*ms)
	expect("at first", 2000*ms, "one")
	h.setFunction(l, "one", time.Hour)
	h.collect(l, 2501*ms, false)
	expect("with its stamp renewed", 2500*ms, "one")
	expect("later", 3000*ms, "one")
	h.collect(l, 4001*ms, true)
	h.sweep()
	expect("once it is swept", 4000*ms, "one")
	expect("sampled after it died", 4010*ms, "(unknown)")
	h.collect(l, 5001*ms, false)
	h.setFunction(l, "two", 5000*ms)
	expect("read after another has taken its place", 5000*ms, "(unknown)")
	expect("sampled after that", 6000*ms, "two")
	h.collect(l, 6101*ms, false)
	h.setFunction(l, "six", 6100*ms)
	h.mark()
	expect("after the collection that it survived", 6102*ms, "six")
	expect("much later", 7000*ms, "six")
	r.memory = heap(nil)
	expect("just after the process has ended", 7006*ms, "six")
	expect("long after", 7100*ms, "(unknown)")
}

// The engine here frees a block late, reuses its executable first, and stamps by a clock that lags.
func TestNoSampleIsNamedAfterAnotherFunction(t *testing.T) {
	l := knownLayout(bun150)
	rapid.Check(t, func(t *rapid.T) {
		h := make(heap, heapSize)
		r := newReading(l, h)
		type sample struct {
			at   time.Duration
			name string
		}
		var unread []sample
		now, count, name, running, marked := time.Second, 0, "", false, false
		tick := rapid.SampledFrom([]time.Duration{time.Millisecond, 10 * time.Millisecond, 40 * time.Millisecond}).Draw(t, "tick")
		for range rapid.IntRange(10, 80).Draw(t, "steps") {
			now += rapid.SampledFrom([]time.Duration{200 * time.Microsecond, 3 * time.Millisecond, 30 * time.Millisecond}).Draw(t, "pause")
			switch step := rapid.IntRange(0, 7).Draw(t, "step"); {
			case !running && step < 4:
				count++
				name, running, marked = fmt.Sprintf("f%02d", count), true, false
				h.setFunction(l, name, now.Truncate(tick))
			case !running && step == 4:
				h.setString(theName, "new")
			case !running && step == 5:
				h.sweep()
			case running && step < 3:
				unread = append(unread, sample{at: now, name: name})
			case running && step < 5:
				h.collect(l, now, step == 3)
				h.mark()
				if marked = true; step == 3 {
					h.set(theBlock+l.Block.Created, math.Float64bits((now.Truncate(tick) + time.Minute).Seconds()))
				}
			case running && step == 5:
				h.collect(l, now, marked)
				running = false
			default:
				r.process.Now = func() time.Duration { return now }
				round := r.round + 1
				for _, s := range unread {
					r.round = round - 1
					got := r.name(s.at, now)
					if collected := duration(math.Float64frombits(le.Uint64(h[theVM+l.Clock.At-heapBase:]))); got != s.name && (got != "(unknown)" || collected < s.at) {
						t.Fatalf("a sample of %s at %v is %s", s.name, s.at, got)
					}
				}
				unread = nil
			}
		}
	})
}

func TestEstimate(t *testing.T) {
	at := func(address uint64, kind anchorKind, target uint64) anchor {
		return anchor{Place: tables.Place{Address: address, Origin: tables.Origin{Bytecode: uint32(address)}}, kind: kind, target: target}
	}
	all := anchors{at(10, checks, 0), at(20, invalidates, 0), at(30, loops, 20), at(70, saves, 0), at(80, jumps, 95), at(90, checks, 0), at(100, checks, 0), at(110, ends, 0)}
	for pc, want := range map[uint64]uint32{0: 10, 15: 19, 25: 20, 35: 70, 75: 100, 91: 90, 97: 100, 105: 100} {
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
