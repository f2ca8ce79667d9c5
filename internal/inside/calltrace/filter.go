package calltrace

import (
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
)

// Filter picks the files to trace. A pattern matches whole parts of a path, anywhere
// in it unless it starts with / or ./, and may hold *, ** and ?.
type Filter struct {
	// Include is empty for all files.
	Include []string
	// Exclude wins over Include.
	Exclude []string
}

// Matcher returns a function that says whether a file is traced.
func (f Filter) Matcher() func(path string) bool {
	flags := "(?" + pathFlags() + ")"
	include, exclude := regexp.MustCompile(flags+expression(f.Include)), regexp.MustCompile(flags+expression(f.Exclude))
	return func(path string) bool {
		path = filepath.ToSlash(path)
		return include.MatchString(path) && (len(f.Exclude) == 0 || !exclude.MatchString(path))
	}
}

// pathFlags returns the flags of a regular expression for paths. Windows ignores their case.
func pathFlags() string {
	if runtime.GOOS == "windows" {
		return "i"
	}
	return ""
}

// expression turns patterns into a regular expression that means the same in Go and in JavaScript.
func expression(patterns []string) string {
	wildcards := strings.NewReplacer(`\*\*/`, `(.*/)?`, `\*\*`, `.*`, `\*`, `[^/]*`, `\?`, `[^/]`)
	alternatives := make([]string, len(patterns))
	for i, pattern := range patterns {
		if first, _, _ := strings.Cut(filepath.ToSlash(pattern), "/"); first == "." || first == ".." {
			pattern = filepath.Join(realWorkingDir(), pattern)
		}
		start := "(^|/)"
		if filepath.IsAbs(pattern) {
			start = "^"
		}
		pattern = strings.TrimSuffix(filepath.ToSlash(strings.ToValidUTF8(pattern, "?")), "/")
		alternatives[i] = start + wildcards.Replace(regexp.QuoteMeta(pattern)) + "(/|$)"
	}
	return strings.Join(alternatives, "|")
}

// realWorkingDir follows links, as Node does when it names a module.
func realWorkingDir() string {
	dir, _ := filepath.Abs(".")
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		return resolved
	}
	return dir
}
