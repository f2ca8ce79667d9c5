package v8

import (
	"slices"

	"github.com/jsprof/jsprof/internal/outside/v8/wasm"
)

const (
	// rootBias is how far into the isolate the root register points.
	rootBias      = 256
	codeAlignment = 32
	// lateBaselineFrame says that Sparkplug code leaves its frame to a built-in.
	lateBaselineFrame = false
	canCalibrate      = false
)

var (
	prologueReturns [0]int
	// regexpArguments are where compiled code finds its expression, above the frame pointer:
	// past the frame's link, and in some versions past the registers that it saves.
	regexpArguments = [...]uint64{16, 96}
)

// wasmForMachine allows for glibc's mutex, which is 8 bytes longer here. Later versions use another.
func wasmForMachine(l wasm.Layout, v version) wasm.Layout {
	mutexes := map[int32]uint64{11: 1, 12: 2}[v.major]
	l.ManagerTree += 8 * min(mutexes, 1)
	l.ModuleTree += 8 * mutexes
	l.ModuleNewCode += 8 * mutexes
	return l
}

// findCollections takes the heap's place in the isolate from a method that only
// forwards to the heap, and checks the counter's offset against the code that adds to it.
func (b *Binary) findCollections(heapMethod, markCompact []byte) uint64 {
	counts := len(markCompact) == 0
	for code := range slices.Chunk(markCompact, 4) {
		counts = counts || len(code) == 4 && le.Uint32(code)&^0x3ff == 0xb9000000|uint32(b.majorCollections/4)<<10 // str w, [x, #offset]
	}
	for code := range slices.Chunk(heapMethod, 4) {
		if len(code) == 4 && counts && le.Uint32(code)&0x7fe00000 == 0x52800000 { // mov x, #offset
			return uint64(le.Uint32(code)>>5&0xffff) + b.majorCollections
		}
	}
	return 0
}
