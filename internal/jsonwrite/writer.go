// Package jsonwrite streams JSON whose punctuation the caller writes, for
// exports that are too large to build as values first.
package jsonwrite

import (
	"encoding/json"
	"io"
	"strconv"
)

const flushSize = 256 << 10

// Writer buffers output. The first error sticks, and [Writer.Flush] returns it.
type Writer struct {
	w   io.Writer
	buf []byte
	err error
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

// Item starts element i of an array.
func (w *Writer) Item(i int) *Writer {
	if len(w.buf) >= flushSize {
		_ = w.Flush() // the error sticks
	}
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
	w.buf = strconv.AppendInt(w.buf, value, 10)
	return w
}

// IntOrNull writes value if it is at least lowest, and otherwise null.
func (w *Writer) IntOrNull(value, lowest int64) *Writer {
	if value < lowest {
		return w.Raw("null")
	}
	return w.Int(value)
}

// Millis writes nanoseconds as milliseconds, exactly.
func (w *Writer) Millis(nanoseconds int64) *Writer { return w.fraction(nanoseconds, 1e6) }

// Micros writes nanoseconds as microseconds, exactly.
func (w *Writer) Micros(nanoseconds int64) *Writer { return w.fraction(nanoseconds, 1e3) }

func (w *Writer) fraction(value int64, unit uint64) *Writer {
	size := uint64(value)
	if value < 0 {
		w.buf, size = append(w.buf, '-'), -size
	}
	w.buf = strconv.AppendUint(w.buf, size/unit, 10)
	if rest := size % unit; rest != 0 {
		// Adding the unit keeps the leading zeros, and its 1 makes room for the point.
		point := len(w.buf)
		w.buf = strconv.AppendUint(w.buf, unit+rest, 10)
		w.buf[point] = '.'
		for w.buf[len(w.buf)-1] == '0' {
			w.buf = w.buf[:len(w.buf)-1]
		}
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
