package route

import (
	"io"
	"path/filepath"
	"strings"
	"time"

	"github.com/jsprof/jsprof/internal/inside/switches"
	"github.com/jsprof/jsprof/internal/sink"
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
		// Vite escapes a path as if it were a URL.
		if plain := jstext.LocalPath("file://" + url); strings.HasPrefix(url, "/") && len(plain) < len(url) && strings.Contains(url, "%") {
			return loadSource(plain)
		}
		return source
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, maxScriptSize))
	path, _ := filepath.Abs(source.URL)
	source.URL, source.Text = jstext.LocalPath(path), asEngineReads(string(text))
	return source
}

func asEngineReads(text string) string {
	return strings.ToValidUTF8(strings.TrimPrefix(text, "\uFEFF"), "\uFFFD")
}

// loadEmbedded is loadSource for a program that may hold its own scripts. Their names are relative to where it was built.
func loadEmbedded(executable switches.BunExecutable, url string) profile.Source {
	text, ok := executable.Text(url)
	if !ok {
		return loadSource(url)
	}
	source := profile.Source{URL: url, Text: asEngineReads(text)}
	for _, folder := range []string{".", executable.Folder, filepath.Join(executable.Folder, "..")} {
		if local := loadSource(filepath.Join(folder, url)); local.Text == source.Text {
			return local
		}
	}
	return source
}

// reconcile corrects a profile from an inspector, which gives the positions of what ran under the names of files.
func reconcile(rec *sink.Recording, p *profile.Profile) {
	known := len(p.Notes)
	sourcemap.Reconcile(p, nil, time.Time{})
	if len(p.Notes) > known {
		rec.Builder().Note(p.Notes[known])
	}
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
