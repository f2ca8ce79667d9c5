package unwind

const maxOperations = 256

// evaluate runs a DWARF expression, as PLT stubs, signal frames and OpenSSL's
// assembly have, on a stack that starts with initial.
func evaluate(expression []byte, c *Cursor, initial uint64) (uint64, Outcome) {
	var buffer [8]uint64
	stack := append(buffer[:0], initial)
	r := reader{data: expression}
	pop := func() uint64 {
		if len(stack) == 0 {
			r.failed = true
			return 0
		}
		top := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		return top
	}
	for range maxOperations {
		if r.failed {
			break
		}
		if len(r.data) == 0 && len(stack) > 0 {
			return pop(), Stepped
		}
		var result uint64
		switch op := r.byte(); {
		case op == 0x06: // deref
			var outcome Outcome
			if at := pop(); c.redZone != 0 && c.Regs[SP]-at-1 < redZoneSize {
				result = c.redZone
			} else if result, outcome = c.load(at); outcome != Stepped {
				return 0, outcome
			}
		case op >= 0x08 && op <= 0x0f && op%2 == 0: // const1u to const8u
			result = r.unsigned(1 << ((op - 0x08) / 2))
		case op >= 0x08 && op <= 0x0f: // const1s to const8s
			result = uint64(r.signed(1 << ((op - 0x08) / 2)))
		case op == 0x10: // constu
			result = r.uleb()
		case op == 0x11: // consts
			result = uint64(r.sleb())
		case op == 0x12: // dup
			result = pop()
			stack = append(stack, result)
		case op == 0x13: // drop
			pop()
			continue
		case op == 0x14: // over
			top, second := pop(), pop()
			stack, result = append(stack, second, top), second
		case op == 0x16: // swap
			top, second := pop(), pop()
			stack, result = append(stack, top), second
		case op == 0x1f: // neg
			result = -pop()
		case op == 0x20: // not
			result = ^pop()
		case op == 0x23: // plus_uconst
			result = pop() + r.uleb()
		case op == 0x28, op == 0x2f: // bra, skip
			distance := r.signed(2)
			to := int64(len(expression)-len(r.data)) + distance
			if to < 0 || to > int64(len(expression)) {
				return 0, Broken
			}
			if op == 0x2f || pop() != 0 {
				r.data = expression[to:]
			}
			continue
		case op >= 0x30 && op <= 0x4f: // lit0 to lit31
			result = uint64(op - 0x30)
		case op >= 0x70 && op < 0x70+regCount: // breg0 and on
			result = c.Regs[op-0x70] + uint64(r.sleb())
		default:
			right, left := pop(), pop()
			var known bool
			if result, known = binaryOperation(op, left, right); !known {
				return 0, Broken
			}
		}
		stack = append(stack, result)
	}
	return 0, Broken
}

func binaryOperation(op byte, left, right uint64) (result uint64, known bool) {
	switch op {
	case 0x1a:
		return left & right, true
	case 0x1c:
		return left - right, true
	case 0x1e:
		return left * right, true
	case 0x21:
		return left | right, true
	case 0x22:
		return left + right, true
	case 0x24:
		return left << right, true
	case 0x25:
		return left >> right, true
	case 0x26:
		return uint64(int64(left) >> right), true
	case 0x27:
		return left ^ right, true
	case 0x29, 0x2a, 0x2b, 0x2c, 0x2d, 0x2e:
		a, b := int64(left), int64(right)
		if [...]bool{a == b, a >= b, a > b, a <= b, a < b, a != b}[op-0x29] {
			result = 1
		}
		return result, true
	}
	return 0, false
}
