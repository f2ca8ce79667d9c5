//go:build !arm64

package frame

import "github.com/jsprof/jsprof/internal/outside/unwind"

// The registers that V8 gives a meaning (src/codegen/x64/register-x64.h).
const (
	// RootRegister points into the isolate while V8's own code runs.
	RootRegister     = unwind.R13
	ClosureRegister  = unwind.RDI
	ContextRegister  = unwind.RSI
	BytecodeRegister = unwind.R12
	OffsetRegister   = unwind.R9
)

// OuterExit is where an entry frame keeps the frame pointer of the exit frame that led to it, below its own.
const OuterExit = 64

// ReservedPointer says that no compiler uses the frame pointer for anything else.
const ReservedPointer = false

// Dispatch is how the interpreter calls a function's first bytecode: mov rcx, [r15+r10*8]; call rcx.
var Dispatch = []byte{0x4b, 0x8b, 0x0c, 0xd7, 0xff, 0xd1}
