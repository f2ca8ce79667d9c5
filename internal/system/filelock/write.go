package filelock

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// WriteFile gives a regular file mode 0600, and replaces the old one only once it is complete, and never while jsprof records to that.
func WriteFile(path string, write func(io.Writer) error) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		// Renaming would replace the device or pipe itself.
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return errors.Join(write(file), file.Close())
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	// A recorder would go on writing to a file that has no name any more.
	old, err := lockOld(path)
	if err != nil {
		return err
	}
	old.Close()
	file, err := createBeside(path)
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(write(file), file.Close()); err != nil {
		return err
	}
	if old, err = lockOld(path); err != nil {
		return err
	}
	return Replace(old, file.Name(), path)
}

// lockOld keeps recorders off the file that is to be replaced. It returns nil, which can be closed, if there is none.
func lockOld(path string) (*os.File, error) {
	old, _ := os.Open(path)
	if old != nil && !TryShared(old) {
		old.Close()
		return nil, fmt.Errorf("cannot write %s: %w", path, ErrRecording)
	}
	return old, nil
}

// CheckWritable returns why [WriteFile] could not make its file. It is for asking before costly work.
func CheckWritable(path string) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() && !info.IsDir() {
		return nil
	}
	file, err := createBeside(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Close(), os.Remove(file.Name()))
}

func createBeside(path string) (*os.File, error) {
	file, err := os.CreateTemp(filepath.Dir(path), ".jsprof-*")
	if err != nil {
		return nil, fmt.Errorf("cannot create %s: %w", path, errors.Unwrap(err))
	}
	return file, nil
}
