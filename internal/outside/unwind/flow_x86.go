//go:build !arm64

package unwind

// path is one way through the code, with the stack described by where each
// value was when the analysis began.
type path struct {
	pc uint64
	// top is where the first word below the pushed ones was; it is Hidden once that is unknown.
	top        Exit
	pushed     []Exit
	popped     [regCount]Exit // what was popped into each register
	beforeCall *path          // the stack ahead of its alignment for a C call
	sinceTable int            // instructions left in which an indirect jump is a switch
}

var hidden = Exit{Kind: Hidden}

func (p *path) push(e Exit) {
	// Paths share the array, so never append in place.
	p.pushed = append(p.pushed[:len(p.pushed):len(p.pushed)], e)
}

func (p *path) pop() Exit {
	if n := len(p.pushed); n > 0 {
		e := p.pushed[n-1]
		p.pushed = p.pushed[:n-1]
		return e
	}
	e := p.top
	p.top.offset += 8
	return e
}

func (p *path) valueOf(reg uint8) Exit {
	switch {
	case reg == noRegister:
		return hidden
	case p.popped[reg].Kind != Undecided:
		return p.popped[reg]
	}
	return Exit{Kind: Frameless, reg: reg}
}

func (p *path) moveSP(in instruction) {
	const maxWords = 128
	switch {
	case in.effect == pushes:
		p.push(p.valueOf(in.reg))
	case in.effect == pops:
		if e := p.pop(); in.reg != noRegister {
			p.popped[in.reg] = e
		}
	case in.effect == addsToSP && in.value >= -8*maxWords:
		n := in.value
		for ; n < 0; n += 8 {
			p.push(hidden)
		}
		for ; n > 0 && len(p.pushed) > 0; n -= 8 {
			p.pop()
		}
		p.top.offset += int32(n)
	case in.effect == copiesSP:
		p.beforeCall = &path{top: p.top, pushed: p.pushed}
	case in.effect == reloadsSP && p.beforeCall != nil:
		p.top, p.pushed = p.beforeCall.top, p.beforeCall.pushed
	case in.effect == reloadsSP && len(p.pushed) == 0 && !p.top.indirect:
		p.top.indirect, p.top.through, p.top.offset = true, p.top.offset+int32(in.value), 0
	default:
		p.top, p.pushed = hidden, nil
	}
}

// FindExit decodes the instructions from pc onwards, and tracks what they do to the stack until
// they build a frame, leave one or return. That needs neither symbols nor the function's start.
func FindExit(code Code, pc uint64, scope Scope) (found Exit) {
	follow(code, pc, scope, false, func(exit Exit, _ path, _ effect) bool {
		found = exit
		return exit.Kind == Hidden
	})
	return found
}

// follow tells visit how each path leaves the function, until visit returns false. It takes
// the frame pointer for a register like any other if plainFP is set.
func follow(code Code, pc uint64, scope Scope, plainFP bool, visit func(exit Exit, p path, last effect) bool) {
	p := path{pc: pc, top: Exit{Kind: Frameless, reg: noRegister}}
	// Most searches fit, and so allocate nothing for their paths.
	pending := make([]path, 0, 16)
	var visited map[uint64]bool
	firstVisit := func(pc uint64) bool {
		if visited == nil {
			visited = map[uint64]bool{}
		}
		seen := visited[pc]
		visited[pc] = true
		return !seen
	}
	var branchedTo uint64
	for range scope.instructions {
		in := decode(code(p.pc))
		p.pc += uint64(in.size)
		p.sinceTable--
		if !scope.exhaustive && in.effect == jumpsThrough && p.pc == branchedTo {
			// This is a branch to a built-in that is out of reach, as all are for a small heap.
			continue
		}
		if plainFP && in.effect == buildsFrame {
			in.effect = noEffect
		} else if plainFP && in.effect == leavesFrame && in.reg == FP {
			in.effect = pops
		}
		ended := false
		switch in.effect {
		case noEffect:
		case leavesFrame:
			if !visit(Exit{Kind: Framed}, p, in.effect) {
				return
			}
			ended = true
		case buildsFrame, returns, jumpsThrough:
			// The cases of a switch follow its jump, which unlike a tail call pops nothing first.
			ended = !plainFP || in.effect != jumpsThrough || p.top.offset != 0
			if in.effect == buildsFrame {
				p.pop()
			}
			leaves := in.effect != jumpsThrough || scope.exhaustive && p.sinceTable <= 0 && !followsTableSum(code, p.pc-uint64(in.size))
			if top := p; leaves && !visit(top.pop(), p, in.effect) {
				return
			}
		case loadsTable:
			p.sinceTable = 5
		case calls:
			ended, p.sinceTable = !scope.exhaustive, 0
		case branches:
			branchedTo = p.pc + uint64(in.value)
			if other := p; scope.exhaustive && firstVisit(branchedTo) {
				other.pc = branchedTo
				pending = append(pending, other)
			}
		case jumps:
			p.pc += uint64(in.value)
			ended = scope.exhaustive && !firstVisit(p.pc)
		case stops:
			ended = true
		default:
			p.moveSP(in)
		}
		if ended {
			if len(pending) == 0 {
				break
			}
			p, pending = pending[len(pending)-1], pending[:len(pending)-1]
		}
	}
}

// followsTableSum tells a switch's jump even if the path began after its table was loaded. C compilers
// add the table's address to its entry just before, in an encoding of "add" that V8's assembler never uses.
func followsTableSum(code Code, jump uint64) bool {
	sum := code(jump - 3)
	return len(sum) >= 3 && sum[0]&0xf8 == 0x48 && sum[1] == 0x01 && sum[2] >= 0xc0
}
