package sourcemap

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/jsprof/jsprof/profile"
)

// Folders are the maps that a user supplied.
type Folders struct {
	// byName holds absolute paths under their last element.
	byName map[string][]string
}

// OpenFolders finds the files that end in ".map" in some folders and below them.
func OpenFolders(folders ...string) (*Folders, error) {
	f := &Folders{byName: map[string][]string{}}
	for _, folder := range folders {
		root, err := filepath.Abs(folder)
		if err != nil {
			return nil, err
		}
		found := 0
		err = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
			if name == "." {
				return err
			}
			if strings.HasSuffix(name, ".map") && !entry.IsDir() {
				f.byName[entry.Name()] = append(f.byName[entry.Name()], filepath.Join(root, name))
				found++
			}
			return nil
		})
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			return nil, fmt.Errorf("cannot read the folder of source maps %s: %w", folder, pathErr.Err)
		}
		if found == 0 {
			return nil, fmt.Errorf("%s holds no source map: no file in it ends in .map", folder)
		}
	}
	return f, nil
}

// mapName returns what tools call the map of a script.
func mapName(scriptURL string) string {
	if hasScheme(scriptURL) {
		scriptURL = withoutQuery(scriptURL)
	}
	return path.Base(strings.ReplaceAll(scriptURL, `\`, "/")) + ".map"
}

// candidates returns the maps that have the name of a script's map and, among those, end in the most of its folders.
func (f *Folders) candidates(source *profile.Source) []string {
	if f == nil || len(f.byName) == 0 || source.URL == "" && source.MapURL == "" {
		return nil
	}
	wanted := mapLocation(source.URL, mapName(source.URL))
	if named := mapLocation(source.URL, source.MapURL); source.MapURL != "" && !isInline(named) && f.byName[path.Base(named)] != nil {
		wanted = named
	}
	var best []string
	// Every package has an index.js, so for an installed one the name alone is not enough.
	most := 1
	if at := strings.LastIndex(wanted, "/node_modules/"); at >= 0 {
		most = strings.Count(wanted[at:], "/") - 1
	}
	for _, candidate := range f.byName[path.Base(wanted)] {
		if shared := sharedElements(wanted, filepath.ToSlash(candidate)); shared > most {
			best, most = []string{candidate}, shared
		} else if shared == most {
			best = append(best, candidate)
		}
	}
	const maxCandidates = 16
	return best[:min(len(best), maxCandidates)]
}

func sharedElements(a, b string) (n int) {
	for ; len(a) > 1 && len(b) > 1 && path.Base(a) == path.Base(b); n++ {
		a, b = path.Dir(a), path.Dir(b)
	}
	return n
}
