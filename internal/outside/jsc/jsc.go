// Package jsc reads a running JavaScriptCore from outside, in Bun and in the jsc shell.
// What fails a check is reported as unknown. docs/jsc.md explains the method.
//
// Names are the engine's own. A "block" is its CodeBlock: one function's bytecode in one tier.
package jsc

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"path"
	"runtime"
	"sync"

	"github.com/go-json-experiment/json"

	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/outside/objfile"
	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/target"
	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/internal/text/bunexe"
	"github.com/jsprof/jsprof/profile"
)

var le = binary.LittleEndian

// Engine implements [engine.Engine].
type Engine struct {
	// Estimates has it ignore the exact positions that the engine keeps on request, so that a benchmark can compare the two.
	Estimates bool
	// InFull has it refuse a build of Bun of which it cannot read everything.
	InFull bool
}

// Binary implements [engine.Binary].
type Binary struct {
	*layout
	options Engine
	file    *objfile.File
	// embedded is what Bun has built into the file, which is in folder.
	embedded func() *bunexe.Program
	folder   string
}

// UnsupportedError says why a JavaScriptCore cannot be read.
type UnsupportedError struct {
	IsBun bool
	Cause error
}

func (e *UnsupportedError) Error() string {
	return fmt.Sprintf("this build of JavaScriptCore cannot be read from outside: %v", e.Cause)
}

func (e *UnsupportedError) Unwrap() error { return e.Cause }

// kindOf tells whether a file holds the engine, and whether it is Bun or a program that Bun built.
func kindOf(file *objfile.File) (holdsEngine, isBun bool) {
	const smallest = 8 << 20
	if runtime.GOARCH != "amd64" || file.TextEnd-file.TextStart < smallest {
		return false, false
	}
	if _, ok := file.Exported("JSGlobalContextCreate"); ok {
		return true, false
	}
	// Bun's symbols have a version of their own.
	isBun = file.LinksName("BUN_1.")
	return isBun, isBun
}

// Recognise implements [engine.Engine]. It calibrates a build that it does not know, or fails with an [UnsupportedError].
func (e Engine) Recognise(file *objfile.File, _ *unwind.Table, host engine.Host) (engine.Binary, error) {
	holdsEngine, isBun := kindOf(file)
	if !holdsEngine {
		return nil, nil
	}
	l := cmp.Or(knownLayout(file.BuildID), parseLayout(host.Prober.Load(storedName)))
	var err error
	if l == nil {
		if l, err = calibrate(file, host, isBun); err == nil {
			text, _ := json.Marshal(l)
			host.Prober.Store(storedName, text)
		}
	}
	if err == nil && !l.fits(file, host) {
		err = errors.New("the process does not match what is known of its build")
	}
	if err == nil && e.InFull && !l.isFull() {
		err = errors.New("its source maps or its maps of code have an unknown form")
	}
	if err != nil {
		return nil, &UnsupportedError{IsBun: isBun, Cause: err}
	}
	embedded := sync.OnceValue(func() *bunexe.Program { return bunexe.Read(file.Content()) })
	return &Binary{layout: l, options: e, file: file, embedded: embedded, folder: path.Dir(host.Executable())}, nil
}

// KnowsInFull reports whether a file is a release of Bun of which everything can be read with no probe.
func KnowsInFull(file *objfile.File) bool {
	l := knownLayout(file.BuildID)
	return l != nil && l.isFull()
}

func (l *layout) isFull() bool {
	return l.Maps.Stride != 0 && l.Mid.CodeMap != 0 && l.Top.CodeMap != 0
}

// fits checks that the interpreter is where the layout has it. Each object is checked when it is read.
func (l *layout) fits(file *objfile.File, host engine.Host) bool {
	ends := func(read func(address uint64) []byte) bool {
		return isDispatch(read(l.Interpreter.Start+longestPrologue)) && isDispatch(read(l.Interpreter.End-dispatchSize))
	}
	var code [dispatchSize]byte
	// A process that has ended has only its file left.
	return ends(file.Instruction) && ends(func(address uint64) []byte {
		if host.ReadAt(code[:], address+host.Bias) == 0 {
			return file.Instruction(address)
		}
		return code[:]
	})
}

// Lacks implements [engine.Limited].
func (*Binary) Lacks() string { return "they are read only of V8, and this is JavaScriptCore" }

// Classify implements [engine.Engine]. No build has the symbols for that.
func (Engine) Classify(*site.Function) {}

// Engine implements [engine.Binary].
func (*Binary) Engine() profile.Engine { return profile.JavaScriptCore }

// Version implements [engine.Binary]. It is Bun's, and the shell has none.
func (b *Binary) Version() string { return b.layout.Version }

// IsBuiltin implements [engine.Binary].
func (b *Binary) IsBuiltin(address uint64) bool {
	return b.Interpreter.holds(address) || b.WasmCalls.holds(address)
}

// Builtin implements [engine.Binary]. The result is the frame's [unwind.Exit].
func (b *Binary) Builtin(pc uint64, interrupted bool, _ *profile.Mapping) engine.Builtin {
	if interrupted {
		if exit := unwind.FindExit(b.file.Instruction, pc, unwind.PrologueOrEpilogue); exit.Kind == unwind.Frameless {
			return exit
		}
	}
	return unwind.Exit{Kind: unwind.Framed}
}

// DescribeNative implements [engine.Framed]. Only an innermost function may have no frame, and the walker then takes a closer look.
func (b *Binary) DescribeNative(pc uint64, interrupted bool, function engine.FunctionAt) (*site.Site, unwind.Exit) {
	if !interrupted {
		pc--
	} else if unwind.FindExit(b.file.Instruction, pc, unwind.AnyPath).Kind != unwind.Framed {
		return nil, unwind.Exit{}
	}
	f, _ := function(pc, 0)
	return &site.Site{Frames: []site.Frame{{Function: f, Address: pc}}}, unwind.Exit{Kind: unwind.Framed}
}

// FindCopy implements [engine.Binary].
func (*Binary) FindCopy(*target.Cache, uint64) (engine.Copy, bool) { return engine.Copy{}, false }

// DeoptEntry implements [engine.Binary].
func (*Binary) DeoptEntry() uint64 { return 0 }
