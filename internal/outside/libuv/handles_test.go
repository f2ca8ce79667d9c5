package libuv

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/jsprof/jsprof/internal/outside/target"
)

// onePage is mapped at handlesAt, and so is a loop.
type onePage [4096]byte

const handlesAt = 1 << 16

func (p *onePage) ReadAt(b []byte, at uint64) int {
	if at != handlesAt {
		return 0
	}
	return copy(b, p[:])
}

func (p *onePage) set(at, value uint64) { binary.LittleEndian.PutUint64(p[at:], value) }

func (p *onePage) handles() []Handle {
	var memory target.Cache
	memory.Reset(p)
	return slices.Collect(Loop(handlesAt).Handles(&memory))
}

// loopWithHandles has a socket, a child, a socket that is closing, and a timer.
func loopWithHandles() *onePage {
	p, last := &onePage{}, uint64(loopHandles)
	for n, h := range []struct{ kind, flags uint64 }{{kind: 12, flags: 12}, {kind: 10, flags: 4}, {kind: 12, flags: 13}, {kind: 13, flags: 12}} {
		at := uint64(256 * (n + 1))
		for offset, value := range map[uint64]uint64{
			handleLoop: handlesAt, handleType: h.kind, handleFlags: h.flags, handleUnsent: 5, streamFD: 20, processPID: 99,
			handleQueue: handlesAt + loopHandles, handleQueue + 8: handlesAt + last,
		} {
			p.set(at+offset, value)
		}
		p.set(last, handlesAt+at+handleQueue)
		last = at + handleQueue
	}
	return p
}

func TestHandles(t *testing.T) {
	want := []Handle{{Kind: TCP, Active: true, Referenced: true, FD: 20, Unsent: 5}, {Kind: Child, Active: true, FD: -1, PID: 99}}
	if got := loopWithHandles().handles(); !slices.Equal(got, want) {
		t.Errorf("%+v", got)
	}
}

// FuzzHandles points words of the list at others.
func FuzzHandles(f *testing.F) {
	f.Add([]byte{68, 36})
	f.Fuzz(func(t *testing.T, edits []byte) {
		p := loopWithHandles()
		for ; len(edits) >= 2; edits = edits[2:] {
			p.set(8*uint64(edits[0]), handlesAt+8*uint64(edits[1]))
		}
		if got := p.handles(); len(got) > len(p)/8 {
			t.Errorf("%d handles in one page", len(got))
		}
	})
}
