package unwind

// Flow is where execution goes after an instruction.
type Flow uint8

const (
	// Continues to the next instruction, perhaps after a call.
	Continues Flow = iota
	// Branches to a target, or continues.
	Branches
	// Jumps to a target.
	Jumps
	// Ends in a return, a trap or a jump to an unknown place.
	Ends
)

// Measure returns the size of the first instruction in code, and how far its target is from its end.
func Measure(code []byte) (size int, flow Flow, distance int64) {
	in := decode(code)
	switch {
	case in.effect == branches:
		flow = Branches
	case in.effect == jumps:
		flow = Jumps
	case in.effect > jumps:
		flow = Ends
	}
	return max(in.size, 1), flow, in.value
}
