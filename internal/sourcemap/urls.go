package sourcemap

import (
	"encoding/base64"
	"errors"
	"io"
	"net/url"
	"path"
	"path/filepath"
	"strings"

	"github.com/jsprof/jsprof/internal/text/bunexe"
	"github.com/jsprof/jsprof/internal/text/jstext"
)

// directive returns the value of a comment such as "//# sourceMappingURL=value"
// in the last lines of a script, so that a script with none is never read through.
func directive(text, name string) string {
	const lastLines = 4
	for range lastLines {
		text = strings.TrimRight(text, " \t\r\n")
		start := strings.LastIndexByte(text, '\n') + 1
		line := text[start:]
		if at := strings.Index(line, "/*# "+name+"="); at >= 0 && strings.HasSuffix(line, "*/") {
			line = "//" + line[at+2:len(line)-2]
		}
		if strings.Contains(line, name) {
			if value := jstext.Directive(line, name); value != "" {
				return value
			}
		}
		text = text[:start]
	}
	return ""
}

const mapDirective = "sourceMappingURL"

// hasScheme takes a single letter for a Windows drive.
func hasScheme(s string) bool {
	colon := strings.IndexAny(s, ":/\\?#")
	return colon > 1 && s[colon] == ':'
}

func isInline(mapURL string) bool { return strings.HasPrefix(mapURL, "data:") }

func isInstalled(file string) bool {
	return strings.Contains(file, "/node_modules/") || strings.Contains(file, `\node_modules\`)
}

// localPath returns the file that a URL names on this machine, if any. A share on another host is not local.
func localPath(name string) (string, bool) {
	name = jstext.LocalPath(name)
	return name, filepath.IsAbs(name) && !strings.HasPrefix(filepath.ToSlash(name), "//")
}

// resolve applies a URL to the script or map that holds it, which may be named by a path.
func resolve(base, reference string) string {
	if hasScheme(reference) {
		// webpack names files as webpack://app/./src/main.ts.
		return jstext.LocalPath(strings.ReplaceAll(reference, "/./", "/"))
	}
	// Next.js gives the scripts that it evaluates such URLs, and their originals their paths.
	isPath := strings.HasPrefix(base, "webpack-internal:") && path.IsAbs(reference)
	if base = jstext.LocalPath(base); hasScheme(base) && !isPath {
		from, baseErr := url.Parse(base)
		to, err := url.Parse(reference)
		if baseErr != nil || err != nil || from.Opaque != "" {
			return reference
		}
		return from.ResolveReference(to).String()
	}
	if plain, err := url.PathUnescape(reference); err == nil {
		reference = plain
	}
	if path.IsAbs(reference) || jstext.OnDrive(reference) {
		return path.Clean(jstext.LocalPath(reference))
	}
	// An executable names its files from the folder in which Bun built it.
	if bunexe.IsEmbedded(base) {
		return path.Clean(reference)
	}
	if jstext.OnDrive(base) {
		// Some tools write a map's sources as Windows does.
		reference = strings.ReplaceAll(reference, `\`, "/")
	}
	return path.Join(path.Dir(strings.ReplaceAll(base, `\`, "/")), reference)
}

func withoutQuery(name string) string {
	if end := strings.IndexAny(name, "?#"); end >= 0 {
		return name[:end]
	}
	return name
}

// ParseInline reads a map from a data: URL.
func ParseInline(dataURL string) (*Map, error) {
	data, err := openDataURL(dataURL)
	if err != nil {
		return nil, err
	}
	return Parse(data)
}

func openDataURL(dataURL string) (io.Reader, error) {
	header, data, ok := strings.Cut(dataURL, ",")
	if !ok {
		return nil, errors.New("its data: URL has no data")
	}
	if strings.Contains(data, "%") {
		var err error
		if data, err = url.PathUnescape(data); err != nil {
			return nil, errors.New("its data: URL is badly escaped")
		}
	}
	if strings.HasSuffix(header, ";base64") {
		return base64.NewDecoder(base64.RawStdEncoding, strings.NewReader(strings.TrimRight(data, "="))), nil
	}
	return strings.NewReader(data), nil
}
