package v8

import (
	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/v8/heap"
	"github.com/jsprof/jsprof/internal/outside/v8/tables"
	"github.com/jsprof/jsprof/profile"
)

// bytecode is a BytecodeArray, which identifies an unoptimized frame.
type bytecode struct {
	function  *function
	size      int64
	positions tables.PositionTable
	// unplaced is set if it has no positions, and a twin may.
	unplaced site.Unplaced
	// locations are the interpreter's, by offset.
	locations map[int64]*location
	// leaving is the return from Sparkplug code, which a built-in finishes.
	leaving *location
	// awaits are the places at which it was found suspended, by offset.
	awaits map[int64]*site.Site
}

// bytecodeOf returns the array that a shared function runs, or zero.
func (c *catalog) bytecodeOf(shared heap.Value) heap.Value {
	data := c.Trusted(c.As(shared, c.types.shared), c.sharedData)
	if c.TypeOf(data) == c.types.code {
		data = c.Protected(data, c.codeData)
	}
	return c.unwrapBytecode(data)
}

func (c *catalog) unwrapBytecode(data heap.Value) heap.Value {
	if c.TypeOf(data) == c.types.interpreterData {
		data = c.Protected(data, c.TrustedHeader())
	}
	return c.As(data, c.types.bytecode)
}

// ownBytecode returns the function's bytecode, or nil.
func (c *catalog) ownBytecode(f *function) *bytecode {
	if f.bytecode == nil {
		f.bytecode = c.bytecode(f, c.bytecodeOf(f.shared))
	}
	return f.bytecode
}

// bytecode returns an array that is known to be the function's, or nil.
func (c *catalog) bytecode(f *function, array heap.Value) *bytecode {
	if b := c.bytecodes[array]; array == 0 || b != nil && b.function.same(f.identity) {
		return b
	}
	failures := c.Memory.Failures
	b := &bytecode{function: f, size: c.bytecodeSize(array), positions: c.positionsOf(array)}
	if c.Memory.Failures != failures {
		return nil
	}
	if len(b.positions.Data) == 0 && f.script.twin != nil {
		b.unplaced = &unplaced{script: f.script.twin, literal: f.literal, shape: shape{start: f.Start, size: b.size}}
	}
	c.bytecodes[array] = b
	c.isolate.learnt(func() { delete(c.bytecodes, array) })
	return b
}

func (c *catalog) bytecodeSize(array heap.Value) int64 {
	return int64(c.SmiLength(array, c.TrustedHeader()))
}

func (c *catalog) positionsOf(array heap.Value) tables.PositionTable {
	return c.positionTable(c.Protected(array, c.bytecodePositions))
}

func (c *catalog) positionTable(o heap.Value) tables.PositionTable {
	return tables.PositionTable{Data: c.byteArray(o), ExtraFlags: c.positionFlags}
}

// owns reports whether array is the shared function's bytecode, or a debugger's copy of it.
func (c *catalog) owns(shared, array heap.Value) bool {
	own := c.bytecodeOf(shared)
	if own == 0 || own == array {
		return own != 0
	}
	positions := c.Protected(array, c.bytecodePositions)
	return c.As(array, c.types.bytecode) != 0 && c.Length(positions) > 0 && positions == c.Protected(own, c.bytecodePositions)
}

// frameAt describes an offset, where -1 is the function's entry.
func (b *bytecode) frameAt(offset int64, tier profile.Tier) site.Frame {
	frame := site.Frame{Function: b.function.Function, Offset: b.function.Start, Tier: tier}
	if offset >= 0 && offset < b.size {
		frame.Bytecode, frame.Flags, frame.Unplaced = uint32(offset), profile.HasBytecode, b.unplaced
		if at := b.positions.At(offset).Offset(); at >= 0 {
			frame.Offset = at
		}
	}
	return frame
}

func (b *bytecode) locationAt(offset int64, tier profile.Tier) *location {
	return &location{function: b.function, site: &site.Site{Frames: []site.Frame{b.frameAt(offset, tier)}}}
}

func (b *bytecode) interpreted(offset int64) *location {
	if offset < 0 || offset >= b.size {
		offset = -1
	}
	l := b.locations[offset]
	if l == nil {
		if b.locations == nil {
			b.locations = map[int64]*location{}
		}
		l = b.locationAt(offset, profile.TierInterpreter)
		b.locations[offset] = l
	}
	return l
}

func (b *bytecode) returning() *location {
	if b.leaving == nil {
		b.leaving = b.locationAt(b.size-1, profile.TierBaseline)
	}
	return b.leaving
}
