//go:build !linux

package scratch

import (
	"io"
	"os"
)

// Only files are read on these systems, so there is no target to spare and memory serves for all.

func mapMemory(size int) ([]byte, error) { return make([]byte, size), nil }

func mapNewFile(_ string, size int) ([]byte, error) { return mapMemory(size) }

// Map reads the start of a file.
func Map(file *os.File, size int, _ bool) ([]byte, error) {
	b := make([]byte, size)
	_, err := io.ReadFull(io.NewSectionReader(file, 0, int64(size)), b)
	return b, err
}

// FaultIn does nothing here.
func FaultIn([]byte) {}

// Unmap undoes [Map].
func Unmap([]byte) {}

// ForFiles returns a space for reading files.
func ForFiles() *Space { return &Space{} }

// Spool is [Space.Map] for a stream.
func (*Space) Spool(r io.Reader) ([]byte, error) { return io.ReadAll(r) }
