package jsonscan

import (
	"encoding/binary"
	"math/bits"
)

// Packed holds an array of numbers in about half the bytes of its text, and
// grows without copying. The arrays of a profile follow one another, so each
// must be kept until the last is read. The zero value is empty.
type Packed struct {
	batches []batch
	// tail holds what does not fill a batch.
	tail []int64
}

// batch holds each number as its distance above base, in width bytes. Distance 0 is [Null].
type batch struct {
	base  int64
	width int
	mask  uint64
	data  []byte
}

// Packed reads a whole array as [Scanner.Numbers] does.
func (s *Scanner) Packed(places int) (p Packed) {
	for numbers := range s.Numbers(places) {
		if len(numbers) == BatchSize {
			p.pack((*[BatchSize]int64)(numbers))
		} else {
			p.tail = append(p.tail, numbers...)
		}
	}
	return p
}

// Append adds a number.
func (p *Packed) Append(n int64) {
	if p.tail = append(p.tail, n); len(p.tail) == BatchSize {
		p.pack((*[BatchSize]int64)(p.tail))
		p.tail = p.tail[:0]
	}
}

func (p *Packed) pack(numbers *[BatchSize]int64) {
	// Subtracting 1 turns Null into the highest number, which keeps it out of the lowest.
	base, highest := numbers[0]-1, numbers[0]
	for _, n := range numbers {
		base, highest = min(base, n-1), max(highest, n)
	}
	width := (bits.Len64(uint64(max(base, highest)-base)) + 7) / 8
	data := make([]byte, BatchSize*width+8)
	for i, n := range numbers {
		binary.LittleEndian.PutUint64(data[i*width:], uint64(max(n, base)-base))
	}
	p.batches = append(p.batches, batch{base, width, 1<<(8*width) - 1, data})
}

// Len returns how many numbers there are.
func (p *Packed) Len() int { return len(p.batches)*BatchSize + len(p.tail) }

func (b *batch) at(i int) int64 {
	distance := binary.LittleEndian.Uint64(b.data[i*b.width:]) & b.mask
	if distance == 0 {
		return Null
	}
	return b.base + int64(distance)
}

// At returns a number, and [Null] past the end.
func (p *Packed) At(i int) int64 {
	batch, at := uint(i)/BatchSize, int(uint(i)%BatchSize)
	switch {
	case batch < uint(len(p.batches)):
		return p.batches[batch].at(at)
	case batch == uint(len(p.batches)) && at < len(p.tail):
		return p.tail[at]
	}
	return Null
}

// Batch returns the [BatchSize] numbers from row first, a multiple of that. It
// unpacks them into buffer, and returns fewer at the end.
func (p *Packed) Batch(first int, buffer *[BatchSize]int64) []int64 {
	switch i := first / BatchSize; {
	case i > len(p.batches):
		return nil
	case i == len(p.batches):
		return buffer[:copy(buffer[:], p.tail)]
	default:
		b := p.batches[i]
		for j := range buffer {
			buffer[j] = b.at(j)
		}
		return buffer[:]
	}
}

// Slice returns all numbers.
func (p *Packed) Slice() []int64 {
	if p.Len() == 0 {
		return nil
	}
	all := make([]int64, 0, p.Len())
	for i := range p.batches {
		all = all[:len(all)+BatchSize]
		p.Batch(i*BatchSize, (*[BatchSize]int64)(all[i*BatchSize:]))
	}
	return append(all, p.tail...)
}
