package v8

import (
	"errors"
	"fmt"
	"strings"

	"github.com/jsprof/jsprof/internal/outside/v8/heap"
	"github.com/jsprof/jsprof/internal/outside/v8/promises"
	"github.com/jsprof/jsprof/internal/outside/v8/request"
)

// constants are what a binary says of itself in its v8dbg_ symbols (tools/gen-postmortem-metadata.py).
type constants struct {
	functionShared                                     uint64
	sharedName, sharedScript, sharedFlags              uint64
	bytecodeData, streamHeader                         uint64
	scopeLocalCount, scopeVariables, contextEmbedder   uint64
	deoptLiterals, deoptShared, deoptInliningPositions uint64
	baselineKind                                       uint64

	places
	fields
	heap     heap.Layout
	promises promises.Layout
	requests request.Layout
	types    instanceTypes
	frames   frameTypes
}

// absent is the value of a constant that a version lacks.
const absent = uint64(heap.Absent)

type instanceTypes struct {
	function, lastFunction, shared, sharedWrapper, scopeInfo, script, debugInfo heap.Type
	bytecode, interpreterData, code, stream, vector, byteArray, trustedBytes    heap.Type
	regexp, regexpData, template, firstContext, lastContext, fixedArray         heap.Type
	uncompiled                                                                  [4]heap.Type
}

type frameTypes struct {
	exit, builtinExit, callbackExit, constructExit, regexp, wasm, entry, constructEntry uint64
}

var errCompressed = errors.New("it was built with pointer compression")

const debugPrefix = "v8dbg_"

// debugKey drops the part of a symbol's name that changes between versions: its C++ type.
func debugKey(symbol string) string {
	parts := strings.SplitN(strings.TrimPrefix(symbol, debugPrefix), "__", 3)
	if strings.HasPrefix(parts[0], "class_") && len(parts) > 1 {
		return parts[0] + "." + parts[1]
	}
	return parts[0]
}

