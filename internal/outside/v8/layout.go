// Package v8 reads a running V8 from outside: which function, position and tier
// a frame stands for. The target's memory changes while it is read, so every
// pointer, type and length is checked, and what fails is reported as unknown.
//
// "Shared" is V8's SharedFunctionInfo: the part of a function that its closures share.
package v8

// Offsets that are the same in every supported version, in bytes from an object's
// untagged address or from a frame pointer.
const (
	mapInstanceType  = 12
	mapBitField3     = 16
	mapNativeContext = 32
	mapDescriptors   = 40

	arrayLength = 8
	arrayData   = 16

	sharedData   = 8
	vectorShared = 24
	// wrapped is the content of a SharedFunctionInfoWrapper, and the bytecode of an InterpreterData.
	wrapped         = 8
	debugInfoScript = 24

	scriptSource       = 8
	scriptName         = 16
	scriptLineOffset   = 24
	scriptColumnOffset = 32
	scriptID           = 64
	scriptOrigin       = 72 // the function that called eval, or the parameters of a wrapped script
	scriptSourceURL    = 112
	scriptMapURL       = 120

	streamCode       = 8
	streamRelocation = 16
	codeWrapper      = 24
	codeStart        = 40

	regexpData       = 24
	regexpSource     = 32
	regexpDataSource = 16

	frameContext  = 8 // all of these lie below the frame pointer
	frameFunction = 16
	frameBytecode = 32
	frameOffset   = 40
)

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
	// flaggedPositions is set when a position table keeps flags beside each code offset.
	flaggedPositions bool

	templateName uint64
	// callbackTarget and getterName are slots in the frames that call native code.
	callbackTarget, getterName int64

	// majorCollections is where the Heap counts them.
	majorCollections uint64

	relocation relocationLayout
	wasm       wasmLayout
}

type relocationLayout struct {
	// scriptOffset is the first of a deoptimization's modes. The inlining id and the reason follow it.
	scriptOffset, longJump byte
	// withInt has a bit for each mode that carries four bytes.
	withInt uint64
	// inclusive is set when an exit's entries lie at its return address, not at its start.
	inclusive bool
}

type wasmLayout struct {
	managerTree, moduleTree, moduleNewCode, moduleBytes uint64
	codeSize, codeIndex, codeFlags                      uint64
	tierShift                                           uint
}

type version struct{ major, minor int32 }

// Supported names the versions that layouts covers, for messages.
const Supported = "Node.js 20, 22, 24 and 26"

var layouts = map[version]*layout{
	{11, 3}: {
		bytecodePositions: 32, codeData: 16, codePositions: 24, codeFlags: 48, codeSize: 56, codeRelocation: 8,
		regexpKind: 3, frameVector: 40, moduleScope: 3, templateName: 56, getterName: 16,
		majorCollections: 0x240,
		relocation:       relocationLayout{scriptOffset: 14, longJump: 20, withInt: 0x6f000},
		wasm:             wasmLayout{80, 320, 352, 200, 24, 44, 0x50, 2},
	},
	{12, 4}: {
		bytecodePositions: 24, codeData: 8, codePositions: 16, codeFlags: 48, codeSize: 52,
		regexpKind: 3, frameVector: 48, moduleScope: 3, moduleSlot: 8, templateName: 40, callbackTarget: 16, getterName: 16,
		majorCollections: 0x1b0,
		relocation:       relocationLayout{scriptOffset: 15, longJump: 20, withInt: 0xde200},
		wasm:             wasmLayout{80, 408, 440, 200, 24, 44, 0x50, 2},
	},
	{13, 6}: {
		bytecodePositions: 24, codeData: 8, codePositions: 16, codeFlags: 52, codeSize: 56,
		regexpKind: 3, frameVector: 48, scopeStart: 32, moduleScope: 5, moduleSlot: 8, templateName: 40, callbackTarget: 48, getterName: 16,
		majorCollections: 0x238,
		relocation:       relocationLayout{scriptOffset: 17, longJump: 22, withInt: 0x378000},
		wasm:             wasmLayout{48, 328, 360, 240, 32, 56, 0x60, 2},
	},
	{14, 6}: {
		bytecodePositions: 24, codeData: 8, codePositions: 16, codeFlags: 52, codeSize: 56,
		regexpKind: 4, frameVector: 48, scopeStart: 32, moduleScope: 5, moduleSlot: 8, flaggedPositions: true,
		templateName: 40, callbackTarget: 40, getterName: -24,
		majorCollections: 0x240,
		relocation:       relocationLayout{scriptOffset: 17, longJump: 22, withInt: 0x378000, inclusive: true},
		wasm:             wasmLayout{48, 320, 352, 232, 32, 56, 0x78, 3},
	},
}
