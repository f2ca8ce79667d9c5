package unwind

// decode tells what an instruction does to control flow. The value of a jump counts from its end.
func decode(code []byte) instruction {
	if len(code) < 4 {
		return instruction{effect: stops}
	}
	word := le.Uint32(code)
	in := instruction{size: 4}
	distance := func(low, bits int) int64 { return 4*int64(int32(word<<(32-low-bits))>>(32-bits)) - 4 }
	switch {
	case word == 0 || word&0xffe0001f == 0xd4200000: // udf, brk
		in.effect = stops
	case word&0xfc000000 == 0x94000000, word&0xfffffc1f == 0xd63f0000: // bl, blr
		in.effect = calls
	case word&0xfc000000 == 0x14000000: // b
		in.effect, in.value = jumps, distance(0, 26)
	case word&0xff000010 == 0x54000000, word&0x7e000000 == 0x34000000: // b.cond, cbz, cbnz
		in.effect, in.value = branches, distance(5, 19)
	case word&0x7e000000 == 0x36000000: // tbz, tbnz
		in.effect, in.value = branches, distance(5, 14)
	case word&0xfffffc1f == 0xd61f0000: // br
		in.effect = jumpsThrough
	case word&0xfffff000 == 0xd65f0000: // ret, and its authenticating forms
		in.effect = returns
	case word&0x9f000000 == 0x10000000: // adr
		in.effect = loadsTable
	case word&0xff8003ff == 0x910003fd: // add x29, sp, #n
		in.effect = buildsFrame
	case word&0xbf8003ff == 0x910003bf, word&0xfe407c1f == 0xa840781d: // mov sp, x29; ldp x29, x30
		in.effect = leavesFrame
	}
	return in
}

// frameUse is how an instruction moves the stack pointer, and where it loads or stores the link register.
type frameUse struct {
	// moves is what is added to the stack pointer, and link an offset from its value before that.
	moves, link           int32
	loadsLink, storesLink bool
}

func useOfFrame(word uint32) (use frameUse) {
	const sp = 31
	first, base, second, loads := word&31, word>>5&31, word>>10&31, word>>22&1 != 0
	hasLink := first == LR
	switch {
	case base != sp:
		return use
	case word&0xbf800000 == 0x91000000 && first == sp: // add or sub sp, sp, #n
		if use.moves = int32(word>>10&0xfff) << (12 * (word >> 22 & 1)); word>>30&1 != 0 {
			use.moves = -use.moves
		}
		return use
	case word&0xfe000000 == 0xa8000000: // ldp, stp
		offset, mode := 8*(int32(word<<10)>>25), word>>23&3
		if mode != 1 {
			use.link = offset
		}
		if mode&1 != 0 {
			use.moves = offset
		}
		if second == LR {
			use.link, hasLink = use.link+8, true
		}
	case word&0xff800000 == 0xf9000000: // ldr, str
		use.link = 8 * int32(word>>10&0xfff)
	default:
		return use
	}
	use.loadsLink, use.storesLink = hasLink && loads, hasLink && !loads
	return use
}

// FindExit decodes the instructions from pc onwards, and tracks what they do to the stack until
// they build a frame, leave one or return. That needs neither symbols nor the function's start.
func FindExit(code Code, pc uint64, scope Scope) Exit {
	type path struct {
		pc         uint64
		moved      int32
		stored     bool
		sinceTable int
	}
	inLink := Exit{Kind: Frameless, reg: LR}
	p, pending, visited := path{pc: pc}, []path(nil), map[uint64]bool{}
	for range scope.instructions {
		bytes := code(p.pc)
		in := decode(bytes)
		p.pc, p.sinceTable = p.pc+4, p.sinceTable-1
		target, ended := p.pc+uint64(in.value), false
		switch in.effect {
		case leavesFrame:
			return Exit{Kind: Framed}
		case buildsFrame, returns:
			return inLink
		case jumpsThrough:
			if ended = true; scope.exhaustive && p.sinceTable <= 0 {
				return inLink
			}
		case loadsTable:
			p.sinceTable = 5
		case calls, stops:
			ended, p.sinceTable = !scope.exhaustive || in.effect == stops, 0
		case branches:
			if other := p; scope.exhaustive && !visited[target] {
				other.pc, visited[target] = target, true
				pending = append(pending, other)
			}
		case jumps:
			p.pc, ended, visited[target] = target, visited[target], true
		default:
			use := useOfFrame(le.Uint32(bytes))
			if use.loadsLink && !p.stored {
				return Exit{Kind: Frameless, reg: noRegister, offset: p.moved + use.link}
			}
			p.moved, p.stored = p.moved+use.moves, p.stored || use.storesLink
		}
		if ended {
			if len(pending) == 0 {
				break
			}
			p, pending = pending[len(pending)-1], pending[:len(pending)-1]
		}
	}
	return Exit{}
}

// InferRules serves leaf functions only, since all other C on arm64 keeps a frame pointer.
func InferRules(code Code, pc uint64, _ bool) []Rule {
	if FindExit(code, pc, AnyPath) != (Exit{Kind: Frameless, reg: LR}) {
		return nil
	}
	return []Rule{{base: location{how: inRegister, reg: SP}, returnColumn: LR}}
}

// FollowsCall reports whether the instruction that ends at an address is a call.
func FollowsCall(code Code, address uint64) bool { return decode(code(address-4)).effect == calls }
