package calltrace

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

const (
	// maxCacheSize bounds the folder in which preload/cache.cjs keeps what it has parsed.
	maxCacheSize = 128 << 20
	// fileOverhead is what a file takes up besides its content.
	fileOverhead = 4096
)

// pruneCache removes the oldest files of a folder until the rest fit in a size.
func pruneCache(folder string, size int64) {
	entries, _ := os.ReadDir(folder) // nothing depends on the cache
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, file := range files {
		size -= file.Size() + fileOverhead
		if size < 0 {
			_ = os.Remove(filepath.Join(folder, file.Name()))
		}
	}
}
