package jsc

import (
	"embed"

	"github.com/go-json-experiment/json"
)

// layout is where one build keeps what is read of it. Numbers are offsets in bytes, unless they say otherwise.
type layout struct {
	// Version is Bun's, and empty for the shell.
	Version string
	// Interpreter holds the file's addresses of the LLInt, and WasmCalls those where WebAssembly's interpreter makes its calls.
	Interpreter, WasmCalls span
	// Types are those of cells.
	Types struct{ Block, Function, InternalFunction, Executable, NativeExecutable byte }

	Block struct{ Executable, Unlinked, Code, Created, VM uint64 }
	Clock clockLayout
	// Callee has the executable in a function's rare data, and the name of an InternalFunction.
	Callee struct{ RareExecutable, InternalName uint64 }
	// Executable has its Name in its Unlinked one. Source is a provider, and then where the text starts and ends.
	Executable struct{ Source, Unlinked, Name, NativeName uint64 }
	// Provider has its text at StringText, unless it is one of Bun's loader. FileClass is the file's address of that vtable.
	Provider struct{ Origin, URL, Directive, StringText, FileText, FileClass uint64 }
	// Positions has Info in an unlinked block, and the rest in that.
	Positions struct {
		Info, Counts, Words uint64
		DivotBits           uint8
	}

	// HandleStart is where the handle of a piece of machine code has its address.
	HandleStart        uint64
	Baseline, Mid, Top codeLayout
	Inlined            struct{ Block, Caller uint64 }

	// The rest is zero where calibration did not find it, and that feature is then missing.
	Regexp struct{ Pattern, Code uint64 }
	Wasm   struct {
		// Bias is added to a frame's callee. Interpreted is the mode of the lowest tier.
		Bias        uint64
		Interpreted byte
	}
	Structures structuresLayout
	Maps       mapsLayout
}

// codeLayout is of one tier's JITCode.
type codeLayout struct {
	Handle, CodeMap uint64
	// Labels has the address of each bytecode, in the baseline tier. The others have the rest.
	Labels                 uint64
	Origins, Invalidations uint64
	Exits                  exitsLayout
}

// exitsLayout is of a stream if Stride is zero, and else of records. Exits are missing if List is zero.
type exitsLayout struct {
	List uint64
	// Row is where the middle tier's stream has the address of its first exit.
	Row uint64
	// Address is the place in a record that points into the exit's code.
	Stride, Address uint64
}

// mapsLayout leads from a provider to Bun's VirtualMachine, and from there to its hash table of source maps.
// Traced is in the record that takes the place of a map which a stack trace has used.
type mapsLayout struct{ Machine, Table, Stride, Key, Value, Traced uint64 }

type span struct{ Start, End uint64 }

func (s span) holds(address uint64) bool { return address >= s.Start && address < s.End }

// What has been the same in every release. Calibration fails if one of these is wrong.
const (
	// A frame has these above its frame pointer.
	frameReturn, frameBlock, frameCallee, frameCount, frameArguments = 8, 16, 24, 32, 48

	cellType, stringType = 5, 2
	// A JSFunction has its executable here, or its rare data with the low bit set. A JSString has its StringImpl.
	functionExecutable, stringValue = 24, 8
	codeTier                        = 12
)

// Tiers, as a JITCode numbers them.
const (
	interpreterTier = 2 + iota
	baselineTier
	midTier
	topTier
)

// known has what calibration gives for recent releases, by build id. A test rewrites the files.
//
//go:embed layouts
var known embed.FS

// storedName changes with the meaning of a layout's fields.
const storedName = "jsc3"

func knownLayout(buildID string) *layout {
	text, _ := known.ReadFile("layouts/" + buildID + ".json")
	return parseLayout(text)
}

func parseLayout(text []byte) *layout {
	l := &layout{}
	if json.Unmarshal(text, l, json.RejectUnknownMembers(true)) != nil {
		return nil
	}
	return l
}
