package route

import (
	"debug/elf"
	"os"
	"path/filepath"
	"strings"

	"github.com/jsprof/jsprof/internal/outside/objfile"
	"github.com/jsprof/jsprof/internal/outside/v8"
	"github.com/jsprof/jsprof/internal/system/launch"
)

// checkNode returns why a Node.js cannot be read from outside, if its file shows that.
func checkNode(program string) error {
	path, _ := launch.Find(program)
	file, err := os.Open(engineFile(path))
	if err != nil {
		return nil //nolint:nilerr // starting it will say what is wrong
	}
	defer file.Close()
	mapped, err := objfile.Map(file)
	if err != nil {
		return nil //nolint:nilerr // a version manager's script
	}
	return v8.CheckVersion(mapped)
}

// engineFile returns the libnode that a program needs, or else the program.
func engineFile(path string) string {
	// Listing the libraries of a whole Node.js would take milliseconds.
	const largestLauncher = 8 << 20
	if info, err := os.Stat(path); err != nil || info.Size() > largestLauncher {
		return path
	}
	program, err := elf.Open(path)
	if err != nil {
		return path
	}
	defer program.Close()
	needed, _ := program.ImportedLibraries()
	path, _ = filepath.EvalSymlinks(path)
	for _, name := range needed {
		if !strings.HasPrefix(name, "libnode.") {
			continue
		}
		for _, folder := range []string{"../lib", "../lib64", "../lib/x86_64-linux-gnu"} {
			if library := filepath.Join(filepath.Dir(path), folder, name); isFile(library) {
				return library
			}
		}
	}
	return path
}

func isFile(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
