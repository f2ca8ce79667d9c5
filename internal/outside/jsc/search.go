package jsc

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
)

// searcher fills in a layout, by trying each offset against what a probe is known to hold.
type searcher struct {
	memory
	*probed
	// err is the first field that had no value or several.
	err  error
	tied bool
	// text is the probe's as it runs, and url its path.
	text, url string
}

// choice is a field and the values that it may have.
type choice struct {
	field          *uint64
	from, to, step uint64
}

func words(field *uint64, to uint64) choice { return choice{field: field, to: to, step: 8} }

// fits returns all the combinations of values for which a test holds.
func fits(holds func() bool, choices ...choice) (found [][]uint64) {
	if len(choices) == 0 {
		if holds() {
			return [][]uint64{nil}
		}
		return nil
	}
	c := choices[0]
	for value := c.from; value < c.to; value += c.step {
		*c.field = value
		for _, rest := range fits(holds, choices[1:]...) {
			found = append(found, append([]uint64{value}, rest...))
		}
	}
	return found
}

// only sets the fields to the one combination that fits. It clears them if there is none or a tie, and returns how many there are.
func (s *searcher) only(holds func() bool, choices ...choice) int {
	found := fits(holds, choices...)
	for i, c := range choices {
		if *c.field = 0; len(found) == 1 {
			*c.field = found[0][i]
		}
	}
	s.tied = s.tied || len(found) > 1
	return len(found)
}

// need is only for what nothing can be read without.
func (s *searcher) need(what string, holds func() bool, choices ...choice) {
	if s.err != nil {
		return
	}
	if n := s.only(holds, choices...); n != 1 {
		s.err = fmt.Errorf("a probe shows %d places for %s", n, what)
	}
}

// inAll reports whether a test holds for each stage that has a tier of its own.
func (s *searcher) inAll(holds func(at stage, tier byte) bool) bool {
	return holds(s.stages[interpreterStage], interpreterTier) && holds(s.stages[baselineStage], baselineTier) &&
		holds(s.stages[midStage], midTier) && holds(s.stages[topStage], topTier)
}

// witness returns the nth argument after the mark.
func (s *searcher) witness(n uint64) uint64 {
	return s.stack.Word(s.stages[interpreterStage].fp + frameArguments + 8*(n+1))
}

// The witnesses, in their order.
const (
	regexpWitness = iota
	hostWitness
	internalWitness
	constructedWitness
)

// search also says whether any field had several values. If that was not a needed one, its feature is missing.
func search(p *probed) (_ *layout, tied bool, _ error) {
	s := &searcher{memory: memory{Cache: &p.cache, layout: &layout{Version: p.version}}, probed: p}
	for _, step := range []func(){s.findInterpreter, s.findBlock, s.findHeapClock, s.findSource, s.findNames, s.findPositions, s.findCode, s.findRegexp, s.findWasm, s.findStructures, s.findMaps} {
		if step(); s.err != nil {
			return nil, s.tied, s.err
		}
	}
	return s.layout, s.tied, nil
}

const (
	// Each handler of the interpreter ends: movzx eax, [r13+r8]; lea rsi, [TABLE]; jmp [rsi+rax*8].
	dispatchStart, dispatchEnd, dispatchSize = "\x43\x0f\xb6\x44\x05\x00\x48", "\xff\x24\xc6", 16
	// longestPrologue precedes the first.
	longestPrologue = 320
)

func isDispatch(code []byte) bool {
	return len(code) >= dispatchSize && bytes.HasPrefix(code, []byte(dispatchStart)) && bytes.HasSuffix(code[:dispatchSize], []byte(dispatchEnd))
}

func (s *searcher) findInterpreter() {
	const reach = 1 << 20
	pc := s.stages[interpreterStage].pc - s.bias
	from := max(pc, s.file.TextStart+reach) - reach
	code := s.file.Bytes(from, 2*reach)
	for i := range code {
		if code[i] == dispatchStart[0] && isDispatch(code[i:]) {
			s.Interpreter = span{Start: cmp.Or(s.Interpreter.Start, from+uint64(i)-longestPrologue), End: from + uint64(i) + dispatchSize}
		}
	}
	if !s.Interpreter.holds(pc) {
		s.err = errors.New("its interpreter has an unknown form")
	}
}

func (s *searcher) findBlock() {
	const size = 224
	first, host := s.stages[interpreterStage], s.witness(hostWitness)
	s.Types.Block, s.Types.Function, s.Types.InternalFunction = s.typeOf(first.block), s.typeOf(first.callee), s.typeOf(s.witness(internalWitness))
	s.Types.Executable, s.Types.NativeExecutable = s.typeOf(s.executableOf(first.callee)), s.typeOf(s.executableOf(host))
	s.need("a block's executable", func() bool {
		executable := s.executableOf(first.callee)
		return executable != 0 && s.field(first.block, s.Block.Executable) == executable
	}, words(&s.Block.Executable, size))
	s.need("a block's code", func() bool {
		return s.inAll(func(at stage, tier byte) bool { return s.byteAt(s.pointer(at.block, s.Block.Code), codeTier) == tier })
	}, words(&s.Block.Code, size))
	s.need("a block's time of creation", func() bool {
		const longestProbe = 60
		last := math.Float64frombits(s.field(first.block, s.Block.Created))
		return last > 1 && s.inAll(func(at stage, _ byte) bool {
			age := last - math.Float64frombits(s.field(at.block, s.Block.Created))
			return age >= 0 && age < min(last, longestProbe)
		})
	}, words(&s.Block.Created, size))
}

