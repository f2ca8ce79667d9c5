package heap

import (
	"errors"
	"testing"

	"pgregory.net/rapid"

	"github.com/jsprof/jsprof/internal/outside/target"
)

// table adds one whose entry at an index has an address, below the bits of a type.
func (s *space) table(shift, index, address uint64) Table {
	s.raw(make([]uint32, (8-len(s.data)%8)%8/4)...)
	t := Table{Base: s.next().Address(), Shift: shift, Stride: 8}
	s.raw(make([]uint32, 2*index)...)
	s.raw(uint32(address), uint32(address>>32)|0x1c02<<16)
	return t
}

func TestFieldsInTheSandbox(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const trustedCage, codeShift = 0x265_0000_0000, 8
		s, index := newSpace(4), rapid.Uint64Range(1, 200).Draw(t, "index")
		bytecode, code := trustedCage+Value(rapid.Uint32().Draw(t, "bytecode"))&^3+1, Value(trustedCage+0x1001)
		sandbox := &Sandbox{TrustedBase: trustedCage, Trusted: s.table(TrustedShift, index, uint64(bytecode)), Code: s.table(codeShift, index, code.Address())}
		o := s.next()
		s.tagged(s.meta, bytecode, smi(-7))
		s.raw(uint32(index<<TrustedShift), uint32(index<<codeShift|1), 0, ^uint32(0)&^1)
		h := s.heap()
		h.Sandbox = sandbox
		got := [...]Value{h.Protected(o, 4), h.Protected(o, 8), h.Trusted(o, 12), h.Trusted(o, 16), h.Trusted(o, 20), h.Trusted(o, 24)}
		if want := [...]Value{bytecode, smi(-7), bytecode, code, 0, 0}; got != want {
			t.Fatalf("got %x, want %x", got, want)
		}
	})
}

func TestExternalStringsInTheSandbox(t *testing.T) {
	const resource = 0x1234_5678
	s := newSpace(4)
	characters := s.next().Address()
	s.data = append(s.data, "cachedtext.."...)
	external := s.table(ExternalShift, 1, characters)
	s.raw(resource, 0)
	newString := func(kind Type, length uint32) Value {
		m := s.mapOf(kind|externalString|oneByte, 0, 0, 0)
		o := s.next()
		s.tagged(m)
		s.raw(0, length, 2<<ExternalShift, 1<<ExternalShift)
		return o
	}
	withCache, without := newString(0, 6), newString(uncached, 4)
	h := s.heap()
	h.External = &External{Table: external}
	if text, err := h.Name(withCache); text != "cached" {
		t.Errorf("read %q (%v)", text, err)
	}
	if text, err := h.Name(without); !errors.Is(err, ErrUncached) {
		t.Errorf("without its embedder, read %q (%v)", text, err)
	}
	h.External.Embedded = func(memory *target.Cache, found uint64, length int, _ bool) (target.Memory, uint64) {
		if found != resource || length != 4 {
			return nil, 0
		}
		return memory, characters + 6
	}
	if text, err := h.Name(without); text != "text" {
		t.Errorf("read %q (%v)", text, err)
	}
}

func TestCompressedObjectIsFollowedEitherWay(t *testing.T) {
	s := newSpace(4)
	first := s.next()
	s.tagged(smi(2), s.meta, smi(-1))
	if h := s.heap(); h.Follow(first) != first+8 || h.Follow(first+4) != first+4 || h.Follow(first+8) != first+4 {
		t.Errorf("from %x they lead to %x, %x and %x", first, h.Follow(first), h.Follow(first+4), h.Follow(first+8))
	}
}
