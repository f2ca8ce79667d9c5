//go:build !arm64

package unwind

// Regs holds the general registers by their DWARF numbers.
type Regs [regCount]uint64

// Registers of x86-64.
const (
	RAX = iota
	RDX
	RCX
	RBX
	RSI
	RDI
	FP
	SP
	R8
	R9
	R10
	R11
	R12
	R13
	R14
	R15
	PC
	regCount
)

// CalleeSaved are the registers that a function keeps across its calls.
var CalleeSaved = [...]int{RBX, R12, R13, R14, R15}

// Arguments are the registers that pass a C function's first three.
var Arguments = [...]int{RDI, RSI, RDX}

const (
	// codeBits are those of a return address that are the address.
	codeBits = ^uint64(0)
	// recordEndsFrame says that the caller's stack begins right after a frame's link to it.
	recordEndsFrame = true
)

// ReturnAtEntry returns the return address of a function that is at its first instruction.
func ReturnAtEntry(regs *Regs, stack *Stack) uint64 { return stack.Word(regs[SP]) }
