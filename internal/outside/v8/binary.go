// Package v8 reads a running V8 from outside: which function, position and tier a frame stands for.
// What fails a check is reported as unknown. docs/v8.md explains the method.
//
// Names are V8's own. "Shared" is its SharedFunctionInfo: the part of a function that its closures share.
package v8

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strings"

	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/outside/objfile"
	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/internal/outside/v8/allocs"
	"github.com/jsprof/jsprof/internal/outside/v8/calibrate"
	"github.com/jsprof/jsprof/internal/outside/v8/tables"
	"github.com/jsprof/jsprof/internal/outside/v8/wasm"
	"github.com/jsprof/jsprof/profile"
)

var le = binary.LittleEndian

// Engine implements [engine.Engine].
type Engine struct {
	// LeavesDeno is for a Deno that was started with its log, which has more than its memory tells.
	LeavesDeno bool
	// InFull has it refuse a calibrated build whose deoptimizations or WebAssembly cannot be read.
	InFull bool
	// Afresh calibrates even a build whose layout is known, so that this can be timed.
	Afresh bool
}

// Binary implements [engine.Binary].
type Binary struct {
	*layout
	constants
	version version
	// calibration is nil for a version that has a row in layouts.
	calibration *calibration
	opcodes     tables.Opcodes

	file                       *objfile.File
	builtinsStart, builtinsEnd uint64
	builtins                   map[uint64]*builtin
	// texts are the scripts that lie in the file, by address.
	texts     map[uint64][]byte
	textBytes int
	// deoptEntry is Deoptimizer::New; zero if it has no symbol.
	deoptEntry uint64
	// allocator has the functions that allocations are trapped in; zeros if they have no symbols.
	allocator [allocs.TrapCount]uint64
	// collections is where an isolate counts its major collections; zero if unknown.
	collections uint64
	wasmState   uint64
	wasmLayout  wasm.Layout
	// bytecodeSizes has three rows, one for each scale of operand. A stripped file has none.
	bytecodeSizes                []byte
	deoptReasons, bailoutReasons stringTable
	// bailoutShift is that of DisabledOptimizationReasonBits in a shared function's flags; zero if unknown.
	bailoutShift uint64
}

// Engine implements [engine.Binary].
func (*Binary) Engine() profile.Engine { return profile.V8 }

// Version implements [engine.Binary].
func (b *Binary) Version() string { return b.version.String() }

// DeoptEntry implements [engine.Binary].
func (b *Binary) DeoptEntry() uint64 { return b.deoptEntry }

// UnsupportedError says why a V8 cannot be read.
type UnsupportedError struct {
	Version string
	Cause   error
	// Runtime is zero for a version that has a row in the table.
	Runtime calibrate.Runtime
	// tooOld is set if no probe could help.
	tooOld bool
}

func (e *UnsupportedError) Unwrap() error { return e.Cause }

func (e *UnsupportedError) Error() string {
	if e.Cause != nil {
		return fmt.Sprintf("this build of %s cannot be read from outside: %v", strings.TrimSpace("V8 "+e.Version), e.Cause)
	}
	return fmt.Sprintf("V8 %s cannot be read from outside; that works for %s", e.Version, Supported)
}

const (
	internalPrefix = "_ZN2v88internal"
	localPrefix    = "_ZZN2v88internal"
)

// Each symbol that is needed, by the start of its name.
const (
	majorSymbol          = internalPrefix + "7Version6major_E"
	minorSymbol          = internalPrefix + "7Version6minor_E"
	deoptEntrySymbol     = internalPrefix + "11Deoptimizer3NewE"
	markCompactSymbol    = internalPrefix + "4Heap11MarkCompactEv"
	bytecodeSizesSymbol  = internalPrefix + "11interpreter9Bytecodes14kBytecodeSizesE"
	wasmStateSymbol      = internalPrefix + "4wasm12_GLOBAL__N_117global_wasm_stateE"
	localWasmStateSymbol = internalPrefix + "4wasm12_GLOBAL__N_1L17global_wasm_stateE"
	deoptReasonsSymbol   = localPrefix + "24DeoptimizeReasonToStringENS0_16DeoptimizeReasonEE"
	bailoutReasonsSymbol = localPrefix + "16GetBailoutReasonENS0_13BailoutReasonEE"
	builtinsSymbol       = "v8_Default_embedded_blob_code_\x00"
	builtinsSizeSymbol   = "v8_Default_embedded_blob_code_size_"
	heapMethodSymbol     = "_ZN2v87Isolate24RemoveGCPrologueCallbackEPFvPS0_NS_6GCTypeENS_15GCCallbackFlagsEPvES4_"
)

var wantedSymbols = []string{
	majorSymbol, minorSymbol, deoptEntrySymbol, markCompactSymbol, bytecodeSizesSymbol,
	wasmStateSymbol, localWasmStateSymbol, deoptReasonsSymbol, bailoutReasonsSymbol, heapMethodSymbol,
	allocs.Symbols[0], allocs.Symbols[1], allocs.Symbols[2],
	builtinsSymbol, builtinsSizeSymbol, debugPrefix,
}

// scanSymbols returns the wanted symbols by their prefixes, and the values of the debug constants.
func scanSymbols(file *objfile.File) (symbols map[string]objfile.NamedSymbol, debug map[string]int32) {
	symbols, debug = map[string]objfile.NamedSymbol{}, map[string]int32{}
	for prefix, symbol := range file.Symbols(wantedSymbols...) {
		if prefix == debugPrefix {
			debug[debugKey(symbol.Name)] = file.Int32(symbol.Address)
		} else if !strings.Contains(symbol.Name, ".cold") {
			symbols[prefix] = symbol
		}
	}
	return symbols, debug
}

