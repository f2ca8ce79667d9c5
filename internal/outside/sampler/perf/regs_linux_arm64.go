package perf

import "github.com/jsprof/jsprof/internal/outside/unwind"

const (
	// sampledRegisters selects the general registers, the stack pointer and the program counter.
	sampledRegisters = 1<<(unwind.PC+1) - 1
	breakpointLength = 4
)

// registerOrder is the order in which the kernel writes them, which is DWARF's.
var registerOrder = func() (order [unwind.PC + 1]uint8) {
	for i := range order {
		order[i] = uint8(i)
	}
	return order
}()
