package v8

import "slices"

// The registers that V8 gives a meaning.
const (
	// RootRegister points into the isolate while V8's own code runs.
	RootRegister     = 26
	closureRegister  = 1
	contextRegister  = 27
	bytecodeRegister = 20
	offsetRegister   = 19
)

const (
	// rootBias is how far into the isolate the root register points.
	rootBias      = 256
	codeAlignment = 32
	// reservedFramePointer says that no compiler uses that register for anything else.
	reservedFramePointer = true
	// lateBaselineFrame says that Sparkplug code leaves its frame to a built-in.
	lateBaselineFrame = false
)

var (
	// dispatch is how the interpreter calls a function's first bytecode: ldr x2, [x21, x1]; blr x2.
	dispatch        = []byte{0xa2, 0x6a, 0x61, 0xf8, 0x40, 0x00, 0x3f, 0xd6}
	prologueReturns [0]int
	// regexpArguments are where compiled code finds its expression, above the frame pointer:
	// past the frame's link, and in some versions past the registers that it saves.
	regexpArguments = [...]uint64{16, 96}
)

// forMachine allows for glibc's mutex, which is 8 bytes longer here. Later versions use another.
func (l *wasmLayout) forMachine(v version) wasmLayout {
	moved, mutexes := *l, map[int32]uint64{11: 1, 12: 2}[v.major]
	moved.managerTree += 8 * min(mutexes, 1)
	moved.moduleTree += 8 * mutexes
	moved.moduleNewCode += 8 * mutexes
	return moved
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
