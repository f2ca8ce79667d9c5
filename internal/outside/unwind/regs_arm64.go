package unwind

// Regs holds the general registers by their DWARF numbers: x0 to x30, then these.
type Regs [regCount]uint64

// Registers of arm64.
const (
	FP = 29 + iota
	LR
	SP
	PC
	regCount
)

// CalleeSaved are the registers that a function keeps across its calls.
var CalleeSaved = [...]int{19, 20, 21, 22, 23, 24, 25, 26, 27, 28}

// Arguments are the registers that pass a C function's first three.
var Arguments = [...]int{0, 1, 2}

const (
	// codeBits drops the signature that pointer authentication puts on a return address.
	codeBits = 1<<48 - 1
	// recordEndsFrame is false, since a frame's link to its caller may lie anywhere within it.
	recordEndsFrame = false
)

// ReturnAtEntry returns the return address of a function that is at its first instruction.
func ReturnAtEntry(regs *Regs, _ *Stack) uint64 { return regs[LR] & codeBits }
