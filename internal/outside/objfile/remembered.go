package objfile

import (
	"fmt"
	"unsafe"
)

// Cache keeps bytes under a key between runs. Load returns nil for what it lacks.
type Cache interface {
	Load(key string) []byte
	Store(key string, data []byte)
}

// UseCache spares later runs the passes over a large table of symbols. A build id can be
// forged, so identity must tell this very file from others, as its inode and its time of change do.
func (f *File) UseCache(cache Cache, identity string) {
	const fewSymbols, format = 20_000, 1
	if len(f.symbols.entries) > fewSymbols*symbolSize {
		f.cache, f.cacheKey = cache, fmt.Sprintf("%.40s-%s-%d-", f.BuildID, identity, format)
	}
}

// remembered returns the result of compute, from the cache if that has one which sound accepts.
func (f *File) remembered(name string, sound func([]uint32) bool, compute func() []uint32) []uint32 {
	if f.cache == nil {
		return compute()
	}
	if data := f.cache.Load(f.cacheKey + name); len(data) >= 4 {
		if values := unsafe.Slice((*uint32)(unsafe.Pointer(&data[0])), len(data)/4); sound(values) {
			return values
		}
	}
	values := compute()
	if len(values) > 0 {
		f.cache.Store(f.cacheKey+name, unsafe.Slice((*byte)(unsafe.Pointer(&values[0])), 4*len(values)))
	}
	return values
}

// areEntries reports whether each offset is that of a symbol.
func (t *symbolTable) areEntries(offsets []uint32) bool {
	for _, entry := range offsets {
		if int(entry)+symbolSize > len(t.entries) {
			return false
		}
	}
	return true
}