// vmSize is more than any VM has.
const vmSize = 256 << 10

// findHeapClock looks for the times of the probe's collection, which it makes before its stages.
func (s *searcher) findHeapClock() {
	const blockSize, vmAlignment, longestProbe = 128, 4096, 60
	block := s.stages[interpreterStage].block
	s.need("a block's VM", func() bool {
		vm := s.pointer(block, s.Block.VM)
		return vm != 0 && vm%vmAlignment == 0 && s.inAll(func(at stage, _ byte) bool { return s.field(at.block, s.Block.VM) == vm })
	}, words(&s.Block.VM, blockSize))
	vm, created := s.pointer(block, s.Block.VM), math.Float64frombits(s.field(block, s.Block.Created))
	isRecent := func(offset uint64) bool {
		return math.Abs(math.Float64frombits(s.field(vm, s.Clock.At+offset))-created) < longestProbe
	}
	s.need("the times of a collection", func() bool {
		if !isRecent(0) {
			return false
		}
		s.Clock.HasFull = isRecent(16)
		c, _ := s.heapClock(vm)
		return c.ended > c.began && c.ended >= c.fullEnded && c.total > c.ended-c.began-rounding && c.total < longestProbe
	}, words(&s.Clock.At, vmSize))
	s.Clock.HasFull = isRecent(16)
}

func (s *searcher) executable(stage int) uint64 {
	return s.field(s.stages[stage].block, s.Block.Executable)
}

func (s *searcher) provider(stage int) uint64 {
	return s.pointer(s.executable(stage), s.Executable.Source)
}

func (s *searcher) start(stage int) uint64 {
	return s.number(s.executable(stage), s.Executable.Source+8)
}

func (s *searcher) findSource() {
	const executableSize, providerSize = 128, 352
	// A provider may hold its text twice. It hands out the later field, which is its own class's.
	textAt := func(stage int, name string) (offset uint64) {
		found := fits(func() bool {
			start := s.start(stage)
			return start > uint64(len(name)) && s.memory.text(s.stringAt(s.field(s.provider(stage), offset)), start-uint64(len(name)), start).String() == name
		}, words(&offset, providerSize))
		if found == nil {
			return 0
		}
		return found[len(found)-1][0]
	}
	s.need("a function's source", func() bool {
		return textAt(interpreterStage, "inInterpreter") != 0 && textAt(madeStage, "inMade") != 0
	}, words(&s.Executable.Source, executableSize))
	l, file := &s.Provider, s.provider(interpreterStage)
	l.FileText, l.StringText = textAt(interpreterStage, "inInterpreter"), textAt(madeStage, "inMade")
	if s.isBun {
		l.FileClass = s.field(file, 0) - s.bias
	}
	s.text = s.memory.text(s.stringAt(s.field(file, l.FileText)), 0, longestTable).String()
	s.need("a script's origin", func() bool { return strings.HasPrefix(s.name(file, l.Origin), "file:") }, words(&l.Origin, l.StringText))
	s.need("a script's URL", func() bool {
		return l.URL != l.Origin && strings.HasSuffix(s.name(file, l.URL), probeName)
	}, words(&l.URL, l.StringText))
	s.need("a script's own name", func() bool { return s.name(s.provider(madeStage), l.Directive) == "made-here" }, words(&l.Directive, l.StringText))
	s.url = s.name(file, l.URL)
}

func (s *searcher) findNames() {
	const size = 128
	l := &s.Executable
	nameOf := func(executable uint64) string { return s.name(s.pointer(executable, l.Unlinked), l.Name) }
	s.need("a function's name", func() bool {
		return nameOf(s.executable(baselineStage)) == "inBaseline" && nameOf(s.executable(topStage)) == "inTop" && nameOf(s.executable(madeStage)) == "inMade"
	}, words(&l.Unlinked, size), words(&l.Name, size))
	s.need("a host function's name", func() bool {
		return s.name(s.executableOf(s.witness(hostWitness)), l.NativeName) == "parse"
	}, words(&l.NativeName, size))
	s.need("a constructor's name", func() bool {
		return s.name(s.pointer(s.witness(internalWitness), s.Callee.InternalName), stringValue) == "Map"
	}, words(&s.Callee.InternalName, size/2))
	s.need("a function's rare data", func() bool {
		return nameOf(s.executableOf(s.witness(constructedWitness))) == "Constructed"
	}, words(&s.Callee.RareExecutable, size))
}

func (s *searcher) findPositions() {
	const blockSize, unlinkedSize = 128, 192
	l := &s.Positions
	var bits, gap uint64
	holds := func() bool {
		l.Words, l.DivotBits = l.Counts+gap, uint8(bits)
		return !slices.ContainsFunc([]int{interpreterStage, baselineStage, innermostStage}, func(stage int) bool {
			const fewWords = 16
			unlinked, start := s.pointer(s.stages[stage].block, s.Block.Unlinked), int32(s.start(stage))
			if info := s.pointer(unlinked, l.Info); s.typeOf(unlinked) == 0 || s.number(info, l.Counts+4)+s.number(info, l.Counts+8) > fewWords {
				return true
			}
			positions := s.positions(unlinked)
			divot, ok := positions.Find(s.stages[stage].index)
			return !ok || start+divot != callIn(s.text, start)
		})
	}
	s.need("a function's positions", holds, words(&s.Block.Unlinked, blockSize), words(&l.Info, unlinkedSize), words(&l.Counts, 32),
		choice{field: &gap, from: 16, to: 32, step: 8}, choice{field: &bits, from: 7, to: 12, step: 4})
	holds()
}
