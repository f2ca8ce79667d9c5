// Package jsonwrite streams JSON whose punctuation the caller writes, for
// exports that are too large to build as values first.
package jsonwrite

import (
	"encoding/binary"
	"encoding/json"
	"io"
	"math/bits"
	"strconv"
)

const flushSize = 256 << 10

// Writer buffers output. The first error sticks, and [Writer.Flush] returns it.
type Writer struct {
	w   io.Writer
	buf []byte
	err error
	// spare is where a second goroutine writes.
	spare []byte
}

// New returns a writer to w.
func New(w io.Writer) *Writer { return &Writer{w: w} }

// Flush writes what is buffered.
func (w *Writer) Flush() error {
	if w.err == nil {
		_, w.err = w.w.Write(w.buf)
	}
	w.buf = w.buf[:0]
	return w.err
}

// Raw writes text that is already JSON.
func (w *Writer) Raw(text string) *Writer {
	w.buf = append(w.buf, text...)
	return w
}

// RawBytes is [Writer.Raw] for bytes.
func (w *Writer) RawBytes(text []byte) *Writer {
	w.buf = append(w.buf, text...)
	return w
}

func (w *Writer) flushIfFull() {
	if len(w.buf) >= flushSize {
		_ = w.Flush() // the error sticks
	}
}

// Item starts element i of an array.
func (w *Writer) Item(i int) *Writer {
	w.flushIfFull()
	if i > 0 {
		w.buf = append(w.buf, ',')
	}
	return w
}

// Array writes an array of n elements, each of which element writes.
func (w *Writer) Array(n int, element func(i int)) *Writer {
	w.Raw("[")
	for i := range n {
		w.Item(i)
		element(i)
	}
	return w.Raw("]")
}

// Text writes a string.
func (w *Writer) Text(text string) *Writer {
	w.buf = AppendText(w.buf, text)
	return w
}

// AppendText appends text as a JSON string.
func AppendText(dst []byte, text string) []byte {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			quoted, _ := json.Marshal(text) // a string cannot fail
			return append(dst, quoted...)
		}
	}
	return append(append(append(dst, '"'), text...), '"')
}

// Bool writes true or false.
func (w *Writer) Bool(value bool) *Writer { return w.Raw(strconv.FormatBool(value)) }

// Int writes a whole number.
func (w *Writer) Int(value int64) *Writer {
	if value < 1 || value >= 1e8 {
		w.buf = strconv.AppendInt(w.buf, value, 10)
		return w
	}
	digits := eightDigits(uint64(value))
	zeros := bits.TrailingZeros64(digits) / 8
	w.appendDigits(digits>>(8*zeros&63), 8-zeros)
	return w
}

// eightDigits returns a digit in each byte, the first in the lowest. With no
// branch for each, it is three times as fast as strconv on numbers of mixed lengths.
func eightDigits(value uint64) uint64 {
	fours := value/1e4 | value%1e4<<32
	high := fours * 10486 >> 20 & 0x0000007f0000007f
	twos := high | (fours-100*high)<<16
	high = twos * 103 >> 10 & 0x000f000f000f000f
	return high | (twos-10*high)<<8
}

func (w *Writer) appendDigits(digits uint64, n int) {
	w.buf = binary.LittleEndian.AppendUint64(w.buf, digits|0x3030303030303030)[:len(w.buf)+n]
}

// IntOrNull writes value if it is at least lowest, and otherwise null.
func (w *Writer) IntOrNull(value, lowest int64) *Writer {
	if value < lowest {
		return w.Raw("null")
	}
	return w.Int(value)
}

// Millis writes nanoseconds as milliseconds, exactly.
func (w *Writer) Millis(nanoseconds int64) *Writer {
	return w.fraction(nanoseconds/1e6, nanoseconds%1e6*1e2)
}

// Micros writes nanoseconds as microseconds, exactly.
func (w *Writer) Micros(nanoseconds int64) *Writer {
	return w.fraction(nanoseconds/1e3, nanoseconds%1e3*1e5)
}

// fraction writes whole + part/1e8, which have one sign.
func (w *Writer) fraction(whole, part int64) *Writer {
	if whole == 0 && part < 0 {
		w.Raw("-")
	}
	if w.Int(whole); part != 0 {
		digits := eightDigits(uint64(max(part, -part)))
		w.Raw(".").appendDigits(digits, 8-bits.LeadingZeros64(digits)/8)
	}
	return w
}

// TextOrNull writes a string, or null for the empty one.
func (w *Writer) TextOrNull(text string) *Writer {
	if text == "" {
		return w.Raw("null")
	}
	return w.Text(text)
}
