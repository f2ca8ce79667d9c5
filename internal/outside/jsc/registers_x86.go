//go:build !arm64

package jsc

import "github.com/jsprof/jsprof/internal/outside/unwind"

// bytecodeRegister holds the interpreter's offset in its bytecode.
const bytecodeRegister = unwind.R8
