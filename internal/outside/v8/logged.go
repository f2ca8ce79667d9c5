package v8

import (
	"bytes"

	"github.com/jsprof/jsprof/internal/outside/objfile"
	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/profile"
)

// This file walks the frames of a V8 that has no debug constants, as in Deno and
// Chromium. It reads only the stack, and leaves the names to V8's log of its code.

type loggedSite struct {
	site.Site
	logged site.Logged
}

// StepLogged adds the current frame, which is unnamed if the log does not know it, and moves to its caller.
func (w *Walk) StepLogged(unnamed *site.Site, generated bool, exit unwind.Exit, isCode func(uint64, bool) bool) unwind.Outcome {
	s := &loggedSite{logged: site.Logged{Address: w.Site(), Generated: generated}}
	s.Frames, s.Logged = unnamed.Frames, &s.logged
	interrupted, afterHandler := w.Interrupted, w.inHandler
	w.add(&s.Site)
	// The code that starts a program or a thread clears the frame pointer, and never returns.
	if reservedFramePointer && !interrupted && w.Regs[unwind.FP] == 0 {
		return unwind.Outermost
	}
	if w.inHandler = false; w.leave(exit, false, isCode) {
		w.inHandler = interrupted
		return unwind.Stepped
	}
	if w.Regs[unwind.FP] == 0 {
		return unwind.Outermost
	}
	if array, saved := w.slot(frameBytecode), uint64(w.slot(frameOffset)); array.isPointer() {
		// A small integer is in the upper half of the word or, with compressed pointers, doubled in the lower.
		offset := uint64(uint32(saved)) >> 1
		if offset == 0 {
			offset = saved >> 32
		}
		// The frame's offset is saved only ahead of a call.
		const longestBytecode = 1 << 24
		if live := w.Regs[offsetRegister]; afterHandler && object(w.Regs[bytecodeRegister]) == array && live < longestBytecode {
			offset = live
		}
		s.logged.Bytecode = uint64(array) + offset
	}
	return w.StepFrame()
}

// StrippedExit says where the return address is in code that has no call-frame table,
// which may be a built-in or C++.
func StrippedExit(file *objfile.File, pc uint64, interrupted bool) unwind.Exit {
	// A frame that waits in the interpreter is whole, though it goes on with a jump.
	callRCX := dispatch[len(dispatch)-2:]
	if !interrupted && bytes.HasPrefix(file.Bytes(pc-uint64(len(callRCX))), callRCX) {
		return unwind.Exit{Kind: unwind.Framed}
	}
	exit := unwind.FindExit(file.Bytes, pc, unwind.AnyPath)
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
	{"V8.GC_", profile.CategoryGC},
	{collectGarbageLandmark, profile.CategoryGC},
	{"V8.Maglev", profile.CategoryCompile},
	{"V8.TF", profile.CategoryCompile},
	{"V8.Turboshaft", profile.CategoryCompile},
	{"V8.Compile", profile.CategoryCompile},
	{"V8.OptimizeCode", profile.CategoryCompile},
	{"V8.Recompile", profile.CategoryCompile},
	{"V8.DeoptimizeCode", profile.CategoryDeopt},
}

// longestFunction bounds the search for either end of a function.
const longestFunction = 1 << 16

const framePrologue = "\x55\x48\x89\xe5" // push rbp; mov rbp, rsp

// StrippedStart returns the start of the function around an address, or 0. It counts
// on each function to start by building a frame, as V8's do.
func StrippedStart(file *objfile.File, address uint64) uint64 {
	from := max(address, file.TextStart+longestFunction) - longestFunction
	code := file.Bytes(from)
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

// ClassifyStripped sets the category of the function at start, by the strings that it uses.
func ClassifyStripped(f *site.Function, file *objfile.File, start uint64) {
	code := file.Bytes(start)
	code = code[:min(len(code), longestFunction)]
	if next := bytes.Index(code[min(1, len(code)):], []byte(framePrologue)); next >= 0 {
		code = code[:next+1]
	}
	const leaSize = 7 // lea reg, [rip + offset]
	for i := 0; i+leaSize <= len(code); i++ {
		if code[i+1] != 0x8d || code[i]&^4 != 0x48 || code[i+2]&0xc7 != 5 {
			continue
		}
		text := file.Bytes(start + uint64(i+leaSize) + uint64(int32(le.Uint32(code[i+3:]))))
		for _, landmark := range landmarks {
			if bytes.HasPrefix(text, []byte(landmark.prefix)) {
				if f.Category = landmark.category; landmark.prefix == collectGarbageLandmark {
					f.Pause = site.AnyPause
				}
				return
			}
		}
	}
}
