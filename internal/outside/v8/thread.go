package v8

import (
	"slices"

	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/outside/v8/frame"
)

// thread implements [engine.Thread].
type thread struct {
	binary  *Binary
	process *engine.Process
	isolate *isolate
	// others are isolates that it has run before.
	others []*isolate
	deopt  deoptimization
}

// NewThread implements [engine.Binary].
func (b *Binary) NewThread(p *engine.Process) engine.Thread {
	t := &thread{binary: b, process: p}
	if b.calibration != nil {
		return stacksOnly{Thread: t}
	}
	return t
}

// enter finds the isolate at a walk's first V8 frame. hasRoot says that the root register is set there.
func (t *thread) enter(w *engine.Walk, hasRoot bool) {
	if w.Entered {
		return
	}
	w.Entered = true
	root := w.Regs[frame.RootRegister]
	switch {
	case t.binary.calibration != nil:
		root, hasRoot = t.rootOf(w, root), true
	case hasRoot && t.isolate != nil && t.isolate.hasCount() && root != t.isolate.root:
		// A regular expression that C++ has called leaves the register as it found it.
		hasRoot = t.hasHeap(root - rootBias)
	}
	if t.isolate == nil || hasRoot && root != 0 && root != t.isolate.root {
		if !hasRoot {
			root = 0
		}
		t.turnTo(root)
	}
	t.isolate.begin(w)
}

// hasHeap reports whether a Heap that points back lies where an isolate at this address would have it.
func (t *thread) hasHeap(address uint64) bool {
	const heapFields = 64
	b := t.binary
	for n := range uint64(heapFields) {
		if t.process.Memory.Word(address+b.collections-b.majorCollections+8*n) == address {
			return address != 0
		}
	}
	return false
}

// turnTo changes the isolate. An addon may run some of its own.
func (t *thread) turnTo(root uint64) {
	const remembered = 4
	if t.isolate != nil {
		t.others = append(t.others[max(len(t.others)-remembered, 0):], t.isolate)
	}
	if n := slices.IndexFunc(t.others, func(other *isolate) bool { return other.root == root }); n >= 0 {
		t.isolate = t.others[n]
		t.others = slices.Delete(t.others, n, n+1)
	} else {
		t.isolate = newIsolate(t.binary, t.process, root)
	}
}

// Disturbed implements [engine.Thread].
func (t *thread) Disturbed() bool { return t.isolate != nil && t.isolate.disturbed() }

// TakeFindings implements [engine.Thread].
func (t *thread) TakeFindings() (findings []engine.Finding) {
	if t.isolate != nil {
		findings, t.isolate.findings = t.isolate.findings, nil
	}
	return findings
}
