package v8cpu

import (
	"encoding/binary"
	"math/bits"

	"github.com/jsprof/jsprof/internal/jsonscan"
)

// column holds an array of numbers in about half the bytes of its text. The
// arrays of a profile follow one another, so each must wait for the last.
type column struct {
	batches []batch
	len     int
}

// batch holds each number as its distance from the lowest, in width bytes.
type batch struct {
	lowest     int64
	len, width int
	data       []byte
}

func readColumn(s *jsonscan.Scanner, places int) (c column) {
	for numbers := range s.Numbers(places) {
		lowest, highest := numbers[0], numbers[0]
		for _, n := range numbers {
			lowest, highest = min(lowest, n), max(highest, n)
		}
		if lowest == jsonscan.Null {
			s.Fail("found null where a number belongs")
		}
		width := (bits.Len64(uint64(highest-lowest)) + 7) / 8
		data := make([]byte, len(numbers)*width+8)
		for i, n := range numbers {
			binary.LittleEndian.PutUint64(data[i*width:], uint64(n-lowest))
		}
		c.batches, c.len = append(c.batches, batch{lowest, len(numbers), width, data}), c.len+len(numbers)
	}
	return c
}

// unpack fills dst with batch i, and with zeros where the column has ended.
func (c *column) unpack(dst []int64, i int) {
	if i >= len(c.batches) {
		clear(dst)
		return
	}
	b := c.batches[i]
	mask := uint64(1)<<(8*b.width) - 1
	for j := range min(b.len, len(dst)) {
		dst[j] = b.lowest + int64(binary.LittleEndian.Uint64(b.data[j*b.width:])&mask)
	}
	clear(dst[min(b.len, len(dst)):])
}

func (c *column) at(i int) int64 {
	dst := make([]int64, i%jsonscan.BatchSize+1)
	c.unpack(dst, i/jsonscan.BatchSize)
	return dst[len(dst)-1]
}
