package jsonwrite

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strconv"
	"sync"
)

// Numbers are fetched in batches, and a processor takes a block of them at a time.
const batchSize, blockSize = 1 << 10, 16 << 10

// Ints writes an array of n whole numbers, several times as fast as [Writer.Array] would.
// fill sets each batch of them, of which first is the index. Two calls may run at once.
func (w *Writer) Ints(n int, fill func(first int, batch []int64)) *Writer {
	appendBlock := func(dst []byte, from int) []byte {
		buffer := make([]int64, min(n, batchSize))
		for first := from; first < min(n, from+blockSize); first += batchSize {
			batch := buffer[:min(batchSize, n-first)]
			fill(first, batch)
			dst = appendInts(dst, batch)
		}
		return dst
	}
	w.Raw("[")
	for from := 0; from < n; from += 2 * blockSize {
		var second sync.WaitGroup
		w.spare = w.spare[:0]
		if from+blockSize < n {
			second.Go(func() { w.spare = appendBlock(w.spare, from+blockSize) })
		}
		w.flushIfFull()
		w.buf = appendBlock(w.buf, from)
		second.Wait()
		w.RawBytes(w.spare)
	}
	if n > 0 {
		w.buf = w.buf[:len(w.buf)-len(",")]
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

// appendInts puts a comma after each value.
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
	return dst[:at]
}
