package unwind

// Rule restores the caller's registers at one address.
type Rule struct {
	base         location
	saved        []savedRegister
	returnColumn uint8
	outermost    bool
	// signal is set for the frame that a signal handler returns to.
	signal bool
}

type savedRegister struct {
	location
	target uint8
}

func (state *row) rule(c *common) Rule {
	rule := Rule{base: state.base, returnColumn: uint8(c.returnColumn), signal: c.signal}
	rule.outermost = state.regs[c.returnColumn].how == undefined
	var buffer [regCount]savedRegister
	saved := buffer[:0]
	for reg, l := range state.regs {
		if l.how > undefined {
			saved = append(saved, savedRegister{l, uint8(reg)})
		}
	}
	rule.saved = append(rule.saved, saved...)
	return rule
}

// Step moves the cursor to the caller.
func (r *Rule) Step(c *Cursor) Outcome {
	if r.outermost {
		return Outermost
	}
	base, outcome := r.base.value(c, 0)
	if outcome != Stepped {
		return outcome
	}
	if c.roughSP {
		// The frame pointer is exact, and points to where the caller's is saved.
		for i := range r.saved {
			if s := &r.saved[i]; s.target == FP && s.how == atOffset {
				base = c.Regs[FP] - uint64(s.offset)
			}
		}
	}
	// A signal handler may run on a stack of its own.
	if base < c.Regs[SP] && !r.signal {
		return Broken
	}
	caller := c.Regs
	caller[SP] = base
	for i := range r.saved {
		s := &r.saved[i]
		value, outcome := s.value(c, base)
		switch {
		case outcome == Stepped:
			caller[s.target] = value
		case outcome == PastCopy, s.target == r.returnColumn:
			return outcome
		}
		// Otherwise the slot is below the stack pointer: an epilogue has popped it already.
	}
	caller[PC] = caller[r.returnColumn] & codeBits
	if caller[PC] == 0 {
		return Outermost
	}
	if caller[PC] == c.Regs[PC] && caller[SP] == c.Regs[SP] {
		return Broken
	}
	c.Regs, c.Interrupted, c.roughSP = caller, r.signal, false
	return Stepped
}

const redZoneSize = 128

// StepWithoutRedZone is for a rule that keeps the caller's stack pointer just below
// its own, where no copy reaches, as OpenSSL's SHA-2 does. That code keeps the
// pointer within its frame as well: the first word that points up to a return address.
func (r *Rule) StepWithoutRedZone(c *Cursor, isReturnAddress func(uint64) bool) Outcome {
	const reach = 2048
	defer func() { c.redZone = 0 }()
	for at := c.Regs[SP]; r.base.how == isExpression && at < c.Regs[SP]+reach; at += 8 {
		if c.redZone = c.Stack.Word(at); c.redZone-at < reach && isReturnAddress(c.Stack.Word(c.redZone)) {
			return r.Step(c)
		}
	}
	return Broken
}

func (l *location) value(c *Cursor, base uint64) (uint64, Outcome) {
	switch l.how {
	case atOffset:
		return c.load(base + uint64(l.offset))
	case isOffset:
		return base + uint64(l.offset), Stepped
	case inRegister:
		if l.reg < regCount {
			return c.Regs[l.reg] + uint64(l.offset), Stepped
		}
	case atExpression, isExpression:
		value, outcome := evaluate(*l.expression, c, base)
		if outcome == Stepped && l.how == atExpression {
			return c.load(value)
		}
		return value, outcome
	}
	return 0, Broken
}

func (c *Cursor) load(at uint64) (uint64, Outcome) {
	if word, ok := c.Stack.Load(at); ok {
		return word, Stepped
	}
	return 0, c.missing(at)
}
