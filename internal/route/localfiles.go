package route

import (
	"bytes"
	"io"
	"path/filepath"
	"strings"

	"github.com/jsprof/jsprof/internal/sourcemap"
	"github.com/jsprof/jsprof/internal/text/jstext"
	"github.com/jsprof/jsprof/profile"
)

// maxScriptSize is about the longest string that an engine can hold.
const maxScriptSize = 512 << 20

// loadSource returns a script with the text of its file, for engines that do not give what ran.
func loadSource(url string) profile.Source {
	source := profile.Source{URL: jstext.LocalPath(url)}
	file, err := sourcemap.LocalFiles(source.URL)
	if err != nil {
		return source
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, maxScriptSize))
	source.URL, _ = filepath.Abs(source.URL)
	source.Text = strings.ToValidUTF8(string(bytes.TrimPrefix(text, []byte("\uFEFF"))), "\uFFFD")
	return source
}

// systemCalls remembers which places in libraries are system calls.
type systemCalls map[place]bool

type place struct {
	library string
	offset  uint64
}

// at reports whether an offset in a library is at or just after a system call.
func (known systemCalls) at(library string, offset uint64) bool {
	// These hold nothing else, and on macOS there is no file to read.
	if name := strings.ToLower(filepath.Base(library)); name == "libsystem_kernel.dylib" || name == "ntdll.dll" {
		return true
	}
	found, ok := known[place{library, offset}]
	if !ok {
		var around [8]byte
		if file, err := sourcemap.LocalFiles(library); err == nil {
			_, _ = file.(io.ReaderAt).ReadAt(around[:], int64(offset)-4) // zeros are no system call
			file.Close()
		}
		const amd64, arm64 = "\x0f\x05", "\x01\x00\x00\xd4"
		found = string(around[2:4]) == amd64 || string(around[4:6]) == amd64 || string(around[:4]) == arm64 || string(around[4:]) == arm64
		known[place{library, offset}] = found
	}
	return found
}
