package heapfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/jsprof/jsprof/internal/heap/graph"
	"github.com/jsprof/jsprof/internal/system/filelock"
)

// WriteFile writes a snapshot if the path is named like one, and otherwise a capture. It leaves no part of a file.
func WriteFile(path string, g *graph.Graph) error {
	write := WriteCapture
	if strings.EqualFold(filepath.Ext(path), ".heapsnapshot") {
		write = WriteSnapshot
	}
	err := filelock.WriteFile(path, func(w io.Writer) error { return write(w, g) })
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("cannot write %s: %w", path, pathErr.Err)
	}
	return err
}
