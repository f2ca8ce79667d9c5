package v8

import (
	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/internal/outside/v8/frame"
	"github.com/jsprof/jsprof/internal/outside/v8/heap"
)

// witness is what a frame itself says of its function. The pointers are from the time of
// the sample, so each may lead to another object by now.
type witness struct {
	closure heap.Value
	// vector is the FeedbackVector of an unoptimized frame. It is old, so it stays in place when its closure moves.
	vector heap.Value
	// fp is where the frame lies; zero if it has not been built.
	fp uint64
}

// witnessOf reads a whole frame.
func (c *catalog) witnessOf(cursor *unwind.Cursor) witness {
	fp := cursor.Regs[unwind.FP]
	return witness{closure: heap.Value(cursor.Stack.Word(fp - frame.Function)), vector: heap.Value(cursor.Stack.Word(fp - c.frameVector)), fp: fp}
}

// witnessAt allows for a prologue, in which the closure is still in its register.
func (c *catalog) witnessAt(cursor *unwind.Cursor, exit unwind.Exit) witness {
	inRegister := heap.Value(cursor.Regs[frame.ClosureRegister])
	unpushed := cursor.Regs[unwind.FP]-frame.Function < cursor.Regs[unwind.SP]
	if cursor.Interrupted && (unpushed || exit.Kind != unwind.Framed && c.isClosure(c.Follow(inRegister))) {
		return witness{closure: inRegister}
	}
	return c.witnessOf(cursor)
}

func (c *catalog) sharedOfVector(vector heap.Value) heap.Value {
	return c.Field(c.As(vector, c.types.vector), c.vectorShared)
}

// bytecodeOfFrame identifies an array, or is nil. An array does not point to its
// function, so each candidate from the frame must prove to own it.
func (i *isolate) bytecodeOfFrame(array heap.Value, w witness) *bytecode {
	c := i.current
	if i.state != settled {
		if old := i.previous.knownBytecode(array); old != nil && i.vouches(w, old.function) {
			return old
		}
	} else if b := c.bytecodes[array]; b != nil {
		return b
	}
	closure := w.closure
	shared := c.sharedOf(closure)
	if !c.owns(shared, array) {
		shared = c.sharedOfVector(w.vector)
	}
	// If the frame is still there, the collector has kept its closure current.
	if !c.owns(shared, array) && w.fp != 0 && i.trustsLiveFrame(w.fp, array) {
		closure = heap.Value(c.Memory.Word(w.fp - frame.Function))
		shared = c.sharedOf(closure)
	}
	if !c.owns(shared, array) {
		return nil
	}
	f := c.function(shared)
	if f == nil {
		return nil
	}
	c.checkClosure(f, closure)
	return c.bytecode(f, array)
}

func (c *catalog) knownBytecode(array heap.Value) *bytecode {
	if c == nil {
		return nil
	}
	return c.bytecodes[array]
}
