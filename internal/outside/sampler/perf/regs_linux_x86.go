//go:build linux && !arm64

package perf

import "github.com/jsprof/jsprof/internal/outside/unwind"

const (
	// sampledRegisters selects the general registers and the instruction pointer.
	sampledRegisters = 0xff01ff
	breakpointLength = 8
)

// registerOrder is the order in which the kernel writes them.
var registerOrder = [...]uint8{
	unwind.RAX, unwind.RBX, unwind.RCX, unwind.RDX, unwind.RSI, unwind.RDI, unwind.FP, unwind.SP, unwind.PC,
	unwind.R8, unwind.R9, unwind.R10, unwind.R11, unwind.R12, unwind.R13, unwind.R14, unwind.R15,
}
