//go:build !arm64

package unwind

// InferRule reads a rule off compiled C that has no call-frame table, as musl is.
// Such code may use the frame pointer as any other register, so what counts is
// what it pops on its way to a return.
func InferRule(code Code, pc uint64) (Rule, bool) {
	exit, p := follow(code, pc, AnyPath, true)
	if exit.Kind != Frameless || exit.reg != noRegister || exit.indirect {
		return Rule{}, false
	}
	size := exit.offset + 8
	rule := Rule{base: location{how: inRegister, reg: SP, offset: size}, returnColumn: PC}
	p.popped[PC] = exit
	for reg, from := range p.popped {
		if from.Kind == Frameless && from.reg == noRegister && !from.indirect {
			rule.saved = append(rule.saved, savedRegister{location{how: atOffset, offset: from.offset - size}, uint8(reg)})
		}
	}
	return rule, true
}
