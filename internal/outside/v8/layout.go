package v8

import (
	"fmt"

	"github.com/jsprof/jsprof/internal/outside/v8/tables"
	"github.com/jsprof/jsprof/internal/outside/v8/wasm"
)

// Offsets in bytes from an object's untagged address, which are needed only for the versions in the table.
const (
	// src/objects/debug-objects.tq
	debugInfoScript = 24
	// src/objects/code.h
	codeWrapper = 24
)

// fields are the offsets that depend only on the size of a field.
type fields struct {
	// sharedData has the bytecode, and sharedUntrusted what later versions keep apart from it (src/objects/shared-function-info.tq).
	sharedData, sharedUntrusted uint64
	// wrapped is the content of a SharedFunctionInfoWrapper.
	wrapped uint64
	// src/objects/script.tq
	scriptSource, scriptName, scriptLineOffset, scriptColumnOffset uint64
	// src/objects/instruction-stream.h and js-regexp.tq
	streamCode, streamRelocation, regexpData uint64
}

func fieldsOf(size uint64) fields {
	return fields{
		sharedData: size, sharedUntrusted: 2 * size, wrapped: size, streamCode: size, streamRelocation: 2 * size, regexpData: 3 * size,
		scriptSource: size, scriptName: 2 * size, scriptLineOffset: 3 * size, scriptColumnOffset: 4 * size,
	}
}

// places are the offsets that all versions in the table share, and that a calibrated one may not.
type places struct {
	vectorShared, codeStart uint64
	// scriptOrigin is eval_from_shared_or_wrapped_arguments.
	scriptID, scriptOrigin, scriptSourceURL, scriptMapURL uint64
	// These are zero where the object has no pattern.
	regexpSource, regexpDataSource uint64
}

var usualPlaces = places{
	vectorShared: 24, codeStart: 40, scriptID: 64, scriptOrigin: 72, scriptSourceURL: 112, scriptMapURL: 120, regexpSource: 32, regexpDataSource: 16,
}

// layout is what a version's debug constants do not tell. docs/v8.md says how to find each value.
type layout struct {
	bytecodePositions uint64
	codeData          uint64 // deoptimization data, or Sparkplug's bytecode
	codePositions     uint64 // source positions, or Sparkplug's bytecode offsets
	codeFlags         uint64
	codeSize          uint64
	// codeRelocation is zero where the instruction stream holds it.
	codeRelocation uint64
	regexpKind     uint32
	frameVector    uint64 // below the frame pointer

	// scopeStart is where a ScopeInfo has its start position; zero if it follows the names.
	scopeStart uint64
	// moduleScope is the scope type of a module, and moduleSlot the bytes that it adds.
	moduleScope uint32
	moduleSlot  uint64
	// positionFlags is the ExtraFlags of each position table.
	positionFlags uint8

	templateName uint64
	// callbackTarget and getterName are slots in the frames that call native code.
	callbackTarget, getterName int64

	// majorCollections is Heap::ms_count_ (src/heap/heap.h).
	majorCollections uint64
	// These are in the isolate: c_entry_fp_ and js_entry_sp_ (src/execution/thread-local-top.h), and a root.
	innermostExit, outermostEntry, currentMicrotask uint64
	// dataFirst is set where a microtask begins with its embedder data.
	dataFirst bool
	// preservedData is the isolate's continuation-preserved embedder data, where Node.js can use that.
	// promiseHook is a native context's promise_hook_before_function (src/objects/contexts.h).
	preservedData, promiseHook uint64
	// chunkFlags is where the header of a page has its flags.
	chunkFlags uint64

	relocation tables.Relocation
	wasm       wasm.Layout
}

type version struct{ major, minor int32 }

func (v version) String() string {
	if v.major == 0 {
		return "of an unknown version"
	}
	return fmt.Sprintf("%d.%d", v.major, v.minor)
}

// Supported names the versions that layouts covers, for messages.
const Supported = "Node.js 20, 22, 24 and 26"

var layouts = map[version]*layout{
	{major: 11, minor: 3}: {
		bytecodePositions: 32, codeData: 16, codePositions: 24, codeFlags: 48, codeSize: 56, codeRelocation: 8,
		regexpKind: 3, frameVector: 40, moduleScope: 3, templateName: 56, getterName: 16,
		majorCollections: 0x240, innermostExit: 0x180, outermostEntry: 0x1a0, currentMicrotask: 0x1b60,
		promiseHook: 0x538, chunkFlags: 8,
		relocation: tables.Relocation{ScriptOffset: 14, LongJump: 20, WithInt: 0x6f000},
		wasm: wasm.Layout{
			ManagerTree: 80, ModuleTree: 320, ModuleNewCode: 352, ModuleBytes: 200,
			CodeSize: 24, CodeIndex: 44, CodeFlags: 0x50, TierShift: 2,
		},
	},
	{major: 12, minor: 4}: {
		bytecodePositions: 24, codeData: 8, codePositions: 16, codeFlags: 48, codeSize: 52,
		regexpKind: 3, frameVector: 48, moduleScope: 3, moduleSlot: 8, templateName: 40, callbackTarget: 16, getterName: 16,
		majorCollections: 0x1b0, innermostExit: 0x110, outermostEntry: 0x1a8, currentMicrotask: 0x1cb0, dataFirst: true,
		preservedData: 0x240, promiseHook: 0x548,
		relocation: tables.Relocation{ScriptOffset: 15, LongJump: 20, WithInt: 0xde200},
		wasm: wasm.Layout{
			ManagerTree: 80, ModuleTree: 408, ModuleNewCode: 440, ModuleBytes: 200,
			CodeSize: 24, CodeIndex: 44, CodeFlags: 0x50, TierShift: 2,
		},
	},
	{major: 13, minor: 6}: {
		bytecodePositions: 24, codeData: 8, codePositions: 16, codeFlags: 52, codeSize: 56,
		regexpKind: 3, frameVector: 48, scopeStart: 32, moduleScope: 5, moduleSlot: 8, templateName: 40, callbackTarget: 48, getterName: 16,
		majorCollections: 0x238, innermostExit: 0x140, outermostEntry: 0x1d8, currentMicrotask: 0x2580, dataFirst: true,
		preservedData: 0x278, promiseHook: 0x598,
		relocation: tables.Relocation{ScriptOffset: 17, LongJump: 22, WithInt: 0x378000},
		wasm: wasm.Layout{
			ManagerTree: 48, ModuleTree: 328, ModuleNewCode: 360, ModuleBytes: 240,
			CodeSize: 32, CodeIndex: 56, CodeFlags: 0x60, TierShift: 2,
		},
	},
	{major: 14, minor: 6}: {
		bytecodePositions: 24, codeData: 8, codePositions: 16, codeFlags: 52, codeSize: 56,
		regexpKind: 4, frameVector: 48, scopeStart: 32, moduleScope: 5, moduleSlot: 8, positionFlags: 1,
		templateName: 40, callbackTarget: 40, getterName: -24,
		majorCollections: 0x240, innermostExit: 0x148, outermostEntry: 0x1e0, currentMicrotask: 0x2640, dataFirst: true,
		preservedData: 0x2a8, promiseHook: 0x5b0,
		relocation: tables.Relocation{ScriptOffset: 17, LongJump: 22, WithInt: 0x378000, Inclusive: true},
		wasm: wasm.Layout{
			ManagerTree: 48, ModuleTree: 320, ModuleNewCode: 352, ModuleBytes: 232,
			CodeSize: 32, CodeIndex: 56, CodeFlags: 0x78, TierShift: 3,
		},
	},
}
