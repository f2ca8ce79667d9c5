package engine

import (
	"time"

	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/target"
	"github.com/jsprof/jsprof/internal/outside/unwind"
)

// Walk is one sample on its way outwards.
type Walk struct {
	unwind.Cursor
	// Time is the sample's. Round is the same for samples that were fetched together.
	Time  time.Duration
	Round uint64
	// Sites are the frames so far, innermost first.
	Sites []*site.Site
	// Callee is the native function that the current frame called, if it called one.
	Callee *site.Function
	// MayCollect is set if the native frames so far may be those of a garbage collection,
	// and Compacts if they are those of one that moves and frees code.
	MayCollect, Compacts bool
	// Entered is set by an engine at its first frame, and InScript at the first of a JavaScript function.
	Entered, InScript bool
	// Live is set while the frames come from a stack that the thread may have rewritten. The
	// engine sets Torn once one of those runs other code than its function's.
	Live, Torn bool
	// Unnamed is set once a frame could not be named.
	Unnamed bool
	// Carry is what an engine's last step has to tell its next one.
	Carry Carry
}

// Carry holds flags whose meaning is the engine's.
type Carry uint8

// Reset starts a walk at an interrupted frame.
func (w *Walk) Reset(regs *unwind.Regs, stack unwind.Stack, at time.Duration, round uint64) {
	*w = Walk{Cursor: unwind.Cursor{Regs: *regs, Stack: stack, Interrupted: true}, Time: at, Round: round, Sites: w.Sites[:0]}
}

// AtCall reports whether the walk is at a plain call, so that the frames from here on depend on the stack alone.
func (w *Walk) AtCall() bool { return !w.Interrupted && w.Carry == 0 }

// Add appends a frame.
func (w *Walk) Add(s *site.Site) { w.Sites = append(w.Sites, s) }

// AddUnnamed appends a site that stands in for a frame which could not be named.
func (w *Walk) AddUnnamed(s *site.Site) { w.Sites, w.Unnamed = append(w.Sites, s), true }

// Slot returns a word of the current frame, below the frame pointer, or zero if it has not been pushed yet.
func (w *Walk) Slot(below uint64) uint64 {
	if at := w.Regs[unwind.FP] - below; at >= w.Regs[unwind.SP] {
		return w.Stack.Word(at)
	}
	return 0
}

// Leave steps out of a frame that has no frame pointer of its own, if the return
// address is plausible. fromNative says that the caller is not the engine's code.
func (w *Walk) Leave(exit unwind.Exit, fromNative bool, isCode IsCode) bool {
	if exit.Kind == unwind.Frameless {
		if pc, sp := exit.ReturnAddress(&w.Cursor); fromNative && pc != 0 || isCode(pc, true) {
			w.Return(pc, sp)
			return true
		}
	}
	if exit.Kind == unwind.Framed || !w.Interrupted && exit.Kind == unwind.Undecided {
		return false
	}
	// Arguments are being moved about. The first address of code on the stack is the way back.
	const reach, frameHeader = 1024, 16
	top := min(w.Regs[unwind.FP]-frameHeader, w.Regs[unwind.SP]+reach)
	if exit.Kind == unwind.Undecided {
		top = min(top, w.Regs[unwind.SP]+8)
	}
	for at := w.Regs[unwind.SP]; at < top; at += 8 {
		if pc := w.Stack.Word(at); isCode(pc, false) {
			w.Return(pc, at+8)
			return true
		}
	}
	return false
}

// Instructions reads the code within a range of a process's addresses.
func Instructions(memory *target.Cache, start, end uint64) unwind.Code {
	var window [16]byte
	return func(at uint64) []byte {
		if at < start || at >= end {
			return nil
		}
		if rest := memory.Rest(at); len(rest) >= len(window) {
			return rest
		}
		return window[:memory.ReadAt(window[:], at)]
	}
}

// GeneratedExit says where the return address is in a frame of compiled code.
func GeneratedExit(c *unwind.Cursor, memory *target.Cache) unwind.Exit {
	if !c.Interrupted {
		return unwind.Exit{Kind: unwind.Framed}
	}
	exit := unwind.FindExit(Instructions(memory, 0, ^uint64(0)), c.Regs[unwind.PC], unwind.PrologueOrEpilogue)
	if exit.Kind == unwind.Undecided {
		exit.Kind = unwind.Framed
	}
	return exit
}
