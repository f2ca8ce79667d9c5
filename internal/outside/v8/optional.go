package v8

import (
	"errors"

	"github.com/jsprof/jsprof/internal/outside/objfile"
	"github.com/jsprof/jsprof/internal/outside/target"
	"github.com/jsprof/jsprof/internal/outside/v8/calibrate"
)

// takeOptional adds what a calibrated build can do without: deoptimizations, the functions that are never optimized, and the names of WebAssembly.
func (b *Binary) takeOptional(facts calibrate.Facts) {
	const mostReasons = 256
	fact := func(name string) uint64 { return uint64(uint32(facts[name])) }
	b.wasmLayout, b.wasmState = facts.Wasm()
	strings := func(name string) stringTable {
		table := stringTable{relative: fact(name) == 0}
		if table.Address, table.Size = fact(name), 8*mostReasons; table.relative {
			table.Address, table.Size = fact(name+"Relative"), 4*mostReasons
		}
		return table
	}
	if b.bailoutShift = fact("bailoutShift"); b.bailoutShift != 0 {
		b.bailoutReasons = strings("bailoutReasons")
	}
	if b.deoptEntry = fact("deoptEntry"); b.deoptEntry != 0 {
		b.relocation, b.deoptReasons = facts.Relocation(), strings("deoptReasons")
	}
}

// errIncomplete is why [Engine.InFull] refuses a build.
var errIncomplete = errors.New("its deoptimizations or its WebAssembly have an unknown form")

// KnowsInFull reports whether a file is a release of which all of this can be read with no probe.
func KnowsInFull(file *objfile.File) bool { return isFull(calibrate.Recall(file, target.NoProber{})) }

func isFull(facts calibrate.Facts) bool {
	return canCalibrate && facts["deoptEntry"] != 0 && facts["wasmState"] != 0
}
