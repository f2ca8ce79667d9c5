package v8

import (
	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/profile"
)

// bytecode is a BytecodeArray, which identifies an unoptimized frame.
type bytecode struct {
	function  *function
	array     object
	size      int64
	positions positionTable
	// locations are the interpreter's, by offset.
	locations map[int64]*location
	// leaving is the return from Sparkplug code, which a built-in finishes.
	leaving *location
}

// bytecodeOf returns the array that a shared function runs, or zero.
func (i *Isolate) bytecodeOf(shared object) object {
	data := i.field(i.as(shared, i.types.shared), sharedData)
	if i.typeOf(data) == i.types.code {
		data = i.field(data, i.codeData)
	}
	return i.unwrapBytecode(data)
}

func (i *Isolate) unwrapBytecode(data object) object {
	if i.typeOf(data) == i.types.interpreterData {
		data = i.field(data, wrapped)
	}
	return i.as(data, i.types.bytecode)
}

// readBytecode returns the function's bytecode, or nil.
func (i *Isolate) readBytecode(f *function) *bytecode {
	if f.bytecodeRead {
		return f.bytecode
	}
	f.bytecodeRead = true
	if array := i.bytecodeOf(f.shared); array != 0 {
		f.bytecode = i.newBytecode(f, array)
	}
	return f.bytecode
}

func (i *Isolate) newBytecode(f *function, array object) *bytecode {
	b := i.current.bytecodes[array]
	if b == nil {
		positions := positionTable{i.byteArray(i.field(array, i.bytecodePositions)), i.flaggedPositions}
		b = &bytecode{function: f, array: array, size: int64(i.length(array)), positions: positions}
		i.current.bytecodes[array] = b
	}
	return b
}

// frameBytecode identifies an array through the frame at fp. An array does not
// point to its function, so each candidate from the frame must prove to own it.
func (i *Isolate) frameBytecode(array object, stack *unwind.Stack, fp uint64, closure object) *bytecode {
	if b := i.current.bytecodes[array]; b != nil {
		return b
	}
	old := i.previous.bytecodes[array]
	if old != nil && i.stillAt(old.function, old.function.shared) && i.bytecodeOf(old.function.shared) == array {
		return old
	}
	if i.as(array, i.types.bytecode) == 0 && old == nil {
		return nil
	}
	for attempt := range 3 {
		var shared object
		switch attempt {
		case 0:
			shared = i.sharedOf(closure)
		case 1:
			// A feedback vector is old, so it stays in place when its closure moves.
			shared = i.field(i.as(object(stack.Word(fp-i.frameVector)), i.types.vector), vectorShared)
		case 2:
			// If the frame is still there, the collector has kept its closure current.
			if !i.settled && object(i.mem.Word(fp-frameBytecode)) != array {
				continue
			}
			closure = object(i.mem.Word(fp - frameFunction))
			shared = i.sharedOf(closure)
		}
		if i.owns(shared, array) {
			if f := i.function(shared); f != nil {
				i.checkClosure(f, closure)
				return i.newBytecode(f, array)
			}
		} else if old != nil && i.stillAt(old.function, i.follow(shared)) {
			return old
		}
	}
	return nil
}

// owns reports whether array is the shared function's bytecode, or a debugger's copy of it.
func (i *Isolate) owns(shared, array object) bool {
	own := i.bytecodeOf(shared)
	if own == 0 || own == array {
		return own != 0
	}
	positions := i.field(array, i.bytecodePositions)
	return i.as(array, i.types.bytecode) != 0 && i.length(positions) > 0 && positions == i.field(own, i.bytecodePositions)
}

// frameAt describes an offset, where -1 is the function's entry.
func (b *bytecode) frameAt(offset int64, tier profile.Tier) site.Frame {
	frame := site.Frame{Function: b.function.Function, Offset: b.function.Start, Tier: tier}
	if offset >= 0 && offset < b.size {
		frame.Bytecode, frame.Flags = uint32(offset), profile.HasBytecode
		if at := b.positions.at(offset).offset(); at >= 0 {
			frame.Offset = at
		}
	}
	return frame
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
		l = &location{function: b.function, site: &site.Site{Frames: []site.Frame{b.frameAt(offset, profile.TierInterpreter)}}}
		b.locations[offset] = l
	}
	return l
}
