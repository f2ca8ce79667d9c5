package tables

import "encoding/binary"

// Origin is a CodeOrigin: a bytecode of the compiled function, or of one that was inlined into it.
type Origin struct {
	// Inlined is the address of an InlineCallFrame, or zero.
	Inlined  uint64
	Bytecode uint32
}

// Place ties an origin to an address in machine code.
type Place struct {
	Address uint64
	Origin
}

// CheckpointBits are the low bits of a BytecodeIndex, which tell the steps of one bytecode apart.
const CheckpointBits = 2

// stream gives zeros after its end, and is then broken.
type stream struct {
	data   []byte
	broken bool
}

func (s *stream) take(n int) []byte {
	if n <= 0 || n > len(s.data) {
		s.data, s.broken = nil, true
		return make([]byte, 8)
	}
	taken := s.data[:n]
	s.data = s.data[n:]
	return taken
}

func (s *stream) byte() byte   { return s.take(1)[0] }
func (s *stream) word() uint64 { return le.Uint64(s.take(8)) }

// leb returns a LEB128 number and its width in bits.
func (s *stream) leb() (value uint64, bits int) {
	// A negative number of 64 bits overflows, but still has its length.
	value, n := binary.Uvarint(s.data)
	s.take(max(n, -n))
	return value, min(7*max(n, 1), 64)
}

func (s *stream) unsigned() uint64 {
	value, _ := s.leb()
	return value
}

func (s *stream) signed() int64 {
	value, bits := s.leb()
	return int64(value<<(64-bits)) >> (64 - bits)
}

// CodeMap decodes a PCToCodeOriginMap. Each place reaches to the next, and the last one only ends the map.
func CodeMap(addresses, origins []byte) (places []Place) {
	a, o := stream{data: addresses}, stream{data: origins}
	var at Place
	for len(a.data) > 0 {
		// In both streams a step of zero announces a whole word.
		step := uint64(a.byte())
		if step == 0 {
			step = a.word()
		}
		at.Address += step
		if step = uint64(int8(o.byte())); step == 0 {
			step = o.word()
		}
		if at.Bytecode, at.Inlined = at.Bytecode+uint32(step), 0; o.byte() != 0 {
			at.Inlined = o.word()
		}
		places = append(places, at)
	}
	if a.broken || o.broken || len(o.data) > 0 {
		return nil
	}
	return places
}
