package v8

import (
	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/internal/outside/v8/frame"
	"github.com/jsprof/jsprof/internal/outside/v8/heap"
)

// This file names frames of samples that may be from either side of a major collection. The previous
// catalog is right for one side and the process's memory for the other, and an address can mean
// something else in each. So an address alone names nothing: the frame must vouch for the
// function, or both sides must agree on it.

// vouches reports whether a frame's own pointers lead to the function.
func (i *isolate) vouches(w witness, f *function) bool {
	c := i.current
	return c.is(c.Follow(c.sharedOf(w.closure)), f.identity) || c.is(c.Follow(c.sharedOfVector(c.Follow(w.vector))), f.identity)
}

// trustsLiveFrame reports whether the thread's stack, as it is now, may say whose bytecode a frame ran.
// After a collection, a new function can run a new array at the same address and the same depth.
func (i *isolate) trustsLiveFrame(fp uint64, array heap.Value) bool {
	return i.state == settled || i.state == unwatched && heap.Value(i.current.Memory.Word(fp-frame.Bytecode)) == array
}

func (i *isolate) locateInDoubt(cursor *unwind.Cursor) *location {
	vouched := func(l *location) bool {
		if l == nil || l.function == nil {
			return false
		}
		w := i.current.witnessAt(cursor, l.exit)
		if l.code.optimized != nil {
			w.vector = 0
		}
		return i.vouches(w, l.function) || l.prologue && i.vouches(witness{closure: heap.Value(cursor.Regs[frame.ClosureRegister])}, l.function)
	}
	if i.previous != nil {
		if old := i.previous.locations[locationKey(cursor)]; vouched(old) {
			return old
		}
	}
	l := i.current.locate(cursor)
	switch {
	case l == nil || l.site == nil:
		return l
	case l.wasm && i.knewWasm(cursor.Site()):
		return l
	case !l.wasm && (l.function == nil || vouched(l) || i.knewCode(cursor.Site(), l.function)):
		// A regular expression is named from its frame, which is check enough.
		return l
	}
	return &location{exit: l.exit, wasm: l.wasm}
}

// knewCode reports whether pc was in code of the same function before the collection.
func (i *isolate) knewCode(pc uint64, f *function) bool {
	if i.previous == nil {
		return false
	}
	old, _ := i.previous.knownCode(pc)
	return old != nil && old.function() != nil && old.function().same(f.identity)
}

// knewWasm reports whether the module at pc is certainly the one that ran. Its frames hold nothing that could vouch for it.
func (i *isolate) knewWasm(pc uint64) bool {
	if !i.sawCollection() {
		return true
	}
	module := i.current.wasm.ModuleAt(pc)
	return module != nil && i.previous != nil && i.previous.wasm.Knew(module, pc)
}
