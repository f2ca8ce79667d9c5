//go:build !arm64

package v8

import (
	"bytes"

	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/internal/outside/v8/wasm"
)

const (
	// rootBias is how far into the isolate the root register points.
	rootBias      = 128
	codeAlignment = 64
	// lateBaselineFrame says that Sparkplug code leaves its frame to a built-in.
	lateBaselineFrame = true
	// canCalibrate says that the probes know this machine's frames.
	canCalibrate = true
)

var (
	// prologueReturns are where the baseline prologue keeps its return address, by version.
	prologueReturns = [...]int{unwind.R11, unwind.R15}
	// regexpArguments are where compiled code finds its expression, above the frame pointer.
	regexpArguments = [...]uint64{32}
)

func wasmForMachine(l wasm.Layout, _ version) wasm.Layout { return l }

// findCollections takes the heap's place in the isolate from a method that only
// forwards to the heap, and checks the counter's offset against the code that adds to it.
func (b *Binary) findCollections(heapMethod, markCompact []byte) uint64 {
	_, operand, ok := bytes.Cut(heapMethod, []byte{0x48, 0x81, 0xc7}) // add rdi, imm32
	if !ok || len(operand) < 4 {
		return 0
	}
	if len(markCompact) > 0 && !bytes.Contains(markCompact, le.AppendUint32(nil, uint32(b.majorCollections))) {
		return 0
	}
	return uint64(le.Uint32(operand)) + b.majorCollections
}
