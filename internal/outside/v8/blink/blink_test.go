package blink

import (
	"bytes"
	"compress/gzip"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"

	"github.com/jsprof/jsprof/internal/outside/target"
)

// The addresses of the objects in a renderer.
const base, resource, parkable, metadata, fields, content = 0x10000, base + 64, base + 128, base + 256, base + 512, base + 1024

var (
	layout = Layout{Parkable: -16, String: 8, Characters: 12}
	text   = "// a page\n" + strings.Repeat("function f() {}\n", 100)
)

type renderer struct{ memory, file []byte }

func (r *renderer) ReadAt(p []byte, at uint64) int {
	return copy(p, r.memory[min(at-base, uint64(len(r.memory))):])
}

func (r *renderer) ReadUnlinked(offset int64, size int) [][]byte {
	if offset < 0 || offset > int64(len(r.file)-size) {
		return nil
	}
	return [][]byte{make([]byte, size), r.file[offset:][:size]}
}

func (r *renderer) put(at, word uint64) *renderer {
	le.PutUint64(r.memory[at-base:], word)
	return r
}

func (r *renderer) cache() *target.Cache {
	cache := &target.Cache{}
	cache.Reset(r)
	return cache
}

// read returns "" if the text is not found.
func (r *renderer) read(length int, wide bool, size int) string {
	memory, at := layout.Find(r.cache(), resource, length, wide)
	if memory == nil {
		return ""
	}
	found := make([]byte, size)
	return string(found[:memory.ReadAt(found, at)])
}

func withString() *renderer {
	r := &renderer{memory: make([]byte, 8192)}
	copy(r.memory[content+12-base:], text)
	return r.put(content, uint64(len(text))<<32)
}

func parked(packed []byte, onDisk bool) *renderer {
	r := (&renderer{memory: make([]byte, 8192)}).put(resource-16, parkable).put(parkable+16, metadata).put(metadata, 1)
	size := uint64(len(packed))
	if onDisk {
		r.file = slices.Concat(make([]byte, 70), packed)
		return r.put(metadata+56, fields).put(fields, 70).put(fields+8, size)
	}
	copy(r.memory[content-base:], packed)
	return r.put(metadata+48, fields).put(fields, content).put(fields+8, size<<32|(size+5))
}

func packings(t testing.TB) map[string][]byte {
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	_, _ = zipper.Write([]byte(text))
	encoder, err := zstd.NewWriter(nil)
	if zipper.Close() != nil || err != nil {
		t.Fatal(err)
	}
	return map[string][]byte{"gzip": zipped.Bytes(), "snappy": snappy.Encode(nil, []byte(text)), "zstd": encoder.EncodeAll([]byte(text), nil)}
}

func TestTextIsFoundInEveryState(t *testing.T) {
	states := map[string]*renderer{
		"plain": withString().put(resource-32, content), "atomic": withString().put(resource-24, content),
		"unparked": withString().put(resource-16, parkable).put(parkable+8, content),
	}
	if found := Search(states["unparked"].cache(), resource, text[:40], len(text)); !slices.Equal(found, []Layout{layout}) {
		t.Errorf("the search gave %v", found)
	}
	for method, packed := range packings(t) {
		states[method], states[method+" on disk"] = parked(packed, false), parked(packed, true)
		if got := states[method].read(len(text)/2, true, len(text)); got != text {
			t.Errorf("%s, as wide characters: read %.20q", method, got)
		}
	}
	for name, r := range states {
		if got := r.read(len(text), false, len(text)); got != text {
			t.Errorf("%s: read %.20q", name, got)
		}
		for _, length := range []int{len(text) - 1, len(text) + 1} {
			if got := r.read(length, false, length); got != "" {
				t.Errorf("%s: a string of another length was read as %.20q", name, got)
			}
		}
	}
}

func FuzzParked(f *testing.F) {
	for _, packed := range packings(f) {
		f.Add(packed, uint16(len(text)), true)
	}
	f.Fuzz(func(t *testing.T, packed []byte, length uint16, onDisk bool) {
		if got := parked(packed, onDisk).read(int(length), false, int(length)+1); got != "" && len(got) != int(length) {
			t.Errorf("read %d bytes of a string of %d", len(got), length)
		}
	})
}
