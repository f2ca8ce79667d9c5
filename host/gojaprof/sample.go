package gojaprof

import (
	"runtime"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/dop251/goja"

	"github.com/jsprof/jsprof/host"
)

// The script does not stop for a sample. The innermost contexts, which can change
// every few nanoseconds, are read while the running one stays the same. The rest are
// then read from the inside out, which is faster than the script can return through
// them.
//
// A read that fails is tried again, which favours long calls over short ones. So all
// that a read needs is fetched at once, and a failure waits until the script has
// its cache lines back.
const (
	window       = 4 // the running context and the saved ones next to it
	maxAttempts  = 50
	maxConfirmed = 1 << 12
	retryDelay   = 2 * time.Microsecond
	// A read that takes longer than this was interrupted, and the stack may be another.
	patience, patiencePerFrame = 100 * time.Microsecond, 500 * time.Nanosecond
)

// snapshot is the innermost end of the stack, innermost first.
type snapshot struct {
	depth    int
	contexts unsafe.Pointer
	top      [window]activation
	callees  [window]uintptr
}

// sampler reads one runtime's stack from any goroutine.
type sampler struct {
	machine
	last      snapshot
	found     []found // innermost first
	confirmed map[call]bool
	barrier   atomic.Uint32
}

// found is a frame on the stack. Only one in Go has a callee.
type found struct {
	activation
	callee callee
	depth  int
}

// call is a call site and the program that it called. It holds addresses, to keep no code alive.
type call struct {
	caller uintptr
	pc     int
	callee uintptr
}

// nativeCall is the code of a frame in Go. The caller is there to name a function that has no name.
type nativeCall struct {
	code   uintptr
	caller *goja.Program
}

// betweenJobs is the code of a runtime that is busy with no frame: it is running its promise jobs.
type betweenJobs struct{}

func (s *sampler) sample(frames []host.Frame) (stack []host.Frame, sound bool) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() != nil {
			stack, sound = frames, false
		}
	}()
	for attempt := range maxAttempts {
		began := time.Now()
		if s.snapshot() && s.walk() && (s.last.depth <= window || time.Since(began) < patience+time.Duration(s.last.depth)*patiencePerFrame) {
			// A thread that stopped in mid-call stays so, and then its time goes to the caller.
			if doubtful := s.doubtful(); doubtful == 0 || attempt >= 3 {
				return s.appendFrames(frames, s.found[doubtful:]), true
			}
		}
		for time.Since(began) < retryDelay {
			// Too short to sleep.
		}
	}
	return frames, false
}

// fence keeps loads in order where the processor does not.
func (s *sampler) fence() {
	if runtime.GOARCH != "amd64" {
		s.barrier.Add(1)
	}
}

// snapshot fills s.last, and reports whether one frame was running all the while.
func (s *sampler) snapshot() bool {
	at := &s.last
	s.prefetch(at.contexts, at.depth)
	running := s.top()
	s.fence()
	depth := s.depth()
	s.fence()
	*at = snapshot{depth: depth, contexts: s.savedContexts(), top: [window]activation{running}}
	for i := 1; i < min(window, depth); i++ {
		at.top[i] = s.savedAt(at.contexts, depth-i)
	}
	for i := range at.top {
		if a := &at.top[i]; a.program == nil && a.base > 0 {
			at.callees[i] = s.calleeAddress(a.base)
		}
	}
	s.fence()
	depth, again := s.depth(), s.top()
	if running.program != nil {
		again.pc = running.pc
	}
	return depth == at.depth && again == running
}

// walk fills s.found from the snapshot and the contexts beyond it. It fails on a stack that cannot be.
func (s *sampler) walk() bool {
	at := &s.last
	s.found = s.found[:0]
	for i := range at.depth {
		f := found{depth: at.depth - i}
		if i < window {
			f.activation, f.callee = at.top[i], s.calleeAt(at.callees[i])
		} else if f.activation = s.savedAt(at.contexts, f.depth); f.program == nil {
			f.callee = s.calleeAt(s.calleeAddress(f.base))
		}
		if i >= 2 && (f.activation == activation{} || f.callee.body != 0) {
			return false // the script has returned through this one
		}
		if !f.isFrame() {
			continue
		}
		if n := len(s.found); n > 0 && f.base >= s.found[n-1].base {
			if n > 1 || i >= window {
				return false
			}
			// A call saves the caller and switches the program, and the callee's first
			// instruction moves the base. Any other context is in mid-return.
			if s.found[0].pc != 0 || f.program == s.found[0].program && f.base == s.found[0].base {
				s.found = s.found[:0]
			}
		}
		s.found = append(s.found, f)
	}
	return true
}

// doubtful returns how many of the innermost frames may be half written. A return or
// an exception restores the program before the base, and a call shows for a moment
// what an exception left in the caller's place. The functions on the value stack tell,
// but a short call has often ended when they are read. So a call that was sound
// once is believed from then on.
func (s *sampler) doubtful() int {
	if len(s.found) == 0 {
		return 0
	}
	inner, outer := &s.found[0], &found{}
	if len(s.found) > 1 {
		outer = &s.found[1]
	}
	switch {
	case outer.isFrame() && outer.program == nil && !outer.callee.native:
		return 2
	case inner.program == nil && !inner.callee.native:
		return 1
	}
	site := call{address(outer.program), outer.pc, address(inner.program)}
	switch starting := inner.program != nil && inner.depth == s.last.depth && s.last.top[0].pc == 0; {
	case s.confirmed[site]:
		return 0
	case starting: // neither calling nor returning yet
	case outer.program != nil && !s.confirm(outer, nil):
		return 2
	case inner.program != nil && !s.confirm(inner, outer.program):
		return 1
	}
	if s.confirmed == nil || len(s.confirmed) == maxConfirmed {
		s.confirmed = map[call]bool{}
	}
	s.confirmed[site] = true
	return 0
}

// confirm reports whether a frame runs the function below its base. Code that is no
// function's has none to show, but cannot call itself.
func (s *sampler) confirm(f *found, caller *goja.Program) bool {
	return s.calleeAt(s.calleeAddress(f.base)).body == address(f.program) || f.program != caller && !s.isFunction(f.program)
}

// appendFrames reverses the order, and gives each frame in Go its call site.
func (s *sampler) appendFrames(frames []host.Frame, stack []found) []host.Frame {
	if len(stack) == 0 && s.last.depth > 0 {
		return append(frames, host.Frame{Code: betweenJobs{}, Depth: 1})
	}
	var caller activation
	for _, f := range slices.Backward(stack) {
		frame := host.Frame{Code: f.program, Position: f.pc, Depth: f.depth}
		if f.program == nil {
			frame.Code, frame.Position = nativeCall{f.callee.code, caller.program}, caller.pc
		}
		frames, caller = append(frames, frame), f.activation
	}
	return frames
}
