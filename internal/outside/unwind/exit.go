package unwind

// Exit says where the return address is at one instruction of code that has no
// call-frame table and builds its frame late, or never.
type Exit struct {
	Kind ExitKind
	reg  uint8
	// An address on the stack is at sp + offset, or at *(sp + through) + offset.
	offset, through int32
	indirect        bool
}

// ExitKind classifies an [Exit].
type ExitKind uint8

const (
	// Undecided means that no path told anything.
	Undecided ExitKind = iota
	// Framed means that the frame pointer is the code's own.
	Framed
	// Frameless means that the frame pointer is still, or again, the caller's.
	Frameless
	// Hidden is frameless, with the return address in no known place.
	Hidden
)

// ReturnAddress returns where a frameless exit leads, and the caller's stack pointer.
func (e Exit) ReturnAddress(c *Cursor) (pc, sp uint64) {
	sp = c.Regs[SP]
	if e.reg != noRegister {
		// A caller's scratch registers are long gone.
		if !c.Interrupted {
			return 0, sp
		}
		return c.Regs[e.reg] & codeBits, sp
	}
	if e.indirect {
		sp = c.Stack.Word(sp + uint64(e.through))
	}
	at := sp + uint64(e.offset)
	if !recordEndsFrame {
		return c.Stack.Word(at) & codeBits, sp
	}
	return c.Stack.Word(at), at + 8
}

// Scope says how far [FindExit] looks.
type Scope struct {
	instructions int
	// exhaustive follows branches, passes calls, and takes an indirect jump for a tail call.
	exhaustive bool
}

var (
	// PrologueOrEpilogue suits compiled functions, which are framed everywhere else.
	PrologueOrEpilogue = Scope{instructions: 20}
	// AnyPath suits stubs, which build a frame only on the paths that need one.
	AnyPath = Scope{instructions: 4000, exhaustive: true}
)

// effect is what an instruction does to control flow or to the stack.
type effect uint8

const (
	noEffect    effect = iota
	pushes             // pushes reg, or noRegister for another value
	pops               // pops into reg, or noRegister for elsewhere
	addsToSP           // by value
	copiesSP           // into a register, ahead of aligning the stack for a C call
	reloadsSP          // from sp + value, after such a call
	losesSP            // sets the stack pointer in some other way
	buildsFrame        // sets the frame pointer
	leavesFrame        // restores the stack pointer or the frame pointer from the frame
	loadsTable         // takes an address within the code, as a switch does
	calls
	branches     // may continue at value past its end
	jumps        // continues at value past its end
	jumpsThrough // a register or memory
	returns
	stops // traps, or cannot be decoded
)

const noRegister = 0xff

type instruction struct {
	size   int
	effect effect
	reg    uint8
	value  int64
}
