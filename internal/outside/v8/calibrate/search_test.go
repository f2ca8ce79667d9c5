package calibrate

import (
	"strings"
	"testing"

	"github.com/jsprof/jsprof/internal/outside/objfile"
	"github.com/jsprof/jsprof/internal/outside/target"
)

func TestTieIsAnError(t *testing.T) {
	for fitting, want := range map[uint64]string{0: "nothing fits field", 1: "", 2: "field could be any of [0 8]"} {
		s, got := &search{facts: Facts{}}, ""
		if s.find("field", steps(0, 64, 8), func(at uint64) bool { return at < 8*fitting }); s.err != nil {
			got = s.err.Error()
		}
		if got != want {
			t.Errorf("with %d that fit, the error is %q", fitting, got)
		}
	}
}

const stackBase, heapBase, fakeSize = 0x7000_0000, 0x1000_0000, 1 << 14

// impostor is a program that says it is ready, and shows whatever memory it likes.
type impostor struct {
	target.Target
	target.NoProber
	stack, heap []byte
}

func (p *impostor) Run(_ target.Probe, look func(target.Probed) error) error { return look(p) }
func (*impostor) ReadLine() (string, error)                                  { return "ready 15.0", nil }
func (*impostor) WriteLine(string) error                                     { return nil }
func (*impostor) Resume()                                                    {}
func (*impostor) Mappings() []target.Mapping                                 { return nil }
func (p *impostor) Stop() (pc, sp uint64, stack []byte, err error)           { return 0, stackBase, p.stack, nil }

func (p *impostor) ReadAt(b []byte, at uint64) int {
	if at-heapBase >= fakeSize {
		return 0
	}
	return copy(b, p.heap[at-heapBase:])
}

// newImpostor has an isolate, the frame of wait and its callers, and objects that all have one map and point to each other.
func newImpostor() *impostor {
	const objects, first = heapBase + 256 + 1, 64
	p := &impostor{stack: make([]byte, 1024), heap: make([]byte, fakeSize)}
	for at := 0; at < fakeSize; at += 8 {
		le.PutUint64(p.heap[at:], objects)
	}
	le.PutUint64(p.heap[8:], heapBase)
	le.PutUint64(p.heap[16:], stackBase-8)
	for at := 0; at < len(p.stack); at += 8 {
		le.PutUint64(p.stack[at:], objects)
	}
	le.PutUint64(p.stack, heapBase)
	le.PutUint64(p.stack[first+firstArgument:], mark<<32)
	for fp := first; fp+192 < len(p.stack); fp += 192 {
		le.PutUint64(p.stack[fp:], uint64(stackBase+fp+192))
	}
	return p
}

// FuzzSearch takes every step of the search, whatever the ones before have found.
func FuzzSearch(f *testing.F) {
	f.Add([]byte{})
	f.Add([]byte{8, 1, 0xff, 12, 1, 3})
	f.Fuzz(func(t *testing.T, edits []byte) {
		p, file := newImpostor(), &objfile.File{}
		for ; len(edits) >= 3; edits = edits[3:] {
			p.heap[256+int(le.Uint16(edits))%512] = edits[2]
		}
		if _, err := Search(Deno, file, p); err == nil || strings.Contains(err.Error(), "frames were not found") {
			t.Fatalf("the search gave %v", err)
		}
		stopped, _ := Await(p, file)
		for _, step := range (&search{Stopped: stopped, file: file, facts: Facts{}}).stages() {
			step()
		}
	})
}
