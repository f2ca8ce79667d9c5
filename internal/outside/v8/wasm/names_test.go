package wasm

import (
	"testing"

	"github.com/jsprof/jsprof/internal/outside/target"
)

type memory []byte

func (m memory) ReadAt(p []byte, at uint64) int {
	clear(p)
	copy(p, m[min(at, uint64(len(m))):])
	return len(p)
}

func namesIn(library *Library, module string) *names {
	var cache target.Cache
	cache.Reset(memory(module))
	return library.namesOf(&cache, 0, uint64(len(module)))
}

const (
	header      = "\x00asm\x01\x00\x00\x00"
	exportsTwo  = "\x07\x0d\x02\x03one\x00\x00\x03two\x00\x01"
	nameSection = "\x00\x0e\x04name\x01\x07\x01\x00\x04spin"
)

func TestNamesGoByContentAndNotByAddress(t *testing.T) {
	var library Library
	named, exported := namesIn(&library, header+exportsTwo+nameSection), namesIn(&library, header+exportsTwo)
	for index, want := range []string{"spin", "two", "wasm-function[2]"} {
		if got := named.function(int32(index)).Name; got != want {
			t.Errorf("function %d is %q, want %q", index, got, want)
		}
	}
	if got := exported.function(0).Name; got != "one" {
		t.Errorf("another module at the same address has %q", got)
	}
	if namesIn(&library, header+exportsTwo) != exported {
		t.Error("equal modules are parsed twice")
	}
}

func FuzzNames(f *testing.F) {
	f.Add(exportsTwo + nameSection)
	f.Fuzz(func(_ *testing.T, sections string) { namesIn(&Library{}, header+sections) })
}
