package jsonwrite

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strconv"
	"sync"
)

const batchSize = 1024

// Ints writes an array of n whole numbers, several times as fast as [Writer.Array] would.
// fill sets each batch of them, of which first is the index.
func (w *Writer) Ints(n int, fill func(first int, batch []int64)) *Writer {
	w.Raw("[")
	buffer := make([]int64, min(n, batchSize))
	for first := 0; first < n; first += batchSize {
		batch := buffer[:min(batchSize, n-first)]
		fill(first, batch)
		w.Item(first)
		w.buf = appendInts(w.buf, batch)
	}
	return w.Raw("]")
}

// fourDigits holds each number below 10,000 as [eightDigits] does.
var fourDigits = sync.OnceValue(func() *[1e4]uint32 {
	table := new([1e4]uint32)
	for i := range table {
		table[i] = uint32(eightDigits(uint64(i)) >> 32)
	}
	return table
})

// appendInts puts commas between values, of which there is at least one.
func appendInts(dst []byte, values []int64) []byte {
	const longest = len("-9223372036854775808,")
	table, at := fourDigits(), len(dst)
	dst = slices.Grow(dst, longest*len(values))
	dst = dst[:cap(dst)]
	for _, value := range values {
		if uint64(value) < 1e8 {
			digits := uint64(table[uint32(value)/1e4]) | uint64(table[uint32(value)%1e4])<<32
			// The last digit stays, even if it is a zero.
			zeros := bits.TrailingZeros64(digits|1<<56) / 8
			binary.LittleEndian.PutUint64(dst[at:], (digits|0x3030303030303030)>>(8*zeros&63))
			at += 8 - zeros
		} else {
			at = len(strconv.AppendInt(dst[:at], value, 10))
		}
		dst[at] = ','
		at++
	}
	return dst[:at-1]
}
