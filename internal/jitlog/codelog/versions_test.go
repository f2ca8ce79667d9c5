package codelog

import (
	"bytes"
	"fmt"
	"testing"
)

func TestOnlyVersionsThatNoLongerRunAreLetGo(t *testing.T) {
	const size = 256 << 10
	var v versions
	load := func(url string, size int) *script {
		s := &script{url: url, escaped: bytes.Repeat([]byte{'a'}, size)}
		v.add(s)
		return s
	}
	library, running := load("library.js", 4*size), load("bundle.js", size)
	var all []*script
	for range 100 {
		load("library.js", 4*size) // as in many contexts
	}
	for i := range 100 {
		all = append(all, load("bundle.js", size+(i+1)*size/64), load(fmt.Sprint("chunk", i), size/2+i))
		running.position(0)
	}
	if line, column := library.copies[0].position(5); line != 1 || column != 6 {
		t.Errorf("a copy has the position %d:%d", line, column)
	}
	held := 0
	for _, s := range all {
		if !s.released {
			held += s.size
		}
	}
	if library.released || running.released || all[len(all)-2].released || held > mostReplaced+8*size {
		t.Errorf("released the library: %v, the version that runs: %v; %d bytes are held", library.released, running.released, held)
	}
}
