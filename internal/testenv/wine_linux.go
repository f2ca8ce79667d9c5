package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Wine is a Windows of one test's own, with Node.js on its PATH and the Windows build of jsprof.
type Wine struct {
	// JSProf is that build, as Windows names it.
	JSProf string

	folder string
	env    []string
}

// WindowsPath returns Wine's name for an absolute path.
func WindowsPath(path string) string { return "Z:" + strings.ReplaceAll(path, "/", `\`) }

// StartWine sets Windows up in a temporary folder. All its processes end with the test.
func StartWine(t testing.TB) *Wine {
	t.Helper()
	Installed(t, "wine")
	w := &Wine{folder: t.TempDir()}
	w.JSProf = WindowsPath(w.Build(t, "jsprof.exe", "build", "./cmd/jsprof"))
	w.env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + w.folder, "WINEPREFIX=" + filepath.Join(w.folder, "prefix"), "WINEDEBUG=-all", "LANG=C.UTF-8",
		// Wine would offer to download the first two, and after a crash wait in the third.
		"WINEDLLOVERRIDES=mscoree,mshtml,winedbg.exe=",
		"WINEPATH=" + WindowsPath(Tool(t, "windows/node22")), "NODE_SKIP_PLATFORM_CHECK=1", builtVariable + "=" + w.JSProf,
	}
	t.Cleanup(func() { w.script(t, "wineserver --kill || true; wineserver --wait") })
	// Go needs ProcessPrng, which Wine 8 lacks. A library with no code forwards it to its older namesake.
	w.script(t, `mkdir prefix; wineserver --persistent; wine wineboot --init; wine winecfg -v win10
library=prefix/drive_c/windows/system32/bcryptprimitives.dll
[ -e $library ] && exit
printf 'LIBRARY bcryptprimitives.dll\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n' >exports.def
as --64 -o empty.o /dev/null; objcopy -O pe-x86-64 empty.o
ld -m i386pep --shared -e 0 -o $library empty.o exports.def`)
	return w
}

func (w *Wine) script(t testing.TB, script string) {
	t.Helper()
	if out, err := w.run(exec.Command("sh", "-ec", script)); err != nil {
		t.Fatalf("preparing Wine: %v\n%s", err, out)
	}
}

// Build has a go command, such as "build" or "test -c", make a program for Windows, and returns its path.
func (w *Wine) Build(t testing.TB, name, verb, pkg string) string {
	t.Helper()
	path := filepath.Join(w.folder, name)
	command := exec.Command("go", append(strings.Fields(verb), "-o", path, pkg)...)
	command.Dir, command.Env = Root(), append(os.Environ(), "GOOS=windows", "GOARCH=amd64", "CGO_ENABLED=0")
	if out, err := command.CombinedOutput(); err != nil {
		t.Fatalf("building %s: %v\n%s", name, err, out)
	}
	return path
}

// Run runs a Windows program to its end, and returns all that it printed.
func (w *Wine) Run(args ...string) (string, error) { return w.run(exec.Command("wine", args...)) }

// run gives the command a file to print to. Wine's services would hold a pipe open, and Node.js cannot write to one there.
func (w *Wine) run(command *exec.Cmd) (string, error) {
	out, err := os.CreateTemp(w.folder, "output")
	if err != nil {
		return "", err
	}
	defer out.Close()
	command.Dir, command.Env, command.Stdout, command.Stderr = w.folder, w.env, out, out
	err = command.Run()
	text, _ := os.ReadFile(out.Name())
	return string(text), err
}
