package unwind

// row is the state of a call-frame program: where the frame's base (the CFA) and
// each of the caller's registers are.
type row struct {
	base location
	regs [regCount]location
}

type location struct {
	how    how
	reg    uint8
	offset int32
	// expression is a pointer to keep the common case small.
	expression *[]byte
}

type how uint8

const (
	unchanged how = iota
	undefined
	atOffset     // stored at CFA + offset
	isOffset     // equal to CFA + offset
	inRegister   // equal to reg + offset
	atExpression // stored where the expression says
	isExpression // equal to the expression
)

const maxRemembered = 64

// run executes instructions for the code from at up to and including target.
func (c *common) run(r reader, at, target uint64, state *row) bool {
	var buffer [2]row
	remembered := buffer[:0]
	set := func(reg uint64, l location) {
		if reg < regCount {
			state.regs[reg] = l
		}
	}
	restore := func(reg uint64) {
		if reg < regCount {
			state.regs[reg] = c.initial.regs[reg]
		}
	}
	scaled := func(h how, factor int64) location { return location{how: h, offset: int32(factor * c.dataAlign)} }
	register := func() uint8 { return uint8(min(r.uleb(), regCount)) }
	block := func(h how) location {
		expression := r.take(r.uleb())
		return location{how: h, expression: &expression}
	}
	for len(r.data) > 0 && at <= target {
		switch op := r.byte(); {
		case op>>6 == 1: // advance_loc
			at += uint64(op&0x3f) * c.codeAlign
		case op>>6 == 2: // offset
			set(uint64(op&0x3f), scaled(atOffset, int64(r.uleb())))
		case op>>6 == 3: // restore
			restore(uint64(op & 0x3f))
		case op == 0x00, op == 0x2d: // nop, negate_ra_state
		case op == 0x01: // set_loc
			at = r.pointer(c.encoding)
		case op <= 0x04: // advance_loc1, 2 and 4
			at += r.unsigned(1<<(op-2)) * c.codeAlign
		case op == 0x05: // offset_extended
			set(r.uleb(), scaled(atOffset, int64(r.uleb())))
		case op == 0x06: // restore_extended
			restore(r.uleb())
		case op == 0x07:
			set(r.uleb(), location{how: undefined})
		case op == 0x08: // same_value
			set(r.uleb(), location{})
		case op == 0x09:
			set(r.uleb(), location{how: inRegister, reg: register()})
		case op == 0x0a && len(remembered) < maxRemembered:
			remembered = append(remembered, *state)
		case op == 0x0b && len(remembered) > 0:
			*state, remembered = remembered[len(remembered)-1], remembered[:len(remembered)-1]
		case op == 0x0c: // def_cfa
			state.base = location{how: inRegister, reg: register(), offset: int32(r.uleb())}
		case op == 0x0d: // def_cfa_register
			state.base.how, state.base.reg = inRegister, register()
		case op == 0x0e: // def_cfa_offset
			state.base.offset = int32(r.uleb())
		case op == 0x0f: // def_cfa_expression
			state.base.how, state.base.expression = isExpression, block(isExpression).expression
		case op == 0x10:
			set(r.uleb(), block(atExpression))
		case op == 0x11: // offset_extended_sf
			set(r.uleb(), scaled(atOffset, r.sleb()))
		case op == 0x12: // def_cfa_sf
			state.base = location{how: inRegister, reg: register(), offset: int32(r.sleb() * c.dataAlign)}
		case op == 0x13: // def_cfa_offset_sf
			state.base.offset = int32(r.sleb() * c.dataAlign)
		case op == 0x14: // val_offset
			set(r.uleb(), scaled(isOffset, int64(r.uleb())))
		case op == 0x15: // val_offset_sf
			set(r.uleb(), scaled(isOffset, r.sleb()))
		case op == 0x16:
			set(r.uleb(), block(isExpression))
		case op == 0x2e: // GNU_args_size
			r.uleb()
		default:
			return false
		}
	}
	return !r.failed
}
