package v8

import (
	"bytes"

	"github.com/jsprof/jsprof/internal/objfile"
	"github.com/jsprof/jsprof/internal/site"
	"github.com/jsprof/jsprof/internal/unwind"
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
		const longestFunction = 1 << 24
		if live := w.Regs[offsetRegister]; afterHandler && object(w.Regs[bytecodeRegister]) == array && live < longestFunction {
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

// StrippedFunction returns the start of the function around an address, or 0, and its
// activity and pause. It counts on each function to start by building a frame, as V8's do.
func StrippedFunction(file *objfile.File, address uint64) (start uint64, category profile.Category, pause string) {
	const reach = 1 << 16
	setFrame := []byte{0x55, 0x48, 0x89, 0xe5} // push rbp; mov rbp, rsp
	from := max(address, file.TextStart+reach) - reach
	code := file.Bytes(from)
	if address < from || address-from+uint64(len(setFrame)) > uint64(len(code)) {
		return 0, profile.CategoryOther, ""
	}
	first := bytes.LastIndex(code[:address-from+uint64(len(setFrame))], setFrame)
	if first < 0 {
		return 0, profile.CategoryOther, ""
	}
	start, code = from+uint64(first), code[first:min(len(code), first+2*reach)]
	if next := bytes.Index(code[1:], setFrame); next >= 0 {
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
				if landmark.prefix == collectGarbageLandmark {
					pause = site.AnyPause
				}
				return start, landmark.category, pause
			}
		}
	}
	return start, profile.CategoryOther, ""
}
