package target

import (
	"bytes"
	"testing"

	"pgregory.net/rapid"
)

type image []byte

func (m image) ReadAt(p []byte, at uint64) int { return copy(p, m[min(at, uint64(len(m))):]) }

func TestCacheReadsWhatMemoryHolds(t *testing.T) {
	memory := make(image, 3*lineCount*lineSize)
	for i := range memory {
		memory[i] = byte(i ^ i>>8 ^ i>>16)
	}
	var cache Cache
	cache.Reset(memory)
	rapid.Check(t, func(t *rapid.T) {
		at, size := rapid.IntRange(0, len(memory)+lineSize).Draw(t, "at"), rapid.IntRange(1, 3*lineSize).Draw(t, "size")
		var want []byte
		if at+size <= len(memory) {
			want = memory[at : at+size]
		}
		if got := cache.Bytes(uint64(at), size); !bytes.Equal(got, want) {
			t.Fatalf("read %d bytes, want %d", len(got), len(want))
		}
	})
}