func readConstants(debug map[string]int32) (constants, error) {
	var missing error
	optional := func(keys ...string) uint64 {
		for _, key := range keys {
			if value, ok := debug[key]; ok {
				return uint64(value)
			}
		}
		return absent
	}
	need := func(keys ...string) uint64 {
		value := optional(keys...)
		if value == absent {
			missing = fmt.Errorf("it lacks the constant %s%s", debugPrefix, keys[0])
		}
		return value
	}
	size := need("TaggedSize")
	const functionTypes = 16
	return constants{
		places:                 usualPlaces,
		fields:                 fieldsOf(size),
		functionShared:         need("class_JSFunction.shared"),
		sharedName:             need("class_SharedFunctionInfo.name_or_scope_info"),
		sharedScript:           need("class_SharedFunctionInfo.script", "class_SharedFunctionInfo.script_or_debug_info"),
		sharedFlags:            need("class_SharedFunctionInfo.flags"),
		bytecodeData:           need("class_BytecodeArray.data"),
		streamHeader:           need("class_InstructionStream.instruction_start"),
		scopeLocalCount:        size + size*need("scopeinfo_idx_ncontextlocals"),
		scopeVariables:         size + size*need("scopeinfo_idx_first_vars"),
		contextEmbedder:        need("native_context_embedder_data_offset"),
		deoptLiterals:          need("DeoptimizationDataLiteralArrayIndex"),
		deoptShared:            need("DeoptimizationDataWrappedSharedFunctionInfoIndex", "DeoptimizationDataSharedFunctionInfoIndex", "DeoptimizationDataSharedFunctionInfoWrapperIndex"),
		deoptInliningPositions: need("DeoptimizationDataInliningPositionsIndex"),
		baselineKind:           need("CodeKindBaseline"),
		heap: heap.Layout{
			TaggedSize: size, MapType: heap.Type(need("type_Map")), OddballType: heap.Type(need("type_Oddball")),
			DescriptorHeader: need("class_DescriptorArray.header_size"),
		},
		promises: promises.Layout{
			Promise:         heap.Type(need("type_JSPromise")),
			Capability:      heap.Type(need("type_PromiseCapability")),
			Reaction:        heap.Type(need("type_PromiseReaction")),
			FulfilJob:       heap.Type(need("type_PromiseFulfillReactionJobTask")),
			RejectJob:       heap.Type(need("type_PromiseRejectReactionJobTask")),
			ThenableJob:     heap.Type(need("type_PromiseResolveThenableJobTask")),
			AsyncFunction:   heap.Type(need("type_JSAsyncFunctionObject")),
			AsyncGenerator:  heap.Type(need("type_JSAsyncGeneratorObject")),
			Request:         heap.Type(need("type_AsyncGeneratorRequest")),
			AwaitContext:    heap.Type(need("FirstContextType")),
			Function:        heap.Type(need("type_JSFunction")),
			FunctionTypes:   functionTypes,
			FunctionShared:  need("class_JSFunction.shared"),
			FunctionContext: need("class_JSFunction.context"),
			SharedScript:    need("class_SharedFunctionInfo.script", "class_SharedFunctionInfo.script_or_debug_info"),
			OddballKind:     need("class_Oddball.kind", "class_Oddball.kind_offset"),
		},
		requests: request.Layout{
			Object:       heap.Type(need("type_JSObject")),
			Array:        heap.Type(need("type_JSArray")),
			Map:          heap.Type(need("type_JSMap")),
			Symbol:       heap.Type(need("type_Symbol")),
			Regexp:       heap.Type(need("type_JSRegExp")),
			ContextCell:  heap.Type(optional("type_ContextCell")),
			Hole:         heap.Type(optional("type_Hole")),
			RegexpSource: usualPlaces.regexpSource,
		},
		types: instanceTypes{
			function:        heap.Type(need("type_JSFunction")),
			lastFunction:    heap.Type(need("type_JSFunction") + functionTypes),
			shared:          heap.Type(need("type_SharedFunctionInfo")),
			sharedWrapper:   heap.Type(optional("type_SharedFunctionInfoWrapper")),
			scopeInfo:       heap.Type(need("type_ScopeInfo")),
			script:          heap.Type(need("type_Script")),
			debugInfo:       heap.Type(need("type_DebugInfo")),
			bytecode:        heap.Type(need("type_BytecodeArray")),
			interpreterData: heap.Type(need("type_InterpreterData")),
			code:            heap.Type(need("type_Code")),
			stream:          heap.Type(need("type_InstructionStream")),
			vector:          heap.Type(need("type_FeedbackVector")),
			byteArray:       heap.Type(need("type_ByteArray")),
			trustedBytes:    heap.Type(optional("type_TrustedByteArray")),
			regexp:          heap.Type(need("type_JSRegExp")),
			regexpData:      heap.Type(optional("type_IrRegExpData")),
			template:        heap.Type(need("type_FunctionTemplateInfo")),
			firstContext:    heap.Type(need("FirstContextType")),
			lastContext:     heap.Type(need("LastContextType")),
			fixedArray:      heap.Type(need("type_FixedArray")),
			uncompiled: [...]heap.Type{
				heap.Type(optional("type_UncompiledDataWithPreparseData")), heap.Type(optional("type_UncompiledDataWithPreparseDataAndJob")),
				heap.Type(optional("type_UncompiledDataWithoutPreparseData")), heap.Type(optional("type_UncompiledDataWithoutPreparseDataWithJob")),
			},
		},
		frames: frameTypes{
			exit:           need("frametype_ExitFrame"),
			builtinExit:    need("frametype_BuiltinExitFrame"),
			callbackExit:   optional("frametype_ApiCallbackExitFrame"),
			constructExit:  optional("frametype_ApiConstructExitFrame"),
			regexp:         need("frametype_IrregexpFrame"),
			wasm:           need("frametype_WasmFrame"),
			entry:          need("frametype_EntryFrame"),
			constructEntry: need("frametype_ConstructEntryFrame"),
		},
	}, missing
}
