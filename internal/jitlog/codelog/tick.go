package codelog

import (
	"bytes"
	"slices"
	"time"

	"github.com/jsprof/jsprof/profile"
)

// What the isolate was doing: V8's StateTag.
const (
	stateJS = iota
	stateGC
	stateParser
	stateBytecodeCompiler
	stateCompiler
	_
	stateExternal
	stateAtomicsWait
	stateIdle
	stateLogging
	stateIdleExternal
)

const (
	// maxTickFrames is where V8 stops walking a stack.
	maxTickFrames = 255
	// blockedTicks in a row at one system call show that it waits, and does not work.
	blockedTicks = 8
)

// NameUnlogged stands for JavaScript that the log does not name. V8 logs all that it
// compiles, which leaves the runtime's own functions from its start-up snapshot.
const NameUnlogged = "(snapshot code)"

// ticks is what one tick leaves for the next.
type ticks struct {
	callers []uint64
	pc      uint64
	stack   profile.StackID
	// repeats counts the ticks before this one with the same pc and stack.
	repeats int
	// repeated is their time.
	repeated time.Duration
	unlogged *code
	// nameless is the native code of a log that lists no libraries.
	nameless library
}

// tick reads: pc, time, whether a callback follows, that callback, state, callers.
func (l *Log) tick(f *fields) {
	pc, logged := f.address(), f.time()
	inCallback, callback, state := f.number() != 0, f.address(), f.number()
	rest, overflowed := bytes.CutPrefix(f.rest, []byte("overflow"))
	if overflowed {
		f.rest = rest
		f.next()
	}
	callers := l.ticks.callers[:0]
	for !f.end && !f.bad {
		callers = append(callers, f.address())
	}
	if l.ticks.callers = callers; f.bad {
		return
	}
	sample := profile.Sample{Time: l.advance(logged), Thread: l.threadID()}
	l.pace.Coarse = l.onWindows
	weight := l.pace.Weigh(logged, len(callers) > 0)
	if overflowed {
		// V8 says that its queue was full, but not for how long.
		l.builder.AddMarker(profile.Marker{Kind: profile.MarkerLost, Time: sample.Time, Thread: sample.Thread, Count: 1})
	}
	if state == stateLogging && l.DropLogging {
		return
	}
	if !inCallback {
		callback = 0
	}
	sample.Stack = l.tickStack(pc, callback, state)
	if l.isWaiting(pc, state, sample.Stack, weight) {
		if l.DropWaiting {
			return
		}
		sample.Attrs = l.builder.AttrSet(profile.Waiting)
		if len(callers) == 0 {
			sample.Stack = l.label(0, profile.NameIdle, profile.CategoryIdle)
		}
	}
	l.builder.AddSample(sample, int64(weight))
}

func (l *Log) tickStack(pc, callback uint64, state int64) (stack profile.StackID) {
	if pc == 0 {
		// V8 met a frame that was half built, and gave up.
		return l.label(0, profile.NameUnknown, profile.CategoryOther)
	}
	callers := l.ticks.callers
	if len(callers) >= maxTickFrames {
		stack = l.label(0, profile.NameTruncated, profile.CategoryOther)
	}
	var caller *place
	for i, address := range slices.Backward(callers) {
		at := l.caller(address)
		if at == nil {
			// The innermost entry may be the C++ function that was called; pc says as much.
			if i > 0 || !l.isNative(address, state) {
				stack = l.push(stack, l.placeAt(l.unloggedCode(), 0).frames)
			}
		} else {
			stack = l.push(stack, at.frames)
			caller.called(at.code)
		}
		caller = at
	}
	if found, ok := l.code.Find(callback); ok && found.Code.function.Kind == profile.KindHost {
		stack = l.push(stack, l.placeAt(found.Code, 0).frames)
	}
	category := profile.CategoryOther
	switch state {
	case stateGC:
		stack = l.label(stack, profile.NameGC, profile.CategoryGC)
	case stateParser, stateBytecodeCompiler, stateCompiler:
		category = profile.CategoryCompile
	}
	if found, ok := l.code.Find(pc); ok {
		if found.Code.stub && caller != nil && caller.callee != nil {
			// A stub without a frame hides the function that called it from V8's walk. Had the
			// place before it been calling the stub, it would not be known to call that function.
			stack = l.push(stack, l.placeAt(caller.callee, anywhere).frames)
		}
		caller.called(found.Code)
		return l.push(stack, l.placeAt(found.Code, uint32(pc-found.Start)).frames)
	}
	if lib, ok := l.libraries.Find(pc); ok {
		library := l.nativeFrame(lib.Code, category)
		if lib.Code.symbol != "" {
			return l.builder.Stack(stack, library)
		}
		return l.builder.Stack(l.builder.Stack(stack, library), l.addressFrame(library, pc-lib.Start))
	}
	if state != stateJS {
		return l.builder.Stack(stack, l.nativeFrame(&l.ticks.nameless, category))
	}
	return l.label(stack, profile.NameUnknown, profile.CategoryOther)
}

