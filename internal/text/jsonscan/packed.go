package jsonscan

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
)

// Packed holds an array of numbers in about half the bytes of its text, and
// grows without copying. The arrays of a profile follow one another, so each
// must be kept until the last is read. The zero value is empty.
type Packed struct {
	batches []batch
	// tail holds what does not fill a batch.
	tail []int64
}

// batch holds each number as a count of steps above base, in width bytes. A count of 0 is [Null].
type batch struct {
	base, step int64
	width      int
	mask       uint64
	data       []byte
	hasNull    bool
}

// Append adds a number.
func (p *Packed) Append(n int64) {
	if p.tail = append(p.tail, n); len(p.tail) == BatchSize {
		p.packTail()
	}
}

// packTail is apart so that Append is inlined.
//
//go:noinline
func (p *Packed) packTail() {
	p.pack((*[BatchSize]int64)(p.tail))
	p.tail = p.tail[:0]
}

func (p *Packed) pack(numbers *[BatchSize]int64) {
	// Subtracting 1 turns Null into the highest number, which keeps it out of the lowest.
	base, highest := numbers[0]-1, numbers[0]-1
	for i := 0; i < BatchSize-3; i += 4 {
		// In fours, so that not every comparison waits for the one before it.
		a, b, c, d := numbers[i]-1, numbers[i+1]-1, numbers[i+2]-1, numbers[i+3]-1
		base, highest = min(base, min(min(a, b), min(c, d))), max(highest, max(max(a, b), max(c, d)))
	}
	hasNull := highest == math.MaxInt64
	if highest++; hasNull {
		highest = max(base, slices.Max(numbers[:]))
	}
	width := (bits.Len64(uint64(highest-base)) + 7) / 8
	data := make([]byte, BatchSize*width+8)
	if width > 0 {
		for i, rest := 0, data; i < BatchSize && len(rest) >= 8; i, rest = i+1, rest[width:] {
			binary.LittleEndian.PutUint64(rest, uint64(max(numbers[i], base)-base))
		}
	}
	p.batches = append(p.batches, batch{base, 1, width, 1<<(8*width) - 1, data, hasNull})
}

// scaleBy multiplies the numbers, and reports whether they surely still fit.
func (b *batch) scaleBy(factor int64) bool {
	fits := factor == 1 || b.width == 0 || (math.Abs(float64(b.base))+float64(b.mask))*float64(factor) < math.MaxInt64
	b.base, b.step = b.base*factor, factor
	return fits
}

// HasNull reports whether any number is [Null].
func (p *Packed) HasNull() bool {
	return slices.Contains(p.tail, Null) || slices.ContainsFunc(p.batches, func(b batch) bool { return b.hasNull })
}

// Len returns how many numbers there are.
func (p *Packed) Len() int { return len(p.batches)*BatchSize + len(p.tail) }

func (b *batch) at(i int) int64 {
	steps := binary.LittleEndian.Uint64(b.data[i*b.width:]) & b.mask
	if steps == 0 {
		return Null
	}
	return b.base + int64(steps)*b.step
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
		p.batches[i].unpack(buffer)
		return buffer[:]
	}
}

func (b *batch) unpack(buffer *[BatchSize]int64) {
	if b.hasNull {
		for i := range buffer {
			buffer[i] = b.at(i)
		}
		return
	}
	data, base, step, width, mask := b.data, b.base, b.step, b.width, b.mask
	for i, at := 0, 0; i < BatchSize; i, at = i+1, at+width {
		buffer[i] = base + int64(binary.LittleEndian.Uint64(data[at:at+8])&mask)*step
	}
}

// CopyTo fills dst with the first numbers, and with [Null] past the end.
func (p *Packed) CopyTo(dst []int64) {
	var buffer [BatchSize]int64
	for first := 0; first < len(dst); first += BatchSize {
		rest := dst[first:min(first+BatchSize, len(dst))]
		for i := copy(rest, p.Batch(first, &buffer)); i < len(rest); i++ {
			rest[i] = Null
		}
	}
}

// Slice returns all numbers.
func (p *Packed) Slice() []int64 {
	if p.Len() == 0 {
		return nil
	}
	all := make([]int64, p.Len())
	p.CopyTo(all)
	return all
}
