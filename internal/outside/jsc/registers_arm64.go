package jsc

// bytecodeRegister holds the interpreter's offset in its bytecode. No layout is known or calibrated on arm64.
const bytecodeRegister = 4
