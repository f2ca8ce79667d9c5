package sourcemap

import (
	"io/fs"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// packages remembers, for each folder, the nearest package.json that has a name.
type packages map[string]*manifest

type manifest struct {
	path string
	info fs.FileInfo
	Name string `json:"name"`
}

const maxManifest = 4 << 20

// of returns the name of the package that holds a file.
func (p packages) of(name string, files Files) string {
	path, local := localPath(name)
	if !local || files == nil {
		return ""
	}
	// Folders come and go under a recorder that runs for months.
	const maxFolders, maxPath = 1 << 14, 4096
	if len(p) > maxFolders {
		clear(p)
	}
	if len(path) > maxPath {
		return ""
	}
	return p.nearest(filepath.Dir(path), files).Name
}

func (p packages) nearest(folder string, files Files) *manifest {
	if known := p[folder]; known != nil && known.holdsFor(files) {
		return known
	}
	m := &manifest{path: filepath.Join(folder, "package.json")}
	if f, err := files.open(m.path, maxManifest); err == nil {
		// One that cannot be read has no name, like those that only set "type".
		_ = json.Unmarshal([]byte(f.text()), m, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
		m.info = f.info
		f.close()
	}
	if parent := filepath.Dir(folder); m.Name == "" && parent != folder && filepath.Base(parent) != "node_modules" {
		m = p.nearest(parent, files)
	}
	p[folder] = m
	return m
}

// holdsFor checks that this process sees the same file, since each container has its own /app.
func (m *manifest) holdsFor(files Files) bool {
	if m.Name == "" {
		return true
	}
	f, err := files.open(m.path, maxManifest)
	if err != nil {
		return false
	}
	defer f.close()
	return f.info.Size() == m.info.Size() && f.info.ModTime().Equal(m.info.ModTime())
}
