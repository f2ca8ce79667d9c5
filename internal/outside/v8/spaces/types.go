package spaces

import "github.com/jsprof/jsprof/internal/outside/v8/heap"

// Types has a version's numbers for the instance types that readers tell apart (src/objects/instance-type.h).
type Types struct {
	Map, Oddball, Filler, FreeSpace                                                                        heap.Type
	FixedArray, EphemeronTable, GlobalDictionary, NameDictionary, NumberDictionary, MapTable, SetTable     heap.Type
	PropertyArray, PropertyCell, Cell, ContextCell, DoubleArray, ByteArray, TrustedByteArray, AccessorPair heap.Type
	FirstContext, ModuleContext, NativeContext, ScriptContext, LastContext                                 heap.Type
	ScopeInfo, Shared, Script, DebugInfo, Module, Bytecode, Instructions                                   heap.Type
	FeedbackMetadata, PreparseData, AllocationSite, Code, FeedbackVector, FeedbackCell, Descriptors        heap.Type
	PromiseReaction, PromiseCapability, WeakCell, WasmArray, WasmStruct                                    heap.Type
	Proxy, GlobalObject, GlobalProxy, ArrayBuffer, BoundFunction, FirstFunction, LastFunction              heap.Type
	Generator, AsyncFunction, AsyncGenerator, Promise                                                      heap.Type
}

// Instance types that are the same in every version. Those below Symbol are strings.
const (
	Symbol      heap.Type = 128
	BigInt      heap.Type = 129
	HeapNumber  heap.Type = 130
	PlainObject heap.Type = 1057
)

// The numbers below are what V8's own printer of instance types and HeapObject::SizeFromMap answer.

var types20 = Types{
	Map: 255, Oddball: 131, Filler: 250, FreeSpace: 251, FixedArray: 175, EphemeronTable: 177, GlobalDictionary: 178,
	NameDictionary: 179, NumberDictionary: 181, MapTable: 182, SetTable: 183, PropertyArray: 259, PropertyCell: 260, Cell: 244,
	ContextCell: heap.Absent, DoubleArray: 192, ByteArray: 190, TrustedByteArray: heap.Absent, AccessorPair: 142,
	FirstContext: 205, ModuleContext: 211, NativeContext: 212, ScriptContext: 213, LastContext: 214, ScopeInfo: 261, Shared: 262,
	Script: 167, DebugInfo: 153, Module: 238, Bytecode: 191, Instructions: 252, FeedbackMetadata: 248, PreparseData: 258,
	AllocationSite: 145, Code: 245, FeedbackVector: 249, FeedbackCell: 156, Descriptors: 236, PromiseReaction: 163,
	PromiseCapability: 161, WeakCell: 275, WasmArray: 276, WasmStruct: 277, Proxy: 278, GlobalObject: 279, GlobalProxy: 280,
	ArrayBuffer: 2062, BoundFunction: 2064, FirstFunction: 2066, LastFunction: 2081, Generator: 2105, AsyncFunction: 2106,
	AsyncGenerator: 2107, Promise: 2063,
}

var sizes20 = map[heap.Type]sizeRule{
	190: {base: 16, at: 12, unit: 1},           // ByteArray
	191: {base: 54, at: 12, unit: 1},           // BytecodeArray
	194: {base: 32, at: 12, unit: 8},           // SloppyArgumentsElements
	212: {base: 2264},                          // NativeContext
	236: {base: 24, at: 8, unit: 24, bits: 16}, // DescriptorArray
	246: {base: 16, at: 8, unit: 16},           // CoverageInfo
	249: {base: 56, at: 8, unit: 8},            // FeedbackVector
	251: {at: 12, unit: 1},                     // FreeSpace
	270: {base: 8},                             // WasmNull
	273: {base: 40, at: 36, unit: 8},           // WasmTypeInfo
	274: {base: 24, at: 12, unit: 8},           // WeakArrayList
}

