package analysis

import (
	"cmp"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/jsprof/jsprof/profile"
)

// Names of rows for code that has no file or package.
const (
	NameApp     = "(app)"
	NameIgnored = "(third party)" // on a source map's ignore list
	NameBuiltin = "(built-in)"
	NameNoFile  = "(no file)"
	NameLabels  = "(labels)"
)

type fileKey struct {
	name, file string
	source     profile.SourceID
	version    int32
}

func (ps places) file(frame *profile.Frame) fileKey {
	f := &ps.p.Functions[frame.Function]
	file := ps.p.File(f)
	if file == "" {
		return fileKey{name: fileless(f)}
	}
	return fileKey{file, file, f.Source, ps.versions[f.Source]}
}

func (k fileKey) row() Row {
	return Row{Place: Place{Name: k.name, File: k.file, Version: k.version}, Source: k.source}
}

// fileless names the group of a function that lies in no file.
func fileless(f *profile.Function) string {
	switch f.Kind {
	case profile.KindLabel:
		// jsprof's own labels each stand for a kind of work. A browser has hundreds, such as "Reflow about:blank".
		if strings.HasPrefix(f.Name, "(") {
			return f.Name
		}
		return NameLabels
	case profile.KindBuiltin:
		return NameBuiltin
	case profile.KindHost:
		return profile.NameHost
	case profile.KindWasm:
		return profile.NameWasm
	case profile.KindRegExp:
		return "(regexp)"
	case profile.KindKernel:
		return profile.NameKernel
	case profile.KindNative:
		return NameNative
	default:
		return NameNoFile
	}
}

func packageNames(p *profile.Profile) func(*profile.Frame) string {
	bySource := make([]string, len(p.Sources))
	return func(frame *profile.Frame) string {
		f := &p.Functions[frame.Function]
		switch file := p.File(f); {
		case file == "":
			return fileless(f)
		case f.Source == 0:
			return cmp.Or(installedPackage(file), path.Base(file))
		case bySource[f.Source] == "":
			bySource[f.Source] = PackageOf(&p.Sources[f.Source])
		}
		return bySource[f.Source]
	}
}

// PackageOf returns the package that holds a script. A runtime's own modules are one
// package, such as "node:", and so is all that a web page loads from one host.
func PackageOf(source *profile.Source) string {
	if name := cmp.Or(source.Package, installedPackage(source.URL)); name != "" {
		return name
	}
	if source.Ignored {
		return NameIgnored
	}
	switch scheme, _, _ := strings.Cut(source.URL, ":"); {
	case IsRuntime(source.URL):
		return scheme + ":"
	case scheme == "http", scheme == "https":
		if u, err := url.Parse(source.URL); err == nil && u.Host != "" {
			return u.Host
		}
	}
	return NameApp
}

// IsRuntime reports whether a script is one of a runtime's own modules.
func IsRuntime(url string) bool {
	scheme, _, found := strings.Cut(url, ":")
	return found && slices.Contains([]string{"node", "bun", "ext", "deno", "internal", "workerd", "cloudflare"}, scheme)
}

// installedPackage reads a package's name from a path. The last node_modules counts,
// which is right for nested packages and for pnpm's, Yarn's, Bun's and Deno's stores.
func installedPackage(file string) string {
	file = "/" + strings.ReplaceAll(file, `\`, "/")
	const folder = "/node_modules/"
	at := strings.LastIndex(file, folder)
	if at < 0 {
		return ""
	}
	name, rest, _ := strings.Cut(file[at+len(folder):], "/")
	if scope, scoped := strings.CutPrefix(strings.Replace(name, "%40", "@", 1), "@"); scoped {
		name, _, _ = strings.Cut(rest, "/")
		return "@" + scope + "/" + name
	}
	return name
}

// Packages returns the package of each function, as a table by package names it.
func Packages(p *profile.Profile) []string {
	names, nameOf := make([]string, len(p.Functions)), packageNames(p)
	for id := range names {
		names[id] = nameOf(&profile.Frame{Function: profile.FunctionID(id)})
	}
	return names
}
