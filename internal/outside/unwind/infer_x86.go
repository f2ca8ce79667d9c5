//go:build !arm64

package unwind

import (
	"cmp"
	"slices"
)

// InferRules reads rules off compiled C that has no call-frame table, as musl and libvips are, the likeliest first.
// Such code may use the frame pointer as any other register, so what counts is what it pops on its way to a return.
//
// One path is not enough. A call that never returns leads on into the next function, and a switch looks like a tail call.
func InferRules(code Code, pc uint64, interrupted bool) (rules []Rule) {
	const enoughVotes, returnVotes, mostRules = 12, 4, 4
	type candidate struct {
		rule  Rule
		votes int
	}
	var candidates []candidate
	follow(code, pc, AnyPath, true, func(exit Exit, p path, last effect) bool {
		// The stack is aligned at every call.
		size := exit.offset + 8
		if exit.Kind != Frameless || exit.reg != noRegister || exit.indirect || size <= 0 || !interrupted && size%16 != 0 {
			return true
		}
		n := slices.IndexFunc(candidates, func(c candidate) bool { return c.rule.base.offset == size })
		if n < 0 {
			n, candidates = len(candidates), append(candidates, candidate{rule: p.rule(exit)})
		}
		candidates[n].votes++
		if last == returns {
			candidates[n].votes += returnVotes
		}
		return candidates[n].votes < enoughVotes
	})
	// Of two that returns speak for, the next function's own is the smaller.
	slices.SortStableFunc(candidates, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(min(b.votes, returnVotes), min(a.votes, returnVotes)), cmp.Compare(b.rule.base.offset, a.rule.base.offset))
	})
	for _, c := range candidates[:min(len(candidates), mostRules)] {
		rules = append(rules, c.rule)
	}
	return rules
}

// rule restores what a path has popped.
func (p *path) rule(exit Exit) Rule {
	size, popped := exit.offset+8, p.popped
	popped[PC] = exit
	rule := Rule{base: location{how: inRegister, reg: SP, offset: size}, returnColumn: PC}
	for reg, from := range popped {
		if from.Kind == Frameless && from.reg == noRegister && !from.indirect {
			rule.saved = append(rule.saved, savedRegister{location: location{how: atOffset, offset: from.offset - size}, target: uint8(reg)})
		}
	}
	return rule
}

// FollowsCall reports whether the instruction that ends at an address may be a call.
func FollowsCall(code Code, address uint64) bool {
	for _, size := range [...]int{5, 2, 3, 6, 4, 7, 8} {
		if in := decode(code(address - uint64(size))); in.effect == calls && in.size == size {
			return true
		}
	}
	return false
}
