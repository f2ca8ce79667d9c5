package jsimport

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Disk finds modules among this machine's files. The zero value is ready for use.
type Disk struct {
	manifests map[string]*manifest
	// files has what find gave, and folders the real path of each that holds one.
	files, folders map[string]string
}

type manifest struct {
	Main    string         `json:"main"`
	Exports jsontext.Value `json:"exports"`
}

const (
	// Imports stand at the top of nearly every module.
	headSize    = 64 << 10
	maxManifest = 1 << 20
)

// Head returns the start of a file and the size of all of it; nothing if it is no regular file that can be read.
func (d *Disk) Head(file string) (text string, size int64) {
	head, size := readUpTo(file, headSize)
	return string(head), size
}

func readUpTo(file string, limit int64) (head []byte, size int64) {
	if !isLocal(file) {
		return nil, 0
	}
	info, err := os.Stat(file)
	if err != nil || !info.Mode().IsRegular() {
		return nil, 0
	}
	f, err := os.Open(file)
	if err != nil {
		return nil, 0
	}
	defer f.Close()
	head = make([]byte, min(limit, info.Size()))
	n, _ := io.ReadFull(f, head) // what could be read will do
	return head[:n], info.Size()
}

// isLocal refuses a path on another host, which Windows would connect to.
func isLocal(file string) bool {
	return filepath.IsAbs(file) && !strings.HasPrefix(filepath.ToSlash(file), "//")
}

// Resolve returns the real path of the file that an import or a require names, or "". Without an
// importer, the specifier is a path from the current folder.
func (d *Disk) Resolve(importer, specifier string, required bool) string {
	switch {
	case importer == "":
		file, _ := filepath.Abs(specifier) // an empty name is not found
		return d.find(file)
	case !isLocal(importer):
		return ""
	case strings.HasPrefix(specifier, "/"):
		return d.find(specifier)
	case IsPath(specifier):
		return d.find(filepath.Join(filepath.Dir(importer), specifier))
	}
	name, subpath := splitPackage(specifier)
	for folder := filepath.Dir(importer); ; folder = filepath.Dir(folder) {
		root := filepath.Join(folder, "node_modules", name)
		if m := d.manifest(root); m != nil {
			return d.entry(root, m, subpath, required)
		}
		if folder == filepath.Dir(folder) {
			return ""
		}
	}
}

// splitPackage gives "@a/b" and "./c" for "@a/b/c".
func splitPackage(specifier string) (name, subpath string) {
	parts, n := strings.Split(specifier, "/"), 1
	if strings.HasPrefix(specifier, "@") {
		n = min(2, len(parts))
	}
	return strings.Join(parts[:n], "/"), strings.Join(append([]string{"."}, parts[n:]...), "/")
}

func (d *Disk) entry(root string, m *manifest, subpath string, required bool) string {
	target := subpath
	if len(m.Exports) > 0 && m.Exports.Kind() != 'n' {
		if target = exported(m.Exports, subpath, required); target == "" {
			return ""
		}
	} else if subpath == "." && m.Main != "" {
		target = m.Main
	}
	return d.find(filepath.Join(root, target))
}

// exported looks a subpath up in the "exports" of a package, under the conditions of Node.js.
func exported(exports jsontext.Value, subpath string, required bool) string {
	decoder := jsontext.NewDecoder(bytes.NewReader(exports), jsontext.AllowDuplicateNames(true))
	first, err := decoder.ReadToken()
	if err != nil || first.Kind() == '"' && subpath != "." {
		return ""
	}
	kind := first.Kind()
	if kind == '"' {
		return first.String()
	}
	var byPattern, pattern string
	for (kind == '{' || kind == '[') && decoder.PeekKind() != '}' && decoder.PeekKind() != ']' {
		key := "default"
		if kind == '{' {
			token, err := decoder.ReadToken()
			if err != nil {
				break
			}
			key = token.String()
		}
		value, err := decoder.ReadValue()
		if err != nil {
			break
		}
		prefix, suffix, isPattern := strings.Cut(key, "*")
		rest, hasPrefix := strings.CutPrefix(subpath, prefix)
		middle, hasSuffix := strings.CutSuffix(rest, suffix)
		switch {
		case key == subpath:
			return exported(value, ".", required)
		case isPattern && hasPrefix && hasSuffix && len(key) > len(pattern):
			byPattern, pattern = strings.ReplaceAll(exported(value, ".", required), "*", middle), key
		case key == "node", key == "import" && !required, key == "require" && required, key == "module-sync", key == "default":
			if target := exported(value, subpath, required); target != "" {
				return target
			}
		}
	}
	return byPattern
}

// manifest returns nil if a folder holds no package.
func (d *Disk) manifest(root string) *manifest {
	m, known := d.manifests[root]
	if known {
		return m
	}
	if info, err := os.Stat(root); err == nil && info.IsDir() {
		m = &manifest{}
		text, _ := readUpTo(filepath.Join(root, "package.json"), maxManifest)
		// A package with no manifest that can be read has its index.js.
		_ = json.Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), m, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	}
	if d.manifests == nil {
		d.manifests = map[string]*manifest{}
	}
	d.manifests[root] = m
	return m
}

func (d *Disk) find(name string) string {
	file, known := d.files[name]
	if known || !isLocal(name) {
		return file
	}
	for _, ending := range []string{"", ".js", ".json", ".node", "/index.js"} {
		if file = d.realFile(name + ending); file != "" {
			break
		}
	}
	if d.files == nil {
		d.files = map[string]string{}
	}
	d.files[name] = file
	return file
}

// realFile returns the real path of a regular file, or "".
func (d *Disk) realFile(name string) string {
	info, err := os.Lstat(name)
	if err == nil && info.Mode()&os.ModeSymlink != 0 {
		if name, err = filepath.EvalSymlinks(name); err == nil {
			info, err = os.Lstat(name)
		}
	}
	if err != nil || !info.Mode().IsRegular() {
		return ""
	}
	return filepath.Join(d.realFolder(filepath.Dir(name)), filepath.Base(name))
}

// realFolder looks at each folder once, where EvalSymlinks would look at all of those above each file.
func (d *Disk) realFolder(folder string) string {
	resolved, known := d.folders[folder]
	if known {
		return resolved
	}
	if info, err := os.Lstat(folder); err == nil && info.Mode().Type() == os.ModeDir && filepath.Dir(folder) != folder {
		resolved = filepath.Join(d.realFolder(filepath.Dir(folder)), filepath.Base(folder))
	} else if resolved, err = filepath.EvalSymlinks(folder); err != nil {
		resolved = folder
	}
	if d.folders == nil {
		d.folders = map[string]string{}
	}
	d.folders[folder] = resolved
	return resolved
}
