package gojarun

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/dop251/goja"
	"github.com/dop251/goja/file"

	"github.com/jsprof/jsprof/host"
	"github.com/jsprof/jsprof/host/gojaprof"
)

// loaded is a script that is ready to run.
type loaded struct {
	path    string
	program *goja.Program
	// bundled is set if the program evaluates to a function that runs the script.
	bundled bool
}

// load compiles a plain script as it is. Whatever else needs esbuild.
func (j job) load() (*loaded, error) {
	data, err := os.ReadFile(j.args[0])
	if err != nil {
		return nil, fmt.Errorf("reading the script: %w", err)
	}
	path, err := filepath.Abs(j.args[0])
	if err != nil {
		return nil, err
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	text := strings.TrimPrefix(string(data), "\ufeff")
	if !needsBundle(path, text) {
		if program, err := j.compile(path, text, func(file.Position) string { return path }); err == nil {
			return &loaded{path: path, program: program}, nil
		}
	}
	if text, err = j.bundle(path); err != nil {
		return nil, err
	}
	// goja resolves a map's sources against this name as a URL, which has no backslashes.
	name := filepath.ToSlash(path) + ".bundle.js"
	program, err := j.compile(name, text, func(at file.Position) string { return originalFile(at, name, path) })
	if err != nil {
		return nil, fmt.Errorf("the embedded engine cannot run %s: %w\nTry %s", j.args[0], err, j.nodeCommand())
	}
	return &loaded{path, program, true}, nil
}

// extensions are those that esbuild knows for code. All but the first two need it.
var extensions = []string{".js", ".cjs", ".mjs", ".jsx", ".ts", ".mts", ".cts", ".tsx"}

func needsBundle(path, text string) bool {
	return slices.Contains(extensions[2:], filepath.Ext(path)) || strings.Contains(text, "require") && regexp.MustCompile(`\brequire\s*\(`).MatchString(text)
}

// originalFile returns the file that a function of a bundle comes from, or "" for esbuild's own.
func originalFile(at file.Position, bundle, entry string) string {
	switch {
	case at.Filename != bundle:
		path, err := url.PathUnescape(at.Filename)
		if err != nil {
			return at.Filename
		}
		// A drive's letter was taken for a URL's scheme, and put in lower case.
		if drive := filepath.VolumeName(path); strings.EqualFold(drive, filepath.VolumeName(bundle)) {
			return bundle[:len(drive)] + path[len(drive):]
		}
		return path
	case at.Line == 1 && at.Column > 1: // the wrapper
		return entry
	default:
		return ""
	}
}

func (j job) compile(name, text string, fileOf func(file.Position) string) (*goja.Program, error) {
	if j.traces == nil {
		return goja.Compile(name, text, false)
	}
	return gojaprof.Compile(name, text, gojaprof.TraceOptions{Time: j.mode == host.CountAndTime, Include: func(at file.Position) bool {
		path := fileOf(at)
		return path != "" && j.traces(path)
	}})
}
