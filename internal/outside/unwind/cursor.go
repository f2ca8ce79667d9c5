// Package unwind steps from a frame to its caller on a copy of a thread's stack:
// by call-frame tables, by frame pointer, or by reading the code that has neither.
package unwind

import "encoding/binary"

var le = binary.LittleEndian

// Stack is a copy of part of a thread's stack.
type Stack struct {
	Base  uint64
	Bytes []byte
}

// End returns the first address past the copy.
func (s *Stack) End() uint64 { return s.Base + uint64(len(s.Bytes)) }

// Load returns the word at an address, if the copy holds it.
func (s *Stack) Load(at uint64) (uint64, bool) {
	if offset := at - s.Base; offset < uint64(len(s.Bytes)) && offset+8 <= uint64(len(s.Bytes)) {
		return le.Uint64(s.Bytes[offset:]), true
	}
	return 0, false
}

// Word is like Load, with zero for what the copy lacks.
func (s *Stack) Word(at uint64) uint64 {
	word, _ := s.Load(at)
	return word
}

// Cursor is a position in a walk from the innermost frame outwards.
type Cursor struct {
	Regs  Regs
	Stack Stack
	// Interrupted is set when the frame stopped at Regs[PC] and did not call from just before it.
	Interrupted bool

	// roughSP is set when the stack pointer is only a lower bound.
	roughSP bool
	// redZone stands in for a word just below the stack pointer, if it is not zero.
	redZone uint64
}

// Site returns the address that the frame is running. For a caller it steps back
// into the call, since the next instruction may belong to another function.
func (c *Cursor) Site() uint64 {
	if c.Interrupted {
		return c.Regs[PC]
	}
	return c.Regs[PC] - 1
}

// Outcome is how a step ended. Unless it is Stepped, the cursor is unchanged.
type Outcome uint8

const (
	// Stepped means that the cursor is now at the caller.
	Stepped Outcome = iota
	// Outermost means that the frame has no caller.
	Outermost
	// PastCopy means that the caller lies beyond the copy of the stack.
	PastCopy
	// Broken means that the registers or the stack make no sense.
	Broken
)

// maxStack is far above any thread's stack; a frame beyond it is a wild pointer.
const maxStack = 1 << 30

func (c *Cursor) missing(at uint64) Outcome {
	if at-c.Stack.Base < maxStack {
		return PastCopy
	}
	return Broken
}

// CheckFrame returns Stepped if the frame pointer is a place in the copy at or above the stack pointer.
func (c *Cursor) CheckFrame() Outcome {
	fp := c.Regs[FP]
	if fp < c.Regs[SP] || fp%8 != 0 {
		return Broken
	}
	if _, ok := c.Stack.Load(fp + 8); !ok {
		return c.missing(fp)
	}
	return Stepped
}

// StepFrame follows the frame pointer.
func (c *Cursor) StepFrame() Outcome {
	outcome := c.CheckFrame()
	if outcome == Stepped {
		fp := c.Regs[FP]
		c.Regs[FP] = c.Stack.Word(fp)
		c.Return(c.Stack.Word(fp+8), fp+16)
	}
	return outcome
}

// Return moves to the caller of a frame that has left the frame pointer alone.
func (c *Cursor) Return(pc, sp uint64) {
	c.Regs[PC], c.Regs[SP], c.Interrupted, c.roughSP = pc&codeBits, sp, false, !recordEndsFrame
}