func (l *Log) isNative(address uint64, state int64) bool {
	_, ok := l.libraries.Find(address)
	return ok || state != stateJS
}

// called notes what a place was seen to call.
func (p *place) called(callee *code) {
	if p != nil && p.code.function.Kind == profile.KindJS && callee.function.Kind == profile.KindJS && !callee.bytecode {
		p.callee = callee
	}
}

// caller returns the place of a return address or, for the interpreter, of a bytecode; or nil.
func (l *Log) caller(address uint64) *place {
	found, ok := l.code.Find(address)
	switch {
	case ok && found.Code.bytecode:
	case ok && address > found.Start:
		// The next instruction may belong to another inlined function.
		address--
	default:
		if found, ok = l.code.Find(address + 1); ok && found.Code.bytecode {
			address++ // a function that is being entered is at offset -1
		} else if found, ok = l.code.Find(address - 1); ok {
			address--
		} else {
			return nil
		}
	}
	return l.placeAt(found.Code, uint32(address-found.Start))
}

// isWaiting guesses what V8 does not say: its ticks go on while a thread sleeps.
func (l *Log) isWaiting(pc uint64, state int64, stack profile.StackID, weight time.Duration) bool {
	t := &l.ticks
	if t.repeats, t.repeated = t.repeats+1, t.repeated+weight; pc != t.pc || stack != t.stack {
		t.pc, t.stack, t.repeats, t.repeated = pc, stack, 0, 0
	}
	switch {
	case state == stateAtomicsWait || state == stateIdle || state == stateIdleExternal:
		return true
	case state == stateGC:
		return false
	case len(t.callers) == 0:
		return state != stateJS && t.repeats > 0 || state == stateExternal && l.atSystemCall(pc)
	}
	// Where the timer is slow, fewer ticks cover that time.
	return (t.repeats >= blockedTicks || t.repeated >= blockedTicks*l.Interval()+l.period) && l.atSystemCall(pc)
}

func (l *Log) atSystemCall(pc uint64) bool {
	lib, ok := l.libraries.Find(pc)
	return ok && l.IsSystemCall != nil && l.IsSystemCall(lib.Code.path, pc-lib.Start)
}

func (l *Log) unloggedCode() *code {
	if l.ticks.unlogged == nil {
		l.ticks.unlogged = &code{function: builtin(NameUnlogged, false)}
	}
	return l.ticks.unlogged
}

func (l *Log) unlogged() *function { return l.unloggedCode().function }

func (l *Log) push(stack profile.StackID, frames []profile.FrameID) profile.StackID {
	for _, frame := range frames {
		stack = l.builder.Stack(stack, frame)
	}
	return stack
}

func (l *Log) label(parent profile.StackID, name string, category profile.Category) profile.StackID {
	return l.builder.Stack(parent, l.builder.Label(name, category))
}
