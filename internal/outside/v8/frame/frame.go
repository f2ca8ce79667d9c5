// Package frame is what V8's stack frames and registers hold in every version (src/execution/frame-constants.h).
package frame

import "github.com/jsprof/jsprof/internal/outside/engine"

// The slots of a JavaScript frame, in bytes below the frame pointer.
const (
	// Context holds a marker of the frame's type in all other frames.
	Context  = 8
	Function = 16
	// Bytecode and Offset are in the frames of Ignition and Sparkplug only.
	Bytecode = 32
	Offset   = 40
)

// What one step of a walk tells the next.
const (
	// Unbuilt says that the next frame, a Sparkplug function's, has not been built yet.
	Unbuilt engine.Carry = 1 << iota
	// InHandler says that the interpreter's registers are those of the next frame.
	InHandler
)
