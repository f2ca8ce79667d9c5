package calibrate

import (
	"bytes"
	"errors"
	"path"
	"regexp"
	"sync"

	"github.com/jsprof/jsprof/internal/outside/objfile"
)

// Runtime is a program that holds V8, and can be told to run a script.
type Runtime uint8

// The runtimes that can be probed.
const (
	Node Runtime = iota + 1
	Deno
)

// IsDeno reports whether a file is Deno, or a program that it has compiled.
func IsDeno(file *objfile.File) bool {
	// Unlike Bun and Electron it exports nothing of V8's own interface, which spares those the search.
	_, hasNodeAPI := file.Exported("napi_create_function")
	_, hasV8 := file.Exported("_ZN2v87Isolate10GetCurrentEv")
	return hasNodeAPI && !hasV8 && (known(file) != nil || DenoVersion(file) != "")
}

// DenoVersion returns the major and minor version of Deno's V8, or "".
func DenoVersion(file *objfile.File) string {
	const longest = 24
	for at := range file.Find([]byte("-rusty\x00")) {
		before := file.Bytes(at-longest, longest)
		if parts := bytes.Split(before[bytes.LastIndexByte(before, 0)+1:], []byte(".")); len(parts) > 2 {
			return string(parts[0]) + "." + string(parts[1])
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
	}
	if !plain || file.HasTrailer() {
		return errors.New("its layout is unknown, and it is not run to find that out, since it may start an application")
	}
	return nil
}
