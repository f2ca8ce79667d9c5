// Package filelock keeps two writers off one file. A lock ends when its file is closed
// or its process dies, and never keeps anyone from reading.
package filelock

import (
	"errors"
	"os"
)

// ErrRecording is the error for an output whose lock another process holds.
var ErrRecording = errors.New("another jsprof is recording to it")

// Try locks a file for this writer alone. It fails only if another holds the
// lock, so a file system without locks still works.
func Try(file *os.File) bool { return try(file, true) }

// TryShared is [Try] for those that only keep a writer out, and not each other.
func TryShared(file *os.File) bool { return try(file, false) }
