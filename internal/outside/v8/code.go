package v8

import (
	"slices"
	"sort"

	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/profile"
)

type codeKind uint8

const (
	stubCode codeKind = iota
	regexpCode
	baselineCode
	optimizedCode
)

// code is machine code that V8 generated for JavaScript.
type code struct {
	object     object
	start, end uint64
	kind       codeKind
	tier       profile.Tier
	// function is nil until a frame has shown whose Sparkplug code this is.
	function *function
	// name is a regular expression's.
	name *site.Site

	bytecode           *bytecode
	offsets, bytecodes []byte

	positions positionTable
	inlinings []byte
	// data is its deoptimization data.
	data, literals object
	inlined        map[int32]*function // by literal
	names          map[*function]*site.Function
	osr            bool
	// safepoints are Maglev's, with the sizes of an address, an exit and a whole entry.
	safepoints     []byte
	safepointSizes [3]int
	// realm is that of optimized code, which belongs to one.
	realm      uint32
	realmKnown bool
}

func (e *epoch) codeAt(pc uint64) (*code, int) {
	next := sort.Search(len(e.codes), func(n int) bool { return e.codes[n].start > pc })
	if next > 0 && pc < e.codes[next-1].end {
		return e.codes[next-1], next
	}
	return nil, next
}

// maxCodeSize is above the largest function that V8 compiles.
const maxCodeSize = 8 << 20

// scanCode finds the code that holds pc by looking back for the header of its
// instruction stream. A closure's code field would name the code of its next call.
func (i *Isolate) scanCode(pc uint64) *code {
	floor := pc - min(pc, maxCodeSize)
	if _, next := i.current.codeAt(pc); next > 0 {
		floor = max(floor, i.current.codes[next-1].end)
	}
	for start := pc &^ (codeAlignment - 1); start > floor; start -= codeAlignment {
		header := i.mem.Rest(start - i.streamHeader)
		if header == nil {
			return nil
		}
		m, o := object(le.Uint64(header)), object(le.Uint64(header[streamCode:]))
		if known := i.current.streamMap; known != 0 && m != known || m&7 != 1 || o&7 != 1 || m>>47 != 0 {
			continue
		}
		if uint64(i.field(o, codeStart)) != start || i.typeOfMap(m) != i.types.stream || i.typeOf(o) != i.types.code {
			continue
		}
		i.current.streamMap = m
		if end := start + uint64(i.field32(o, i.codeSize)); pc < end {
			return i.readCode(&code{object: o, start: start, end: end})
		}
		return nil
	}
	return nil
}

func (i *Isolate) readCode(c *code) *code {
	const kindMask = 15
	switch kind := i.field32(c.object, i.codeFlags) & kindMask; kind {
	case i.regexpKind:
		c.kind = regexpCode
	case uint32(i.baselineKind):
		c.kind, c.tier = baselineCode, profile.TierBaseline
		c.offsets = i.byteArray(i.field(c.object, i.codePositions))
	case uint32(i.baselineKind) + 1:
		c.tier = profile.TierMid
		return i.readOptimized(c)
	case uint32(i.baselineKind) + 2:
		c.tier = profile.TierOptimized
		return i.readOptimized(c)
	}
	return c
}

func (i *Isolate) readOptimized(c *code) *code {
	data := i.field(c.object, i.codeData)
	shared := i.element(data, i.deoptShared)
	if i.typeOf(shared) == i.types.sharedWrapper {
		shared = i.field(shared, wrapped)
	}
	if c.function = i.function(shared); c.function == nil {
		return nil
	}
	c.kind, c.data = optimizedCode, data
	c.positions = positionTable{i.byteArray(i.field(c.object, i.codePositions)), i.flaggedPositions}
	c.inlinings = i.byteArray(i.element(data, i.deoptInliningPositions))
	c.literals = i.element(data, i.deoptLiterals)
	// The bytecode at which the code is entered follows the literals.
	c.osr = i.element(data, i.deoptLiterals+1).smi() >= 0
	return c
}

func (i *Isolate) remember(c *code) *code {
	_, next := i.current.codeAt(c.start)
	i.current.codes = slices.Insert(i.current.codes, next, c)
	return c
}

// codeAt returns the code that held pc when a frame with this closure was sampled.
func (i *Isolate) codeAt(pc uint64, closure object) *code {
	if c, _ := i.current.codeAt(pc); c != nil {
		return c
	}
	if i.settled {
		if c := i.scanCode(pc); c != nil {
			return i.remember(c)
		}
		return nil
	}
	witness := i.follow(i.sharedOf(closure))
	old, _ := i.previous.codeAt(pc)
	if old != nil && old.function != nil && i.stillAt(old.function, witness) {
		return old
	}
	switch fresh := i.scanCode(pc); {
	case fresh == nil && !i.missed:
		// The sample is from before the collection, which took the code away.
		return old
	case fresh == nil:
		return nil
	case fresh.kind == baselineCode && old != nil && old.object == fresh.object && old.bytecode != nil &&
		i.stillAt(old.function, old.function.shared) && i.bytecodeOf(old.function.shared) == i.unwrapBytecode(i.field(fresh.object, i.codeData)):
		return old
	case fresh.kind != optimizedCode, witness == fresh.function.shared, old != nil && old.function != nil && old.function.same(fresh.function):
		// Other code is named from its frame, which is check enough.
		return i.remember(fresh)
	}
	return nil
}

const (
	// inliningSize is that of a record: the position of the call, and the literal that is its function.
	inliningSize     = 16
	maxInliningDepth = 256
)

// optimizedSite expands a position into the compiled function and those inlined there.
func (i *Isolate) optimizedSite(c *code, p position) *site.Site {
	var buffer [8]site.Frame
	frames := buffer[:0]
	for ; p.inlining() >= 0; p = position(le.Uint64(c.inlinings[inliningSize*p.inlining():])) {
		at := inliningSize * p.inlining()
		if at+inliningSize > len(c.inlinings) || len(frames) == maxInliningDepth {
			return nil
		}
		f := i.inlinedFunction(c, int32(le.Uint32(c.inlinings[at+8:])))
		if f == nil {
			return nil
		}
		frame := i.optimizedFrame(f, p, c.tier, profile.Inlined)
		frame.Function = i.inlinedName(c, f)
		frames = append(frames, frame)
	}
	var flags profile.FrameFlags
	if c.osr {
		flags = profile.OSR
	}
	frames = append(frames, i.optimizedFrame(c.function, p, c.tier, flags))
	slices.Reverse(frames)
	return &site.Site{Frames: slices.Clone(frames)}
}

func (i *Isolate) inlinedFunction(c *code, literal int32) *function {
	if literal < 0 {
		return c.function
	}
	f := c.inlined[literal]
	if f != nil {
		return f
	}
	if f = i.function(i.element(c.literals, uint64(literal))); f == nil {
		return nil
	}
	if c.inlined == nil {
		c.inlined = map[int32]*function{}
	}
	c.inlined[literal] = f
	return f
}

// optimizedFrame finds the bytecode by way of the position, which is all that optimized code keeps.
func (i *Isolate) optimizedFrame(f *function, p position, tier profile.Tier, flags profile.FrameFlags) site.Frame {
	frame := site.Frame{Function: f.Function, Offset: p.offset(), Tier: tier, Flags: flags}
	if frame.Offset < 0 {
		frame.Offset = f.Start
	}
	if b := i.readBytecode(f); b != nil {
		if offset, ok := b.positions.offsetOf(frame.Offset); ok {
			frame.Bytecode, frame.Flags = uint32(offset), flags|profile.HasBytecode
		}
	}
	return frame
}
