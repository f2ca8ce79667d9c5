package diskcache

import (
	"encoding/binary"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

// mostBytes bounds the folder. The oldest entries go first.
const mostBytes = 32 << 20

// Folder is a cache. The empty one holds nothing.
type Folder string

// Default returns the user's: jsprof/symbols in XDG_CACHE_HOME, or in ~/.cache.
func Default() Folder {
	base, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return Folder(filepath.Join(base, "jsprof", "symbols"))
}

func isOwn(info fs.FileInfo) bool { return int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid() }

func checksum(key string, data []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE([]byte(key)), crc32.IEEETable, data)
}

// Load returns what was stored under a key, which must be a plain file name, or nil.
func (f Folder) Load(key string) []byte {
	if f == "" {
		return nil
	}
	file, err := os.OpenFile(filepath.Join(string(f), key), os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() || !isOwn(info) || info.Mode().Perm()&0o077 != 0 || info.Size() < 4 || info.Size() > mostBytes {
		return nil
	}
	data := make([]byte, info.Size())
	_, err = io.ReadFull(file, data)
	data, sum := data[:len(data)-4], data[len(data)-4:]
	if err != nil || binary.LittleEndian.Uint32(sum) != checksum(key, data) {
		return nil
	}
	return data
}

// Store keeps data under a key, if it can.
func (f Folder) Store(key string, data []byte) {
	if f == "" || len(data) > mostBytes/4 || !f.create() {
		return
	}
	file, err := os.CreateTemp(string(f), key)
	if err != nil {
		return
	}
	defer os.Remove(file.Name())
	_, _ = file.Write(data)
	_, _ = file.Write(binary.LittleEndian.AppendUint32(nil, checksum(key, data))) // a short file fails this check
	if file.Close() == nil && os.Rename(file.Name(), filepath.Join(string(f), key)) == nil {
		f.trim()
	}
}

// create makes the folder, and reports whether it is the user's own. Under sudo, HOME may be another user's.
func (f Folder) create() bool {
	for _, path := range []string{filepath.Dir(filepath.Dir(string(f))), filepath.Dir(string(f)), string(f)} {
		if parent, err := os.Stat(filepath.Dir(path)); err == nil && isOwn(parent) {
			_ = os.Mkdir(path, 0o700) // it mostly exists
		}
	}
	info, err := os.Lstat(string(f))
	return err == nil && info.IsDir() && isOwn(info)
}

func (f Folder) trim() {
	entries, _ := os.ReadDir(string(f))
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var total int64
	for _, info := range files {
		// A small file takes a whole block.
		total += max(info.Size(), 64<<10)
		if total > mostBytes {
			os.Remove(filepath.Join(string(f), info.Name()))
		}
	}
}
