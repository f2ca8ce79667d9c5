package v8

import (
	"slices"
	"sort"

	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/v8/heap"
	"github.com/jsprof/jsprof/profile"
)

// code is a Code object: machine code that V8 generated. A stub has none of the three parts.
type code struct {
	object     heap.Value
	start, end uint64

	baseline  *baseline
	optimized *optimized
	regexp    *compiledRegexp
}

// baseline is Sparkplug's code.
type baseline struct {
	array   heap.Value
	offsets []byte
	// bytecode, and the content of its array, are nil until a frame has shown whose code this is.
	bytecode *bytecode
	content  []byte
}

type compiledRegexp struct {
	// name is nil until a frame has shown the expression.
	name *site.Site
}

// function returns whose code this is, or nil.
func (c *code) function() *function {
	switch {
	case c.optimized != nil:
		return c.optimized.function
	case c.baseline != nil && c.baseline.bytecode != nil:
		return c.baseline.bytecode.function
	}
	return nil
}

// knownCode returns the code that holds pc, or nil, and the index of the next one.
func (c *catalog) knownCode(pc uint64) (*code, int) {
	next := sort.Search(len(c.codes), func(n int) bool { return c.codes[n].start > pc })
	if next > 0 && pc < c.codes[next-1].end {
		return c.codes[next-1], next
	}
	return nil, next
}

// isInCodePage reports whether pc is in one of the heap's pages with known code, where no Wasm can be.
func (c *catalog) isInCodePage(pc uint64) bool {
	const pageBits = 18 // kPageSizeBits
	known, next := c.knownCode(pc)
	return known != nil || next > 0 && c.codes[next-1].start>>pageBits == pc>>pageBits || next < len(c.codes) && c.codes[next].start>>pageBits == pc>>pageBits
}

// maxCodeSize is above the largest function that V8 compiles.
const maxCodeSize = 8 << 20

// codeAt returns the code that holds pc, or nil. It looks back for the header of the
// InstructionStream, since a closure's code field would name the code of its next call.
func (c *catalog) codeAt(pc uint64) *code {
	known, next := c.knownCode(pc)
	if known != nil {
		return known
	}
	floor := pc - min(pc, maxCodeSize)
	if next > 0 {
		floor = max(floor, c.codes[next-1].end)
	}
	for start := pc &^ (codeAlignment - 1); start > floor; start -= codeAlignment {
		header := c.Memory.Rest(start - c.streamHeader)
		if header == nil {
			return nil
		}
		m := heap.Value(le.Uint64(header))
		if c.TaggedSize != 8 {
			m = heap.Value(c.CageBase + uint64(uint32(m)))
		}
		if c.streamMap != 0 && m != c.streamMap || uint64(m)&(c.TaggedSize-1) != 1 || m>>47 != 0 {
			continue
		}
		o := c.Protected(heap.Value(start-c.streamHeader+1), c.streamCode)
		if uint64(o)&(c.TaggedSize-1) != 1 || c.Word(o, c.codeStart) != start || c.TypeOfMap(m) != c.types.stream || c.TypeOf(o) != c.types.code {
			continue
		}
		c.streamMap = m
		found := c.readCode(o, start)
		if found == nil || pc >= found.end {
			return nil
		}
		c.codes = slices.Insert(c.codes, next, found)
		c.isolate.learnt(func() { c.codes = slices.DeleteFunc(c.codes, func(other *code) bool { return other == found }) })
		return found
	}
	return nil
}

func (c *catalog) readCode(o heap.Value, start uint64) *code {
	const kindMask = 15
	failures := c.Memory.Failures
	found := &code{object: o, start: start, end: start + uint64(c.Uint32(o, c.codeSize))}
	// Maglev and TurboFan follow Sparkplug in CodeKind (src/objects/code-kind.h).
	switch kind := c.Uint32(o, c.codeFlags) & kindMask; kind {
	case c.regexpKind:
		found.regexp = &compiledRegexp{}
	case uint32(c.baselineKind):
		found.baseline = &baseline{array: c.unwrapBytecode(c.Protected(o, c.codeData)), offsets: c.byteArray(c.Protected(o, c.codePositions))}
	case uint32(c.baselineKind) + 1, uint32(c.baselineKind) + 2:
		found.optimized = c.readOptimized(found, profile.TierMid+profile.Tier(kind-uint32(c.baselineKind)-1))
		if found.optimized == nil {
			return nil
		}
	}
	if c.Memory.Failures != failures {
		return nil
	}
	return found
}
