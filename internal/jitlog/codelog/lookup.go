package codelog

import (
	"strings"
	"time"

	"github.com/jsprof/jsprof/profile"
)

// This file serves samples that were taken from outside, and so are not in the log.

// Due returns the time in the profile at which a line takes effect. A line that
// has no time belongs with the one before it.
func (l *Log) Due(line []byte) (at time.Duration, timed bool) {
	f := &fields{rest: line}
	switch string(f.next()) {
	case "code-creation":
		f.next()
		f.next()
	case "code-deopt":
	default:
		return 0, false
	}
	at = f.time()
	return l.Start + at, !f.bad
}

// Frames returns the frames at an instruction, outermost first, or nil if the log has no code there.
// If it is the interpreter's, bytecode is the address that it was running. isScript is
// set for code that belongs to this isolate alone.
func (l *Log) Frames(b *profile.Builder, address, bytecode uint64) (frames []profile.FrameID, isScript bool) {
	l.use(b)
	found, ok := l.code.Find(address)
	if !ok {
		return nil, false
	}
	if bytecode != 0 && strings.HasPrefix(found.Code.function.Name, "InterpreterEnt") {
		if at := l.caller(bytecode); at != nil && at.code.bytecode {
			return at.frames, true
		}
	}
	return l.placeAt(found.Code, uint32(address-found.Start)).frames, found.Code.function.Kind != profile.KindBuiltin
}

// RunsOn says which thread runs the isolate, once that is known.
func (l *Log) RunsOn(thread profile.Thread) { l.Thread, l.thread = thread, 0 }
