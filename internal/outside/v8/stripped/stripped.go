// Package stripped walks the frames of a V8 that has no debug constants, as in Deno and
// Chromium. It reads only the stack, and leaves the names to V8's log of its code.
package stripped

import (
	"bytes"
	"encoding/binary"

	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/outside/objfile"
	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/internal/outside/v8/frame"
	"github.com/jsprof/jsprof/profile"
)

// Frames implements [engine.Logged].
type Frames struct{}

type loggedSite struct {
	site.Site
	logged site.Logged
}

// Step implements [engine.Logged].
func (Frames) Step(w *engine.Walk, unnamed *site.Site, generated bool, exit unwind.Exit, isCode engine.IsCode) unwind.Outcome {
	s := &loggedSite{logged: site.Logged{Address: w.Site(), Generated: generated}}
	s.Frames, s.Logged = unnamed.Frames, &s.logged
	interrupted, afterHandler := w.Interrupted, w.Carry == frame.InHandler
	w.Add(&s.Site)
	// The code that starts a program or a thread clears the frame pointer, and never returns.
	if frame.ReservedPointer && !interrupted && w.Regs[unwind.FP] == 0 {
		return unwind.Outermost
	}
	w.Carry = 0
	if w.Leave(exit, false, isCode) {
		if interrupted {
			w.Carry = frame.InHandler
		}
		return unwind.Stepped
	}
	if w.Regs[unwind.FP] == 0 {
		return unwind.Outermost
	}
	if array, saved := w.Slot(frame.Bytecode), w.Slot(frame.Offset); array&1 == 1 {
		// A Smi is in the upper half of the word or, with compressed pointers, doubled in the lower.
		offset := uint64(uint32(saved)) >> 1
		if offset == 0 {
			offset = saved >> 32
		}
		// The frame's offset is saved only ahead of a call.
		const longestBytecode = 1 << 24
		if live := w.Regs[frame.OffsetRegister]; afterHandler && w.Regs[frame.BytecodeRegister] == array && live < longestBytecode {
			offset = live
		}
		s.logged.Bytecode = array + offset
	}
	return w.StepFrame()
}

// Describe implements [engine.Logged].
func (Frames) Describe(file *objfile.File, pc uint64, interrupted bool, function func(address, start uint64) (*site.Function, bool)) (*site.Site, unwind.Exit) {
	address := pc
	if !interrupted {
		address--
	}
	start := functionStart(file, address)
	f, isNew := function(address, start)
	if isNew && start != 0 && !f.Mangled {
		classify(f, file, start)
	}
	return &site.Site{Frames: []site.Frame{{Function: f, Address: address}}}, exitAt(file, pc, interrupted)
}

// exitAt says where the return address is in code that has no call-frame table, which may be a built-in or C++.
func exitAt(file *objfile.File, pc uint64, interrupted bool) unwind.Exit {
	// A frame that waits in the interpreter is whole, though it goes on with a jump.
	call := frame.Dispatch[len(frame.Dispatch)-2:]
	if !interrupted && file.Holds(pc-uint64(len(call)), call) {
		return unwind.Exit{Kind: unwind.Framed}
	}
	exit := unwind.FindExit(file.Instruction, pc, unwind.AnyPath)
	// C++ that loses track of its stack pointer has a frame; a search would find stale addresses.
	if !interrupted && exit.Kind != unwind.Frameless {
		exit.Kind = unwind.Framed
	}
	return exit
}

// collectGarbageLandmark is a fatal error of Heap::CollectGarbage.
const collectGarbageLandmark = "GC during deserialization"

// landmarks are strings that only one activity's functions use. In a binary without
// symbols, nothing else tells collection and compiling from other native code.
var landmarks = [...]struct {
	prefix   string
	category profile.Category
}{
	{prefix: "V8.GC_", category: profile.CategoryGC},
	{prefix: collectGarbageLandmark, category: profile.CategoryGC},
	{prefix: "V8.Maglev", category: profile.CategoryCompile},
	{prefix: "V8.TF", category: profile.CategoryCompile},
	{prefix: "V8.Turboshaft", category: profile.CategoryCompile},
	{prefix: "V8.Compile", category: profile.CategoryCompile},
	{prefix: "V8.OptimizeCode", category: profile.CategoryCompile},
	{prefix: "V8.Recompile", category: profile.CategoryCompile},
	{prefix: "V8.DeoptimizeCode", category: profile.CategoryDeopt},
}

// longestFunction bounds the search for either end of a function.
const longestFunction = 1 << 16

const framePrologue = "\x55\x48\x89\xe5" // push rbp; mov rbp, rsp

// functionStart returns the start of the function around an address, or 0. It counts
// on each function to start by building a frame, as V8's do.
func functionStart(file *objfile.File, address uint64) uint64 {
	from := max(address, file.TextStart+longestFunction) - longestFunction
	code := file.Bytes(from, 2*longestFunction)
	if address < from || address-from+uint64(len(framePrologue)) > uint64(len(code)) {
		return 0
	}
	// Searching forwards is many times faster, so find the last block that has one first.
	const block = 512
	for end := int(address - from); end >= 0; end -= block {
		start := max(end-block, 0)
		if window := code[start : end+len(framePrologue)]; bytes.Contains(window, []byte(framePrologue)) {
			return from + uint64(start+bytes.LastIndex(window, []byte(framePrologue)))
		}
	}
	return 0
}

// classify sets the category of the function at start, by the strings that it uses.
func classify(f *site.Function, file *objfile.File, start uint64) {
	code := file.Bytes(start, longestFunction)
	if next := bytes.Index(code[min(1, len(code)):], []byte(framePrologue)); next >= 0 {
		code = code[:next+1]
	}
	const leaSize = 7 // lea reg, [rip + offset]
	for i := 0; i+leaSize <= len(code); i++ {
		if code[i+1] != 0x8d || code[i]&^4 != 0x48 || code[i+2]&0xc7 != 5 {
			continue
		}
		text := file.Bytes(start+uint64(i+leaSize)+uint64(int32(binary.LittleEndian.Uint32(code[i+3:]))), uint64(len(collectGarbageLandmark)))
		for _, landmark := range landmarks {
			if bytes.HasPrefix(text, []byte(landmark.prefix)) {
				f.Category = landmark.category
				if landmark.prefix == collectGarbageLandmark {
					f.Pause = site.AnyPause
				}
				return
			}
		}
	}
}
