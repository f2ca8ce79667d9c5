package unwind

import "slices"

// NeedsFramePointer reports whether the rule finds the frame through the frame pointer.
func (r *Rule) NeedsFramePointer() bool { return r.base.how == inRegister && r.base.reg == FP }

// NeedsLinkRegister reports whether the return address is still in a register.
func (r *Rule) NeedsLinkRegister() bool {
	return !r.outermost && !slices.ContainsFunc(r.saved, func(s savedRegister) bool { return s.target == r.returnColumn })
}

// RecoverFramePointer finds the frame pointer of a sleeping thread, for which the kernel
// gives none. The prologue of the function, if its code is given, says how large the
// frame is at least; from there on, the first pair of a frame and a return address is its own.
// Searching from the stack pointer would find what earlier calls left in its variables.
func (c *Cursor) RecoverFramePointer(code Code, function uint64, isReturnAddress func(uint64) bool) bool {
	const longestPrologue, reach = 48, 1 << 17
	var size int64
	framed := false
prologue:
	for n := 0; code != nil && n < longestPrologue; n++ {
		in := decode(code(function))
		function += uint64(in.size)
		switch {
		case in.effect == buildsFrame:
			framed = true
		case in.effect == pushes && framed:
			size += 8
		case in.effect == addsToSP && framed:
			size -= in.value
		case in.effect == stops, framed && in.effect >= calls:
			break prologue
		}
	}
	start := c.Regs[SP] + uint64(max(size, 0))&^7
	for fp := start; fp < start+reach && fp+8 < c.Stack.End(); fp += 8 {
		if next := c.Stack.Word(fp); next > fp && next < c.Stack.End() && next%8 == 0 && isReturnAddress(c.Stack.Word(fp+8)&codeBits) {
			c.Regs[FP] = fp
			return true
		}
	}
	return false
}