var types22 = Types{
	Map: 264, Oddball: 131, Filler: 259, FreeSpace: 260, FixedArray: 174, EphemeronTable: 176, GlobalDictionary: 177,
	NameDictionary: 178, NumberDictionary: 180, MapTable: 181, SetTable: 182, PropertyArray: 269, PropertyCell: 270, Cell: 251,
	ContextCell: heap.Absent, DoubleArray: 188, ByteArray: 186, TrustedByteArray: 212, AccessorPair: 140, FirstContext: 190,
	ModuleContext: 196, NativeContext: 197, ScriptContext: 198, LastContext: 199, ScopeInfo: 272, Shared: 274, Script: 167,
	DebugInfo: 154, Module: 243, Bytecode: 205, Instructions: 210, FeedbackMetadata: 257, PreparseData: 268, AllocationSite: 143,
	Code: 206, FeedbackVector: 258, FeedbackCell: 157, Descriptors: 241, PromiseReaction: 163, PromiseCapability: 161,
	WeakCell: 288, WasmArray: 289, WasmStruct: 290, Proxy: 291, GlobalObject: 292, GlobalProxy: 293, ArrayBuffer: 2062,
	BoundFunction: 2064, FirstFunction: 2066, LastFunction: 2082, Generator: 2107, AsyncFunction: 2108, AsyncGenerator: 2109,
	Promise: 2063,
}

var sizes22 = map[heap.Type]sizeRule{
	186: {base: 16, at: 12, unit: 1},           // ByteArray
	189: {base: 32, at: 12, unit: 8},           // SloppyArgumentsElements
	197: {base: 2320},                          // NativeContext
	205: {base: 64, at: 12, unit: 1},           // BytecodeArray
	212: {base: 16, at: 12, unit: 1},           // TrustedByteArray
	214: {base: 16, at: 12, unit: 24},          // WasmDispatchTable
	241: {base: 24, at: 8, unit: 24, bits: 16}, // DescriptorArray
	250: {base: 24, at: 12, unit: 8},           // ArrayList
	254: {base: 16, at: 8, unit: 16},           // CoverageInfo
	258: {base: 56, at: 8, unit: 8},            // FeedbackVector
	260: {at: 12, unit: 1},                     // FreeSpace
	266: {base: 32, at: 12, unit: 8},           // ObjectBoilerplateDescription
	271: {base: 40, at: 12, unit: 8},           // RegExpMatchInfo
	273: {base: 32, at: 12, unit: 8},           // ScriptContextTable
	283: {base: 8},                             // WasmNull
	286: {base: 40, at: 36, unit: 8},           // WasmTypeInfo
	287: {base: 24, at: 12, unit: 8},           // WeakArrayList
}

var types24 = Types{
	Map: 272, Oddball: 131, Filler: 267, FreeSpace: 268, FixedArray: 205, EphemeronTable: 207, GlobalDictionary: 208,
	NameDictionary: 209, NumberDictionary: 211, MapTable: 212, SetTable: 213, PropertyArray: 277, PropertyCell: 278, Cell: 260,
	ContextCell: heap.Absent, DoubleArray: 218, ByteArray: 217, TrustedByteArray: 196, AccessorPair: 140, FirstContext: 220,
	ModuleContext: 226, NativeContext: 227, ScriptContext: 228, LastContext: 229, ScopeInfo: 280, Shared: 282, Script: 167,
	DebugInfo: 154, Module: 254, Bytecode: 186, Instructions: 192, FeedbackMetadata: 265, PreparseData: 276, AllocationSite: 143,
	Code: 187, FeedbackVector: 266, FeedbackCell: 157, Descriptors: 252, PromiseReaction: 162, PromiseCapability: 161,
	WeakCell: 296, WasmArray: 297, WasmStruct: 298, Proxy: 299, GlobalObject: 300, GlobalProxy: 301, ArrayBuffer: 2062,
	BoundFunction: 2063, FirstFunction: 2065, LastFunction: 2081, Generator: 2109, AsyncFunction: 2110, AsyncGenerator: 2111,
	Promise: 2115,
}

