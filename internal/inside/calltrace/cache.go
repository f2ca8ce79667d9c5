package calltrace

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

const (
	// maxCacheSize bounds the folder that preload/cache.cjs and preload/compiled.cjs fill.
	maxCacheSize = 128 << 20
	// fileOverhead is what a file takes up besides its content.
	fileOverhead = 4096
)

// pruneCache removes the oldest files below a folder until the rest fit in a size.
func pruneCache(folder string, size int64) {
	type entry struct {
		fs.FileInfo
		path string
	}
	var files []entry
	// Nothing depends on the cache, so errors are passed over.
	_ = filepath.WalkDir(folder, func(path string, found fs.DirEntry, _ error) error {
		if found != nil && !found.IsDir() {
			if info, err := found.Info(); err == nil {
				files = append(files, entry{FileInfo: info, path: path})
			}
		}
		return nil
	})
	slices.SortFunc(files, func(a, b entry) int { return b.ModTime().Compare(a.ModTime()) })
	for _, file := range files {
		size -= file.Size() + fileOverhead
		if size < 0 {
			_ = os.Remove(file.path)
		}
	}
}
