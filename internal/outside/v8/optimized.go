package v8

import (
	"slices"

	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/internal/outside/v8/heap"
	"github.com/jsprof/jsprof/internal/outside/v8/tables"
	"github.com/jsprof/jsprof/profile"
)

// optimized is the code of Maglev or TurboFan, with its DeoptimizationData (src/objects/deoptimization-data.h).
type optimized struct {
	*catalog
	start, end uint64
	// firstExit is where the deoptimization exits begin, which end the code.
	firstExit uint64
	function  *function
	tier      profile.Tier
	// osr is set if the code is entered in mid-loop.
	osr bool

	data, literals heap.Value
	positions      tables.PositionTable
	inlinings      []byte
	// relocationInfo is read at once, since the process may be gone by the time that the code is thrown away.
	relocationInfo []byte
	safepoints     *tables.Safepoints
	// returns has the exit of each of TurboFan's calls, by offset. It and anchors are read only for code without positions.
	returns map[int32]uint64
	anchors []anchor

	inlined map[int32]*function // by literal
	names   map[*function]*site.Function
	// realm is the one that the code belongs to.
	realm      uint32
	realmKnown bool
}

const (
	// inliningSize is that of an InliningPosition: where the call is, and the literal that is its function.
	inliningSize     = 16
	maxInliningDepth = 256
)

func (c *catalog) readOptimized(code *code, tier profile.Tier) *optimized {
	data := c.Protected(code.object, c.codeData)
	shared := c.ProtectedElement(data, c.deoptShared)
	if c.TypeOf(shared) == c.types.sharedWrapper {
		shared = c.Field(shared, c.wrapped)
	}
	f := c.function(shared)
	if f == nil {
		return nil
	}
	var relocation heap.Value
	switch {
	case c.calibration != nil && c.deoptEntry == 0:
	case c.codeRelocation != 0:
		relocation = c.Field(code.object, c.codeRelocation)
	default:
		relocation = c.Protected(heap.Value(code.start-c.streamHeader+1), c.streamRelocation)
	}
	o := &optimized{
		catalog: c, start: code.start, end: code.end, function: f, tier: tier, data: data,
		firstExit: code.start + min(uint64(c.Element(data, c.deoptInliningPositions+deoptExitStart).Smi()), code.end-code.start, maxCodeSize),
		literals:  c.ProtectedElement(data, c.deoptLiterals),
		// The bytecode at which the code is entered follows the literals.
		osr:            c.Element(data, c.deoptLiterals+1).Smi() >= 0,
		positions:      c.positionTable(c.Protected(code.object, c.codePositions)),
		inlinings:      c.byteArray(c.ProtectedElement(data, c.deoptInliningPositions)),
		relocationInfo: c.byteArray(relocation),
	}
	if c.calibration != nil && tier == profile.TierOptimized && o.hasPositionsOfCallsOnly() {
		o.positions.Data = nil
	}
	return o
}

// siteAt returns the frames at a cursor, or nil.
func (o *optimized) siteAt(cursor *unwind.Cursor) *site.Site {
	// A caller whose code was discarded returns to an exit.
	if pc := cursor.Regs[unwind.PC]; pc >= o.firstExit {
		return o.siteInExit(pc)
	}
	if o.calibration != nil && len(o.positions.Data) == 0 {
		return o.siteByExits(cursor)
	}
	p := o.positions.At(int64(cursor.Site() - o.start))
	if o.osr && o.tier == profile.TierOptimized && cursor.Interrupted && p.Inlining() >= 0 {
		p = o.positionInLoop(cursor.Site(), p)
	}
	if o.tier == profile.TierMid {
		return o.maglevSite(cursor, o.siteOf(p))
	}
	return o.siteOf(p)
}

// callOf returns where an inlined call is made, and the literal that is its function.
func (o *optimized) callOf(inlining int) (p tables.Position, literal int32, ok bool) {
	at := inliningSize * inlining
	if at < 0 || at+inliningSize > len(o.inlinings) {
		return 0, 0, false
	}
	return tables.Position(le.Uint64(o.inlinings[at:])), int32(le.Uint32(o.inlinings[at+8:])), true
}

// siteOf expands a position into the compiled function and those inlined there, or is nil.
func (o *optimized) siteOf(p tables.Position) *site.Site {
	var buffer [8]site.Frame
	frames := buffer[:0]
	for p.Inlining() >= 0 {
		call, literal, ok := o.callOf(p.Inlining())
		if !ok || len(frames) == maxInliningDepth {
			return nil
		}
		f := o.inlinedFunction(literal)
		if f == nil {
			return nil
		}
		frame := o.frameOf(f, p, profile.Inlined)
		frame.Function = o.inlinedName(f)
		frames, p = append(frames, frame), call
	}
	var flags profile.FrameFlags
	if o.osr {
		flags = profile.OSR
	}
	frames = append(frames, o.frameOf(o.function, p, flags))
	slices.Reverse(frames)
	return &site.Site{Frames: slices.Clone(frames)}
}

func (o *optimized) inlinedFunction(literal int32) *function {
	if literal < 0 {
		return o.function
	}
	if f := o.inlined[literal]; f != nil {
		return f
	}
	f := o.catalog.function(o.Element(o.literals, uint64(literal)))
	if f == nil {
		return nil
	}
	if o.inlined == nil {
		o.inlined = map[int32]*function{}
	}
	o.inlined[literal] = f
	o.isolate.learnt(func() { delete(o.inlined, literal) })
	return f
}

// frameOf finds the bytecode by way of the position, which is all that optimized code keeps.
func (o *optimized) frameOf(f *function, p tables.Position, flags profile.FrameFlags) site.Frame {
	frame := site.Frame{Function: f.Function, Offset: p.Offset(), Tier: o.tier, Flags: flags}
	if frame.Offset < 0 {
		frame.Offset = f.Start
	}
	if b := o.ownBytecode(f); b != nil {
		if offset, ok := b.positions.OffsetOf(frame.Offset); ok {
			frame.Bytecode, frame.Flags = uint32(offset), flags|profile.HasBytecode
		}
	}
	return frame
}

// positionInLoop corrects a position in code that was entered in mid-loop. When V8 13.6
// unrolls a loop there, it can give arithmetic the position of some other inlined call.
// No such call can be running within the loop, so the last position that can be stands in.
func (o *optimized) positionInLoop(pc uint64, p tables.Position) tables.Position {
	start, jump, ok := unwind.LoopAround(engine.Instructions(o.Memory, o.start, o.end), pc)
	if !ok || start < o.start {
		return p
	}
	corrected := o.positions.At(int64(jump - o.start))
	owner := corrected.Inlining()
	if o.isWithin(p.Inlining(), owner) || o.isWithin(owner, p.Inlining()) {
		return p
	}
	for offset, earlier := range o.positions.Entries {
		if at := o.start + uint64(offset); at >= start && at <= pc && earlier.Inlining() == owner {
			corrected = earlier
		}
	}
	return corrected
}

// isWithin reports whether an inlined call is another one, or is made from it. -1 is the compiled function.
func (o *optimized) isWithin(call, other int) bool {
	for range maxInliningDepth {
		outer, _, ok := o.callOf(call)
		if call == other || !ok {
			break
		}
		call = outer.Inlining()
	}
	return call == other
}
