package jsc

import (
	"math"
	"slices"

	"github.com/jsprof/jsprof/internal/outside/jsc/tables"
	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/profile"
)

const (
	// longestBytecode tells an offset from what else a slot or a register may hold.
	longestBytecode = 1 << 24
	// noBytecode stands for a function as a whole.
	noBytecode = math.MaxUint32
	// siteSize is about how much memory one takes.
	siteSize = 160
)

// siteKey is an origin or, if saved is set, has the index of one in place of its bytecode.
type siteKey struct {
	tables.Origin
	tier             byte
	saved, estimated bool
}

var tiers = [...]profile.Tier{
	interpreterTier: profile.TierInterpreter, baselineTier: profile.TierBaseline, midTier: profile.TierMid, topTier: profile.TierOptimized,
}

func (t *thread) entrySite(b *block, tier byte) *site.Site {
	return t.bytecodeSite(b, noBytecode, tier)
}

func (t *thread) bytecodeSite(b *block, bytecode uint32, tier byte) *site.Site {
	if bytecode >= longestBytecode {
		bytecode = noBytecode
	}
	return t.siteOf(b, siteKey{Origin: tables.Origin{Bytecode: bytecode}, tier: tier})
}

// savedSite returns the position that a frame has saved, which is stale if the frame was interrupted.
func (t *thread) savedSite(b *block, index uint32, stale bool) *site.Site {
	if b.code.tier <= baselineTier {
		return t.bytecodeSite(b, index, b.code.tier)
	}
	return t.siteOf(b, siteKey{Origin: tables.Origin{Bytecode: index}, tier: b.code.tier, saved: true, estimated: stale})
}

// compiledSite places a frame that is in its own machine code. A frame saves its position ahead of
// a call to JavaScript, but optimized code does not for a native function that cannot throw.
func (t *thread) compiledSite(b *block, pc uint64, index uint32, interrupted, calledNative bool) *site.Site {
	c := &b.code
	if !interrupted && (!calledNative || c.tier == baselineTier || t.justSaved(pc, index)) {
		return t.savedSite(b, index, false)
	}
	t.fetchTables(b)
	origin, ok := placeOf(c.places, pc)
	estimated := !c.exact && c.tier > baselineTier
	switch {
	case estimated:
		origin, ok = c.anchors.estimate(pc)
	case !ok && len(c.places) > 0 && pc >= c.places[0].Address:
		// Slow paths follow the code, and save their position.
		return t.savedSite(b, index, interrupted)
	}
	if !ok {
		origin = tables.Origin{Bytecode: noBytecode}
	}
	return t.siteOf(b, siteKey{Origin: origin, tier: c.tier, estimated: estimated})
}

// siteOf falls back to the compiled function alone, where what it has inlined cannot be read.
func (t *thread) siteOf(b *block, key siteKey) *site.Site {
	s := b.sites[key]
	if s != nil {
		return s
	}
	origin, ok := key.Origin, true
	if key.saved {
		origin, ok = t.savedOrigin(&b.code, t.ofTier(key.tier), key.Bytecode)
	}
	var frames []site.Frame
	var flags profile.FrameFlags
	if key.estimated {
		flags = profile.Estimated
	}
	if ok {
		frames = t.framesOf(b, origin, tiers[key.tier], flags)
	}
	if frames == nil || (key.saved || origin.Inlined != 0) && (b.dead || !t.isAlive(b)) {
		return t.siteOf(b, siteKey{Origin: tables.Origin{Bytecode: noBytecode}, tier: key.tier, estimated: true})
	}
	s = &site.Site{Frames: frames}
	b.sites[key], t.added = s, t.added+siteSize*len(frames)
	return s
}

// framesOf follows an origin outwards through its InlineCallFrames, and returns the outermost frame first.
func (t *thread) framesOf(b *block, origin tables.Origin, tier profile.Tier, flags profile.FrameFlags) (frames []site.Frame) {
	const deepest = 64
	for origin.Inlined != 0 {
		inlined := t.blockAt(t.pointer(origin.Inlined, t.Inlined.Block), t.sampledAt)
		caller, ok := t.origin(t.field(origin.Inlined, t.Inlined.Caller))
		if inlined == nil || !ok || len(frames) == deepest {
			return nil
		}
		frames, origin = append(frames, inlined.frame(origin.Bytecode, tier, flags|profile.Inlined)), caller
	}
	frames = append(frames, b.frame(origin.Bytecode, tier, flags))
	slices.Reverse(frames)
	return frames
}

func (b *block) frame(bytecode uint32, tier profile.Tier, flags profile.FrameFlags) site.Frame {
	f := site.Frame{Function: b.function, Offset: b.start, Tier: tier, Flags: flags}
	if bytecode < longestBytecode && b.function.Script != nil {
		f.Bytecode, f.Flags = bytecode, flags|profile.HasBytecode
		// An estimate may point into an instruction.
		if flags&profile.Estimated != 0 && bytecode != 0 {
			f.Bytecode = b.positions.Start(bytecode)
		}
		switch divot, ok := b.positions.Find(bytecode); {
		case bytecode == 0:
			// This one enters the function.
		case ok && divot >= 0 && divot <= b.length:
			// The last one returns, and is placed just past the function.
			f.Offset += min(divot, max(b.length-1, 0))
		case flags&profile.Estimated == 0:
			f.Offset = -1
		}
	}
	return f
}
