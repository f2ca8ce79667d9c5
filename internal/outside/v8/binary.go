package v8

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/jsprof/jsprof/internal/outside/objfile"
	"github.com/jsprof/jsprof/internal/outside/unwind"
)

var le = binary.LittleEndian

// Binary is a file that holds V8. Its addresses are the file's own.
type Binary struct {
	*layout
	constants
	Version string
	// DeoptEntry is the function that every deoptimization calls first; zero if it has no symbol.
	DeoptEntry uint64

	file                       *objfile.File
	builtinsStart, builtinsEnd uint64
	builtins                   map[uint64]*builtin
	// collections is where an isolate counts its major collections; zero if unknown.
	collections uint64
	wasmState   uint64
	wasmOffsets wasmLayout
	// bytecodeSizes has three rows, one for each scale of operand. A stripped file has none.
	bytecodeSizes                []byte
	deoptReasons, bailoutReasons stringTable
}

// UnsupportedError says why a V8 cannot be read.
type UnsupportedError struct {
	Version string
	Cause   error
}

func (e *UnsupportedError) Error() string {
	if e.Cause != nil {
		return fmt.Sprintf("this build of V8 %s cannot be read from outside: %v", e.Version, e.Cause)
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
	heapMethodSymbol     = "_ZN2v87Isolate24RemoveGCPrologueCallbackEPFvPS0_NS_6GCTypeENS_15GCCallbackFlagsEPvES4_"
)

var wantedSymbols = []string{
	majorSymbol, minorSymbol, deoptEntrySymbol, markCompactSymbol, bytecodeSizesSymbol,
	wasmStateSymbol, localWasmStateSymbol, deoptReasonsSymbol, bailoutReasonsSymbol, heapMethodSymbol,
}

type namedSymbol struct {
	objfile.Symbol
	name string
}

func scanSymbols(file *objfile.File) (symbols map[string]namedSymbol, debug map[string]int32) {
	// Few names share their seventeenth byte, which spares comparing most of a hundred thousand.
	const telling = len(localPrefix)
	var candidates [256][]string
	for _, prefix := range wantedSymbols {
		candidates[prefix[telling]] = append(candidates[prefix[telling]], prefix)
	}
	var matched string
	match := func(name []byte) bool {
		if len(name) <= telling {
			return false
		}
		for _, matched = range candidates[name[telling]] {
			if len(name) >= len(matched) && string(name[:len(matched)]) == matched {
				return true
			}
		}
		matched = debugPrefix
		return string(name[:len(debugPrefix)]) == debugPrefix
	}
	symbols, debug = map[string]namedSymbol{}, map[string]int32{}
	for name, symbol := range file.Symbols(match) {
		if matched == debugPrefix {
			debug[debugKey(name)] = file.Int32(symbol.Address)
		} else if !strings.Contains(name, ".cold") {
			symbols[matched] = namedSymbol{symbol, name}
		}
	}
	return symbols, debug
}

// Inspect returns the V8 in a file: nil if there is none that has debug constants,
// or an [UnsupportedError].
func Inspect(file *objfile.File, frames *unwind.Table) (*Binary, error) {
	const smallestV8 = 8 << 20
	if file.TextEnd-file.TextStart < smallestV8 {
		return nil, nil
	}
	symbols, debug := scanSymbols(file)
	if len(debug) == 0 {
		return nil, nil
	}
	found := version{file.Int32(symbols[majorSymbol].Address), file.Int32(symbols[minorSymbol].Address)}
	if symbols[majorSymbol].Address == 0 {
		found = versionByConstants(debug)
	}
	unsupported := &UnsupportedError{Version: fmt.Sprintf("%d.%d", found.major, found.minor)}
	if found.major == 0 {
		unsupported.Version = "of an unknown version"
	}
	b := &Binary{layout: layouts[found], Version: unsupported.Version, file: file, builtins: map[uint64]*builtin{}}
	if b.layout == nil {
		return nil, unsupported
	}
	if b.constants, unsupported.Cause = readConstants(debug); unsupported.Cause != nil {
		return nil, unsupported
	}
	// The built-ins are the one large stretch of code that has no call-frame tables.
	b.builtinsStart, b.builtinsEnd = frames.LargestGap(file.TextStart, file.TextEnd)
	b.wasmOffsets = b.wasm.forMachine(found)
	b.DeoptEntry = symbols[deoptEntrySymbol].Address
	b.wasmState = max(symbols[wasmStateSymbol].Address, symbols[localWasmStateSymbol].Address)
	b.bytecodeSizes = b.content(symbols[bytecodeSizesSymbol].Symbol)
	b.deoptReasons, b.bailoutReasons = stringTable(symbols[deoptReasonsSymbol]), stringTable(symbols[bailoutReasonsSymbol])
	b.collections = b.findCollections(b.content(symbols[heapMethodSymbol].Symbol), b.content(symbols[markCompactSymbol].Symbol))
	return b, nil
}

// CheckVersion returns an [UnsupportedError] if a file has a V8 whose version cannot be
// read. Unlike [Inspect] it is quick enough to run before a program starts.
func CheckVersion(file *objfile.File) error {
	major, hasMajor := file.Exported(majorSymbol)
	minor, hasMinor := file.Exported(minorSymbol)
	if !hasMajor || !hasMinor {
		_, err := Inspect(file, unwind.NewTable(file.Bytes, file.FrameHeader))
		return err
	}
	if found := (version{file.Int32(major.Address), file.Int32(minor.Address)}); layouts[found] == nil {
		return &UnsupportedError{Version: fmt.Sprintf("%d.%d", found.major, found.minor)}
	}
	return nil
}

// versionByConstants knows a stripped binary by numbers that change with every version of V8.
func versionByConstants(debug map[string]int32) version {
	return map[[4]int32]version{
		{262, 167, 2131, 27}: {11, 3},
		{274, 167, 2133, 29}: {12, 4},
		{282, 167, 2137, 31}: {13, 6},
		{288, 166, 2139, 23}: {14, 6},
	}[[4]int32{debug["type_SharedFunctionInfo"], debug["type_Script"], debug["type_JSRegExp"], debug["frametype_IrregexpFrame"]}]
}

func (b *Binary) content(s objfile.Symbol) []byte {
	data := b.file.Bytes(s.Address)
	return data[:min(s.Size, uint64(len(data)))]
}

// IsBuiltin reports whether an address is in V8's embedded code.
func (b *Binary) IsBuiltin(address uint64) bool {
	return address >= b.builtinsStart && address < b.builtinsEnd
}

// stringTable is an array of C strings.
type stringTable namedSymbol

// entry returns one string of a table. Pointers are read from the process, where they have been relocated.
func (i *Isolate) entry(table stringTable, index uint64) string {
	var address uint64
	switch relative := strings.HasSuffix(table.name, ".rel"); {
	case relative && index < table.Size/4:
		address = table.Address + uint64(i.file.Int32(table.Address+4*index))
	case !relative && index < table.Size/8:
		address = i.mem.Word(i.bias+table.Address+8*index) - i.bias
	}
	if text, _, ok := bytes.Cut(i.file.Bytes(address), []byte{0}); ok && address != 0 {
		return string(text)
	}
	return fmt.Sprintf("reason %d", index)
}
