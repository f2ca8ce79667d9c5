package calibrate

import (
	"bytes"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/jsprof/jsprof/internal/outside/objfile"
)

// Runtime is a program that holds V8, and can be told to run a script.
type Runtime uint8

// The runtimes that can be probed.
const (
	Node Runtime = iota + 1
	Deno
	Chromium
	Workerd
)

func (r Runtime) String() string {
	return map[Runtime]string{Node: "Node.js", Deno: "Deno", Chromium: "Chromium", Workerd: "workerd"}[r]
}

// RuntimeOf returns the runtime in a file that has no debug constants, or zero. program gives the path of the process's executable.
func RuntimeOf(file *objfile.File, program func() string) Runtime {
	const smallest = 20 << 20
	_, isBrowser := file.Exported("ChromeMain")
	switch {
	case file.TextEnd-file.TextStart < smallest:
		return 0
	case isBrowser:
		return Chromium
	case isDeno(file):
		return Deno
	// It exports nothing to know it by, and searching every large program would be slow.
	case strings.HasPrefix(path.Base(program()), "workerd") && file.First("/workerd/workerd.capnp") != 0:
		return Workerd
	}
	return 0
}

// isDeno reports whether a file is Deno, or a program that it has compiled.
func isDeno(file *objfile.File) bool {
	// Unlike Bun and Electron it exports nothing of V8's own interface, which spares those the search.
	_, hasNodeAPI := file.Exported("napi_create_function")
	_, hasV8 := file.Exported("_ZN2v87Isolate10GetCurrentEv")
	return hasNodeAPI && !hasV8 && (known(file) != nil || denoVersion(file) != "")
}

// Version returns the major and minor version of V8, or "" if only a probe can tell.
func (r Runtime) Version(file *objfile.File) string {
	switch r {
	case Deno:
		return denoVersion(file)
	case Workerd:
		// The snapshot's header has it, after four numbers (src/snapshot/snapshot.cc).
		const numbers = 16
		for _, snapshot := range file.Symbols("_ZN2v88internalL9blob_dataE") {
			text, _ := file.CString(snapshot.Address + numbers)
			return majorAndMinor([]byte(text))
		}
	}
	return ""
}

func majorAndMinor(version []byte) string {
	if parts := bytes.Split(version, []byte(".")); len(parts) > 2 {
		return string(parts[0]) + "." + string(parts[1])
	}
	return ""
}

func denoVersion(file *objfile.File) string {
	const longest = 24
	for at := range file.Find([]byte("-rusty\x00")) {
		before := file.Bytes(at-longest, longest)
		if version := majorAndMinor(before[bytes.LastIndexByte(before, 0)+1:]); version != "" {
			return version
		}
	}
	return ""
}

var nodeName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^node(js)?[-\d.]*$`) })

// CheckInert fails unless a program is the plain runtime, which runs the script that it is given. One
// that was packed with an application would start that. file is the program, or the library with its engine.
func (r Runtime) CheckInert(file *objfile.File, program string) error {
	var plain bool
	switch r {
	case Node:
		// Building a single executable application turns the last digit to 1.
		plain = nodeName().MatchString(path.Base(program)) && file.First("NODE_SEA_FUSE_fce680ab2cc467b6e072b8b5df1996b2:0") != 0
	case Deno:
		// What deno compile builds on has no command line, and so no help.
		plain = file.First("Run a JavaScript or TypeScript program") != 0
	case Chromium:
		// Frameworks that are built on it, such as NW.js, have other names and start their application.
		plain = slices.Contains([]string{"chrome", "chromium", "chromium-browser"}, path.Base(program))
	case Workerd:
		// What it compiles has the configuration appended.
		plain = true
	}
	if !plain || file.HasTrailer() {
		return errors.New("its layout is unknown, and it is not run to find that out, since it may start an application")
	}
	return nil
}