var sizes24 = map[heap.Type]sizeRule{
	186: {base: 64, at: 12, unit: 1},           // BytecodeArray
	189: {base: 40, at: 12, unit: 24},          // WasmDispatchTable
	196: {base: 16, at: 12, unit: 1},           // TrustedByteArray
	217: {base: 16, at: 12, unit: 1},           // ByteArray
	219: {base: 32, at: 12, unit: 8},           // SloppyArgumentsElements
	227: {base: 2440},                          // NativeContext
	252: {base: 24, at: 8, unit: 24, bits: 16}, // DescriptorArray
	259: {base: 24, at: 12, unit: 8},           // ArrayList
	263: {base: 16, at: 8, unit: 16},           // CoverageInfo
	266: {base: 48, at: 8, unit: 8},            // FeedbackVector
	268: {at: 12, unit: 8},                     // FreeSpace
	274: {base: 32, at: 12, unit: 8},           // ObjectBoilerplateDescription
	279: {base: 40, at: 12, unit: 8},           // RegExpMatchInfo
	281: {base: 32, at: 12, unit: 8},           // ScriptContextTable
	290: {base: 8},                             // WasmNull
	294: {base: 24, at: 20, unit: 8},           // WasmTypeInfo
	295: {base: 24, at: 12, unit: 8},           // WeakArrayList
}

var types26 = Types{
	Map: 278, Oddball: 131, Filler: 272, FreeSpace: 273, FixedArray: 205, EphemeronTable: 207, GlobalDictionary: 208,
	NameDictionary: 209, NumberDictionary: 211, MapTable: 212, SetTable: 213, PropertyArray: 283, PropertyCell: 284, Cell: 263,
	ContextCell: 265, DoubleArray: 219, ByteArray: 218, TrustedByteArray: 196, AccessorPair: 140, FirstContext: 221,
	ModuleContext: 227, NativeContext: 228, ScriptContext: 229, LastContext: 230, ScopeInfo: 286, Shared: 288, Script: 166,
	DebugInfo: 153, Module: 256, Bytecode: 185, Instructions: 192, FeedbackMetadata: 270, PreparseData: 282, AllocationSite: 261,
	Code: 186, FeedbackVector: 271, FeedbackCell: 156, Descriptors: 254, PromiseReaction: 160, PromiseCapability: 159,
	WeakCell: 301, WasmArray: 302, WasmStruct: 303, Proxy: 304, GlobalObject: 307, GlobalProxy: 308, ArrayBuffer: 2063,
	BoundFunction: 2064, FirstFunction: 2066, LastFunction: 2082, Generator: 2111, AsyncFunction: 2112, AsyncGenerator: 2113,
	Promise: 2117,
}

var sizes26 = map[heap.Type]sizeRule{
	185: {base: 64, at: 12, unit: 1},           // BytecodeArray
	188: {base: 40, at: 12, unit: 16},          // WasmDispatchTable
	196: {base: 16, at: 12, unit: 1},           // TrustedByteArray
	200: {base: 24, at: 8, unit: 16},           // WasmDispatchTableForImports
	218: {base: 16, at: 12, unit: 1},           // ByteArray
	220: {base: 32, at: 12, unit: 8},           // SloppyArgumentsElements
	228: {base: 2472},                          // NativeContext
	254: {base: 32, at: 8, unit: 24, bits: 16}, // DescriptorArray
	262: {base: 24, at: 12, unit: 8},           // ArrayList
	266: {base: 16, at: 8, unit: 16},           // CoverageInfo
	268: {base: 16, at: 8, unit: 16},           // DoubleStringCache
	271: {base: 48, at: 8, unit: 8},            // FeedbackVector
	273: {at: 12, unit: 8},                     // FreeSpace
	280: {base: 32, at: 12, unit: 8},           // ObjectBoilerplateDescription
	285: {base: 40, at: 12, unit: 8},           // RegExpMatchInfo
	287: {base: 32, at: 12, unit: 8},           // ScriptContextTable
	296: {base: 8},                             // WasmNull
	299: {base: 24, at: 20, unit: 8},           // WasmTypeInfo
	300: {base: 24, at: 12, unit: 8},           // WeakArrayList
}
