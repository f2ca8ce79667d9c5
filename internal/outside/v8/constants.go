package v8

import (
	"fmt"
	"strings"
)

// constants are what a binary says of itself in its v8dbg_ symbols.
type constants struct {
	functionShared                                     uint64
	sharedName, sharedScript, sharedFlags              uint64
	bytecodeData, streamHeader, descriptorData         uint64
	scopeLocalCount, scopeVariables, contextEmbedder   uint64
	deoptLiterals, deoptShared, deoptInliningPositions uint64
	baselineKind                                       uint64

	types  instanceTypes
	frames frameTypes
}

// A type that a version lacks is absent.
const absent = 1 << 16

type instanceTypes struct {
	function, lastFunction, shared, sharedWrapper, scopeInfo, script, debugInfo uint64
	bytecode, interpreterData, code, stream, vector, byteArray, trustedBytes    uint64
	regexp, regexpData, template, firstContext, lastContext                     uint64
	fixedArray                                                                  uint64
}

type frameTypes struct {
	exit, builtinExit, callbackExit, constructExit, regexp, wasm uint64
}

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
	if need("TaggedSize") != 8 && missing == nil {
		return constants{}, fmt.Errorf("it was built with pointer compression")
	}
	const functionTypes = 16
	return constants{
		functionShared:         need("class_JSFunction.shared"),
		sharedName:             need("class_SharedFunctionInfo.name_or_scope_info"),
		sharedScript:           need("class_SharedFunctionInfo.script", "class_SharedFunctionInfo.script_or_debug_info"),
		sharedFlags:            need("class_SharedFunctionInfo.flags"),
		bytecodeData:           need("class_BytecodeArray.data"),
		streamHeader:           need("class_InstructionStream.instruction_start"),
		descriptorData:         need("class_DescriptorArray.header_size"),
		scopeLocalCount:        8 + 8*need("scopeinfo_idx_ncontextlocals"),
		scopeVariables:         8 + 8*need("scopeinfo_idx_first_vars"),
		contextEmbedder:        need("native_context_embedder_data_offset"),
		deoptLiterals:          need("DeoptimizationDataLiteralArrayIndex"),
		deoptShared:            need("DeoptimizationDataWrappedSharedFunctionInfoIndex", "DeoptimizationDataSharedFunctionInfoIndex", "DeoptimizationDataSharedFunctionInfoWrapperIndex"),
		deoptInliningPositions: need("DeoptimizationDataInliningPositionsIndex"),
		baselineKind:           need("CodeKindBaseline"),
		types: instanceTypes{
			function:        need("type_JSFunction"),
			lastFunction:    need("type_JSFunction") + functionTypes,
			shared:          need("type_SharedFunctionInfo"),
			sharedWrapper:   optional("type_SharedFunctionInfoWrapper"),
			scopeInfo:       need("type_ScopeInfo"),
			script:          need("type_Script"),
			debugInfo:       need("type_DebugInfo"),
			bytecode:        need("type_BytecodeArray"),
			interpreterData: need("type_InterpreterData"),
			code:            need("type_Code"),
			stream:          need("type_InstructionStream"),
			vector:          need("type_FeedbackVector"),
			byteArray:       need("type_ByteArray"),
			trustedBytes:    optional("type_TrustedByteArray"),
			regexp:          need("type_JSRegExp"),
			regexpData:      optional("type_IrRegExpData"),
			template:        need("type_FunctionTemplateInfo"),
			firstContext:    need("FirstContextType"),
			lastContext:     need("LastContextType"),
			fixedArray:      need("type_FixedArray"),
		},
		frames: frameTypes{
			exit:          need("frametype_ExitFrame"),
			builtinExit:   need("frametype_BuiltinExitFrame"),
			callbackExit:  optional("frametype_ApiCallbackExitFrame"),
			constructExit: optional("frametype_ApiConstructExitFrame"),
			regexp:        need("frametype_IrregexpFrame"),
			wasm:          need("frametype_WasmFrame"),
		},
	}, missing
}
