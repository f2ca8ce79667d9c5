package route

import (
	"debug/elf"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/jsprof/jsprof/internal/inside/switches"
	"github.com/jsprof/jsprof/internal/outside/objfile"
	"github.com/jsprof/jsprof/internal/outside/v8"
	"github.com/jsprof/jsprof/internal/system/launch"
	"github.com/jsprof/jsprof/internal/system/proc"
)

// checkReadable returns why the system would not let a command's memory be read.
func checkReadable(program string) error { return proc.CheckChildReadable(runnerOf(program)) }

// checkNode returns why a Node.js cannot be read from outside, if its file shows that.
func checkNode(program string) error {
	path, _ := launch.Find(program)
	if file := mapProgram(engineFile(path)); file != nil {
		return v8.CheckVersion(file)
	}
	return nil // a version manager's script, or starting it will say what is wrong
}

// checkV8 returns why a Node.js or a Deno cannot be read from outside in full. One that is not known is calibrated now, once.
func checkV8(program string) error {
	path, _ := launch.Find(program)
	file := mapProgram(path)
	switch isNode := switches.Recognise(program) == switches.Node; {
	case isNode && checkNode(program) == nil, file != nil && v8.KnowsInFull(file):
		return nil
	case file == nil:
		return errors.New("its program is behind a launcher")
	}
	return checkAhead(path, v8.Engine{InFull: true})
}

// mapProgram returns nil for what is no ELF file.
func mapProgram(path string) *objfile.File {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	mapped, _ := objfile.Map(file)
	return mapped
}

// bootsAlone reports whether a program is Node.js itself, or a script for it. Unlike a
// shell or a version manager, that starts no other process in its first milliseconds.
func bootsAlone(program string) bool {
	path := runnerOf(program)
	info, err := os.Stat(engineFile(path))
	return err == nil && info.Size() > largestLauncher && switches.Recognise(path) == switches.Node
}

// runnerOf returns the file of a program or, for a script, of its interpreter.
func runnerOf(program string) string {
	path, _ := launch.Find(program)
	if interpreter := interpreterOf(path); interpreter != "" {
		path, _ = launch.Find(interpreter)
	}
	return path
}

// interpreterOf returns the program that a script's first line names, or "".
func interpreterOf(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	head := make([]byte, 128)
	n, _ := file.Read(head)
	line, _, _ := strings.Cut(string(head[:n]), "\n")
	command, isScript := strings.CutPrefix(line, "#!")
	switch words := strings.Fields(command); {
	case !isScript || len(words) == 0:
		return ""
	case len(words) > 1 && filepath.Base(words[0]) == "env":
		return words[1]
	default:
		return words[0]
	}
}

// largestLauncher is smaller than any file that holds V8.
const largestLauncher = 8 << 20

// engineFile returns the libnode that a program needs, or else the program.
func engineFile(path string) string {
	// Listing the libraries of a whole Node.js would take milliseconds.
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
