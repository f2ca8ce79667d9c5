package share

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/jsprof/jsprof/internal/text/jstext"
	"github.com/jsprof/jsprof/profile"
)

// opener opens a file that a program named, as that program would see it.
type opener = func(path string) (fs.File, error)

// packedFolders are in the paths of scripts that lie inside an archive or an executable.
var packedFolders = []string{"/$bunfs/", "/~BUN/", "/deno-compile-", "/snapshot/", ".asar/", ".zip/"}

// OriginOf tells where a script came from. It must be asked while the program's files
// are still as they were. open is nil if they are on another machine.
func OriginOf(s *profile.Source, open opener) profile.Origin {
	origin := originByName(s)
	if origin != profile.OriginUnknown || open == nil || isRemote(s.URL) || isWasmURL(s.URL) {
		return origin
	}
	path := pathOf(s.URL)
	slashed := filepath.ToSlash(path)
	if slices.ContainsFunc(packedFolders, func(folder string) bool { return strings.Contains(slashed, folder) }) {
		return profile.OriginStatic
	}
	if scheme(path) != "" || isNetworkPath(path) {
		return profile.OriginRunTime
	}
	file, err := open(path)
	if errors.Is(err, fs.ErrPermission) {
		return profile.OriginUnknown
	} else if err != nil {
		return profile.OriginRunTime
	}
	defer file.Close()
	// Reading every script again would double the work of recording it, and only a copy has the same length.
	const byteOrderMark = 3
	if info, err := file.Stat(); err == nil && s.Text != "" && info.Size() != int64(len(s.Text)) && info.Size() != int64(len(s.Text)+byteOrderMark) {
		return profile.OriginChanged
	}
	return profile.OriginStatic
}

// OriginOfMapped is [OriginOf] for a file that the source map of a generated script names.
func OriginOfMapped(s, generated *profile.Source, open opener) profile.Origin {
	if isTrusted(cmp.Or(generated.Origin, originByName(generated))) {
		return profile.OriginStatic
	}
	return OriginOf(s, open)
}

// isTrusted reports whether the text of a script is taken to have been written before the program ran.
func isTrusted(origin profile.Origin) bool {
	return origin == profile.OriginStatic || origin == profile.OriginUnknown
}

// originByName is what needs no files to tell.
func originByName(s *profile.Source) profile.Origin {
	switch {
	case isInline(s.URL), isDerivedURL(s.URL), slices.Contains(unnamedScripts, s.URL), strings.HasPrefix(s.URL, hiddenPrefix):
		return profile.OriginRunTime
	case isAbsolute(s.URL):
	case namesItself(s):
		return profile.OriginRunTime
	case s.URL == profile.URLBytecode, runtimeURL().MatchString(s.URL):
		return profile.OriginStatic
	}
	return profile.OriginUnknown
}

func namesItself(s *profile.Source) bool {
	return s.Text != "" && jstext.Directive(s.Text, "sourceURL") == s.URL
}

func pathOf(url string) string {
	return cleanPath(jstext.LocalPath(strings.TrimSuffix(url, profile.GeneratedMark)))
}

func isAbsolute(url string) bool { return filepath.IsAbs(pathOf(url)) }

// isNetworkPath reports whether Windows would connect to a host to open a path.
func isNetworkPath(path string) bool {
	return strings.HasPrefix(filepath.ToSlash(path), "//") && !strings.HasPrefix(path, `\\?\`) || strings.HasPrefix(path, `\\?\UNC`)
}

// openLocal opens regular files only, since merely opening a device can act on it.
func openLocal(path string) (fs.File, error) {
	if isNetworkPath(path) {
		return nil, fs.ErrPermission
	}
	if info, err := os.Stat(path); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, fs.ErrNotExist
	}
	return os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

func existsHere(url string) bool {
	if !isAbsolute(url) {
		return false
	}
	file, err := openLocal(pathOf(url))
	if err == nil {
		file.Close()
	}
	return err == nil
}

// readFile returns what a file holds, or nothing. It reads no more than the size that the file states.
func readFile(open opener, path string) string {
	const largest = 256 << 20
	file, err := open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || info.Size() > largest {
		return ""
	}
	var text strings.Builder
	text.Grow(int(info.Size()))
	_, _ = io.CopyN(&text, file, info.Size()) // a part of the text proves as much as it holds
	return text.String()
}

var scriptExtensions = []string{".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx", ".vue", ".svelte", ".astro", ".coffee", ".mdx", ".html"}

// readScript reads only scripts: anyone may have written the profile, and must not learn from its export what other files hold.
func readScript(open opener, url string) string {
	if !isAbsolute(url) {
		return ""
	}
	path := pathOf(url)
	if extension := filepath.Ext(path); extension != "" && !slices.Contains(scriptExtensions, extension) {
		return ""
	}
	text := readFile(open, path)
	if filepath.Ext(path) == "" && !strings.HasPrefix(text, "#!") {
		return ""
	}
	return text
}
