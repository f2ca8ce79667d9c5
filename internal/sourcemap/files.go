package sourcemap

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"
)

// Limits of size, in bytes.
const (
	MaxMap    = 512 << 20
	MaxScript = 256 << 20
	// maxOriginal is for a file that a person wrote.
	maxOriginal = 32 << 20
)

// Files opens a file that a profiled process named, as that process would see it.
type Files func(path string) (fs.File, error)

var (
	errIrregular = errors.New("it is not a regular file")
	errRemote    = errors.New("it is not a local file, and jsprof downloads nothing")
)

// LocalFiles opens regular files as the current user.
func LocalFiles(path string) (fs.File, error) {
	// Merely opening a device can act on it, and opening a FIFO waits for a writer.
	if info, err := os.Stat(path); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, errIrregular
	}
	return os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// file reads no more than the size that it had when it was opened. Some files
// of /proc are regular and empty, and yet block or never end.
type file struct {
	io.Reader
	handle fs.File
	info   fs.FileInfo
}

func (files Files) open(name string, limit int64) (*file, error) {
	path, local := localPath(name)
	if !local || files == nil {
		return nil, errRemote
	}
	handle, err := files.openPacked(path)
	if err != nil {
		return nil, err
	}
	info, err := handle.Stat()
	switch {
	case err != nil:
	case !info.Mode().IsRegular():
		err = errIrregular
	case info.Size() > limit:
		err = fmt.Errorf("it is larger than %d MB", limit>>20)
	default:
		return &file{io.LimitReader(handle, info.Size()), handle, info}, nil
	}
	handle.Close()
	return nil, err
}

// stat returns nil for a file that cannot be read.
func (files Files) stat(name string) fs.FileInfo {
	f, err := files.open(name, MaxScript)
	if err != nil {
		return nil
	}
	f.close()
	return f.info
}

// read returns the text of a file.
func (files Files) read(name string, limit int64) (string, error) {
	f, err := files.open(name, limit)
	if err != nil {
		return "", err
	}
	defer f.close()
	return f.text(), nil
}

func (f *file) close() { f.handle.Close() }

// text returns what the file holds, or nothing if it cannot be read.
func (f *file) text() string {
	var text strings.Builder
	text.Grow(int(f.info.Size()))
	if _, err := io.Copy(&text, f); err != nil {
		return ""
	}
	return strings.TrimPrefix(text.String(), byteOrderMark)
}

// mayNameMap tells from the end of a script that most scripts need not be read.
func (f *file) mayNameMap() bool {
	const tailSize = 2048
	tail := make([]byte, min(tailSize, f.info.Size()))
	reader, ok := f.handle.(io.ReaderAt)
	if !ok {
		return true
	}
	n, _ := reader.ReadAt(tail, f.info.Size()-int64(len(tail)))
	end := string(tail[:n])
	// An inline map is longer than the tail, and has none of the punctuation of code.
	return strings.Contains(end, mapDirective) || n == tailSize && !strings.ContainsAny(end[:tailSize/2], " ;{\n")
}
