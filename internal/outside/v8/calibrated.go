package v8

import (
	"errors"
	"fmt"
	"maps"

	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/outside/objfile"
	"github.com/jsprof/jsprof/internal/outside/target"
	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/internal/outside/v8/calibrate"
	"github.com/jsprof/jsprof/internal/outside/v8/heap"
	"github.com/jsprof/jsprof/internal/outside/v8/tables"
)

// This file reads the builds that have no row in layouts, with what a probe has told of them.

// calibration is what only such a build has.
type calibration struct {
	runtime calibrate.Runtime
	facts   calibrate.Facts
	// table is empty if the built-ins have only their symbols.
	table builtinTable
}

// withoutRow returns such a build. Its layout is a known one, or one that an earlier run has kept, or else is searched for now.
func (e Engine) withoutRow(r calibrate.Runtime, file *objfile.File, frames *unwind.Table, host engine.Host) (*Binary, error) {
	if !canCalibrate {
		return nil, errors.New("layouts are calibrated only on x86-64")
	}
	if facts := calibrate.Recall(file, host.Prober); facts != nil && !e.Afresh {
		if b, err := fromFacts(r, facts, file, frames, host); err == nil {
			return b, nil
		}
	}
	if err := r.CheckInert(file, host.Executable()); err != nil {
		return nil, err
	}
	facts, err := calibrateAndCheck(r, file, frames, host)
	if err != nil {
		return nil, err
	}
	calibrate.Keep(facts, host.Prober)
	return fromFacts(r, facts, file, frames, host)
}

func calibrateAndCheck(r calibrate.Runtime, file *objfile.File, frames *unwind.Table, host engine.Host) (calibrate.Facts, error) {
	facts, err := calibrate.Search(r, file, host.Prober)
	if errors.Is(err, target.ErrNoProbes) {
		return nil, err
	}
	if err != nil {
		return nil, fmt.Errorf("its layout was not found: %w", err)
	}
	if err := check(r, facts, file, frames, host.Prober); err != nil {
		return nil, fmt.Errorf("the layout that was found failed its check: %w", err)
	}
	return facts, nil
}

// fromFacts joins a layout with the file's debug constants, and holds it against the process.
func fromFacts(r calibrate.Runtime, facts calibrate.Facts, file *objfile.File, frames *unwind.Table, host engine.Host) (*Binary, error) {
	symbols, debug := scanSymbols(file)
	for name, value := range facts {
		if told, ok := debug[name]; ok && told != value {
			return nil, fmt.Errorf("the probe has %d for %s, and the binary says %d", value, name, told)
		}
	}
	maps.Copy(debug, facts)
	// What is missing is optional, or is needed only by the features that such a build refuses.
	constants, _ := readConstants(debug)
	fact := func(name string) uint64 { return uint64(uint32(facts[name])) }
	constants.heap.PlainLengths = facts["plainLengths"] == 1
	constants.types.byteArray, constants.types.trustedBytes = heap.Type(fact("type_inlinings")), heap.Type(fact("type_positions"))
	constants.places = places{
		vectorShared: fact("vectorShared"), codeStart: fact("codeStart"), regexpSource: fact("regexpSource"), regexpDataSource: fact("regexpDataSource"),
		scriptID: fact("scriptID"), scriptOrigin: fact("scriptOrigin"), scriptSourceURL: fact("scriptSourceURL"), scriptMapURL: fact("scriptMapURL"),
	}
	const scales, mostBytecodes, mostOpcodes = 3, 256, 64
	b := &Binary{
		layout: &layout{
			bytecodePositions: fact("bytecodePositions"), codeData: fact("codeData"), codePositions: fact("codePositions"),
			codeFlags: fact("codeFlags"), codeSize: fact("codeSize"), regexpKind: uint32(fact("regexpKind")), frameVector: fact("frameVector"),
			scopeStart: fact("scopeStart"), moduleScope: uint32(fact("moduleScope")), moduleSlot: fact("moduleSlot"),
			positionFlags: uint8(fact("positionFlags")), templateName: fact("templateName"), callbackTarget: int64(fact("callbackTarget")),
		},
		constants: constants, version: version{major: facts["major"], minor: facts["minor"]}, file: file, builtins: map[uint64]*builtin{},
		calibration: &calibration{runtime: r, facts: facts}, collections: fact("collections"),
		bytecodeSizes: file.Bytes(fact("bytecodeSizes"), scales*min(fact("bytecodeCount"), mostBytecodes)),
	}
	b.takeOptional(facts)
	for n := range min(fact("opcodeCount"), mostOpcodes) {
		b.opcodes += tables.Opcodes('0' + byte(file.Int32(fact("operandCounts")+4*n))%10)
	}
	if facts["builtinPlaces"] == 0 {
		b.builtinsStart, b.builtinsEnd = findBuiltins(file, frames, symbols)
		return b, nil
	}
	var err error
	b.calibration.table, err = readBuiltinTable(facts, file, host)
	b.builtinsStart, b.builtinsEnd = b.calibration.table.bounds()
	return b, err
}

// Lacks implements [engine.Limited].
func (b *Binary) Lacks() string {
	if b.calibration == nil {
		return ""
	}
	return fmt.Sprintf("V8 %s is read through a calibrated layout, which has only stacks; for more, use %s", b.version, Supported)
}

// isEmbedded reports whether the runtime is another than Node.js, which alone has V8 keep positions.
func (b *Binary) isEmbedded() bool { return b.Runtime() != calibrate.Node }

// heapOf returns the layout of the heap of the isolate that has a root.
func (b *Binary) heapOf(memory *target.Cache, root uint64) heap.Layout {
	if b.calibration == nil || root == 0 {
		return b.heap
	}
	return b.calibration.facts.InIsolate(b.heap, memory, root-rootBias)
}

// IsNode implements [engine.Hosted].
func (b *Binary) IsNode() bool { return !b.isEmbedded() }

// IsBrowser implements [engine.Hosted].
func (b *Binary) IsBrowser() bool { return b.Runtime() == calibrate.Chromium }

// Runtime returns the one that embeds this V8.
func (b *Binary) Runtime() calibrate.Runtime {
	if b.calibration == nil {
		return calibrate.Node
	}
	return b.calibration.runtime
}

// stacksOnly hides all else that a thread can do, since a calibrated layout has none of its offsets.
type stacksOnly struct{ engine.Thread }

// isRoot reports whether a value is that of the root register. Code without call-frame tables loses that register.
func (c *calibration) isRoot(memory *target.Cache, root uint64) bool {
	isolate := root - rootBias
	return root%8 == 0 && root > rootBias && memory.Word(isolate+uint64(c.facts["isolateSelf"])) == isolate
}

// rootOf returns the root of a walk's isolate, or zero.
func (t *thread) rootOf(w *engine.Walk, register uint64) uint64 {
	c, memory := t.binary.calibration, t.process.Memory
	switch {
	case t.isolate != nil && t.isolate.root == register, c.isRoot(memory, register):
		return register
	case t.isolate != nil && t.isolate.root != 0:
		return 0
	}
	// Whatever native code overwrites the register has saved it, or has been given the isolate.
	const reach = 4 << 10
	for at := w.Regs[unwind.SP]; at >= w.Stack.Base+8 && w.Regs[unwind.SP]-at < reach; at -= 8 {
		word := w.Stack.Word(at - 8)
		for _, root := range [...]uint64{word, word + rootBias} {
			if word > 1<<24 && word < 1<<47 && (word < w.Stack.Base || word > w.Stack.End()) && c.isRoot(memory, root) {
				return root
			}
		}
	}
	return 0
}
