package frame

// The registers that V8 gives a meaning (src/codegen/arm64/register-arm64.h).
const (
	// RootRegister points into the isolate while V8's own code runs.
	RootRegister     = 26
	ClosureRegister  = 1
	ContextRegister  = 27
	BytecodeRegister = 20
	OffsetRegister   = 19
)

// OuterExit is where an entry frame keeps the frame pointer of the exit frame that led to it, below its own.
const OuterExit = 24

// ReservedPointer says that no compiler uses the frame pointer for anything else.
const ReservedPointer = true

// Dispatch is how the interpreter calls a function's first bytecode: ldr x2, [x21, x1]; blr x2.
var Dispatch = []byte{0xa2, 0x6a, 0x61, 0xf8, 0x40, 0x00, 0x3f, 0xd6}
