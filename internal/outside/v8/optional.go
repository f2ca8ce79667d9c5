package v8

import (
	"errors"

	"github.com/jsprof/jsprof/internal/outside/objfile"
	"github.com/jsprof/jsprof/internal/outside/target"
	"github.com/jsprof/jsprof/internal/outside/v8/calibrate"
)

// takeOptional adds what a calibrated build can do without: deoptimizations, and the names of WebAssembly.
func (b *Binary) takeOptional(facts calibrate.Facts) {
	const mostReasons = 256
	fact := func(name string) uint64 { return uint64(uint32(facts[name])) }
	b.wasmLayout, b.wasmState = facts.Wasm()
	if b.deoptEntry = fact("deoptEntry"); b.deoptEntry == 0 {
		return
	}
	var table objfile.NamedSymbol
	table.Address, table.Size = fact("deoptReasons"), 8*mostReasons
	if table.Address == 0 {
		table.Address, table.Size = fact("deoptReasonsRelative"), 4*mostReasons
	}
	b.relocation, b.deoptReasons = facts.Relocation(), stringTable{NamedSymbol: table, relative: fact("deoptReasons") == 0}
}

// errIncomplete is why [Engine.InFull] refuses a build.
var errIncomplete = errors.New("its deoptimizations or its WebAssembly have an unknown form")

// KnowsInFull reports whether a file is a release of which all of this can be read with no probe.
func KnowsInFull(file *objfile.File) bool { return isFull(calibrate.Recall(file, target.NoProber{})) }

func isFull(facts calibrate.Facts) bool {
	return canCalibrate && facts["deoptEntry"] != 0 && facts["wasmState"] != 0
}
