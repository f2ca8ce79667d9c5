package heapfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/jsprof/jsprof/internal/heap/graph"
)

// CheckNew returns why a file cannot be made. It is for asking before the work, so that a bad name costs the target no stop.
func CheckNew(path string) error {
	file, err := create(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Close(), os.Remove(path))
}

// create makes a file that only its owner can read, and replaces none.
func create(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("%s exists already; name another file with -o", path)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot write %s: %w; name another file with -o", path, errors.Unwrap(err))
	}
	return file, nil
}

// WriteNew writes a snapshot if the path is named like one, and otherwise a capture. It leaves no part of a file.
func WriteNew(path string, g *graph.Graph) error {
	file, err := create(path)
	if err != nil {
		return err
	}
	write := WriteCapture
	if strings.EqualFold(filepath.Ext(path), ".heapsnapshot") {
		write = WriteSnapshot
	}
	if err = errors.Join(write(file, g), file.Close()); err == nil {
		return nil
	}
	os.Remove(path)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}
