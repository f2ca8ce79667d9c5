package switches

import (
	"os"
	"path/filepath"

	"github.com/jsprof/jsprof/internal/system/launch"
	"github.com/jsprof/jsprof/internal/text/bunexe"
)

// BunExecutable is a file that "bun build --compile" made. The zero value holds nothing.
type BunExecutable struct {
	*bunexe.Program
	// Folder holds the executable.
	Folder string
}

// withProgram calls use if a program is a regular file.
func withProgram(program string, use func(file *os.File, size int64)) {
	path, _ := launch.Find(program)
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return
	}
	if file, err := os.Open(path); err == nil {
		defer file.Close()
		use(file, info.Size())
	}
}

func isBunExecutable(program string) (is bool) {
	if ByName(program) == Other {
		withProgram(program, func(file *os.File, size int64) { is = bunexe.Is(file, size) })
	}
	return is
}

func readBunExecutable(program string) (e BunExecutable) {
	withProgram(program, func(file *os.File, size int64) {
		e = BunExecutable{Program: bunexe.Read(file, size), Folder: filepath.Dir(file.Name())}
	})
	return e
}