// Recognise implements [engine.Engine]. It finds the V8 of Node.js, Deno, Chromium or workerd, or fails with an [UnsupportedError].
func (e Engine) Recognise(file *objfile.File, frames *unwind.Table, host engine.Host) (engine.Binary, error) {
	b, err := inspect(file, frames)
	unsupported, _ := errors.AsType[*UnsupportedError](err)
	switch {
	case b != nil:
		return b, nil
	case unsupported != nil && unsupported.Cause == nil && !unsupported.tooOld:
		b, unsupported.Cause = e.withoutRow(calibrate.Node, file, frames, host)
	case err == nil:
		r := calibrate.RuntimeOf(file, host.Executable)
		if r == 0 || r == calibrate.Deno && e.LeavesDeno {
			return nil, nil
		}
		if b, err = e.withoutRow(r, file, frames, host); err != nil {
			unsupported = &UnsupportedError{Version: r.Version(file), Cause: err, Runtime: r}
		}
	default:
		return nil, err
	}
	if unsupported != nil && unsupported.Cause != nil {
		return nil, unsupported
	}
	if e.InFull && !isFull(b.calibration.facts) {
		return nil, &UnsupportedError{Version: b.version.String(), Cause: errIncomplete, Runtime: b.Runtime()}
	}
	return b, nil
}

func inspect(file *objfile.File, frames *unwind.Table) (*Binary, error) {
	const smallestV8 = 8 << 20
	if file.TextEnd-file.TextStart < smallestV8 {
		return nil, nil
	}
	symbols, debug := scanSymbols(file)
	if len(debug) == 0 {
		return nil, nil
	}
	found := version{major: file.Int32(symbols[majorSymbol].Address), minor: file.Int32(symbols[minorSymbol].Address)}
	if symbols[majorSymbol].Address == 0 {
		found = versionByConstants(debug)
	}
	if debug["TaggedSize"] == 4 {
		return nil, &UnsupportedError{Version: found.String(), Cause: errCompressed}
	}
	if layouts[found] == nil {
		const oldest = 11
		return nil, &UnsupportedError{Version: found.String(), tooOld: found.major != 0 && found.major < oldest}
	}
	constants, err := readConstants(debug)
	if err != nil {
		return nil, &UnsupportedError{Version: found.String(), Cause: err}
	}
	content := func(name string) []byte { return file.Bytes(symbols[name].Address, symbols[name].Size) }
	b := &Binary{
		layout: layouts[found], constants: constants, version: found, opcodes: tables.UsualOpcodes, file: file, builtins: map[uint64]*builtin{},
		deoptEntry:     symbols[deoptEntrySymbol].Address,
		wasmState:      max(symbols[wasmStateSymbol].Address, symbols[localWasmStateSymbol].Address),
		wasmLayout:     wasmForMachine(layouts[found].wasm, found),
		bytecodeSizes:  content(bytecodeSizesSymbol),
		deoptReasons:   stringTable{NamedSymbol: symbols[deoptReasonsSymbol]},
		bailoutReasons: stringTable{NamedSymbol: symbols[bailoutReasonsSymbol]},
		bailoutShift:   19,
	}
	b.promises.DataFirst = b.dataFirst
	for trap, name := range allocs.Symbols {
		b.allocator[trap] = symbols[name].Address
	}
	b.collections = b.findCollections(content(heapMethodSymbol), content(markCompactSymbol))
	b.builtinsStart, b.builtinsEnd = findBuiltins(file, frames, symbols)
	return b, nil
}

func findBuiltins(file *objfile.File, frames *unwind.Table, symbols map[string]objfile.NamedSymbol) (start, end uint64) {
	if start, size := symbols[builtinsSymbol].Address, symbols[builtinsSizeSymbol].Address; start != 0 && size != 0 {
		return start, start + uint64(file.Int32(size))
	}
	// The built-ins are the one large stretch of code that has no call-frame tables.
	return frames.LargestGap(file.TextStart, file.TextEnd)
}

// CheckVersion returns an [UnsupportedError] if a file has a V8 whose version cannot be
// read. Unlike [Engine.Recognise] it is quick enough to run before a program starts.
func CheckVersion(file *objfile.File) error {
	major, hasMajor := file.Exported(majorSymbol)
	minor, hasMinor := file.Exported(minorSymbol)
	if !hasMajor || !hasMinor {
		_, err := inspect(file, unwind.NewTable(file.Bytes, file.FrameHeader))
		return err
	}
	if found := (version{major: file.Int32(major.Address), minor: file.Int32(minor.Address)}); layouts[found] == nil {
		return &UnsupportedError{Version: found.String()}
	}
	return nil
}

// versionByConstants knows a stripped binary by numbers that change with every version of V8.
func versionByConstants(debug map[string]int32) version {
	type fingerprint struct{ shared, script, regexp, regexpFrame int32 }
	return map[fingerprint]version{
		{shared: 262, script: 167, regexp: 2131, regexpFrame: 27}: {major: 11, minor: 3},
		{shared: 274, script: 167, regexp: 2133, regexpFrame: 29}: {major: 12, minor: 4},
		{shared: 282, script: 167, regexp: 2137, regexpFrame: 31}: {major: 13, minor: 6},
		{shared: 288, script: 166, regexp: 2139, regexpFrame: 23}: {major: 14, minor: 6},
	}[fingerprint{
		shared: debug["type_SharedFunctionInfo"], script: debug["type_Script"],
		regexp: debug["type_JSRegExp"], regexpFrame: debug["frametype_IrregexpFrame"],
	}]
}

// IsBuiltin implements [engine.Binary], for V8's embedded code.
func (b *Binary) IsBuiltin(address uint64) bool {
	return address >= b.builtinsStart && address < b.builtinsEnd
}
