package sampler

// Traps report each time that a thread runs one of a few instructions, without stopping it.
//
// A hit is a [Breakpoint] event with a whole stack. Its Source is the address, and its Count the number of hits there so
// far. Hits are dropped when they come faster than they are read, and then the next one's count tells how many.
type Traps interface {
	// Trap sets a thread's traps. They outlast the thread, until Untrap.
	Trap(task Task, instructions []uint64) error
	// MoveTrap puts one of them, by its index, on another instruction. Its count goes on.
	MoveTrap(task Task, trap int, instruction uint64) error
	// SetSpareTrap moves a further trap to an instruction or, with onWrite, to a word. Zero removes it.
	SetSpareTrap(task Task, address uint64, onWrite bool) error
	// Untrap removes all, and returns how many hits each instruction has had.
	Untrap(task Task) []int64
}

// IsTrap reports whether the event is a hit of [Traps].
func (e *Event) IsTrap() bool { return e.Kind == Breakpoint && e.Count > 0 }
