// Package wire reads and writes protobuf messages field by field. Generated
// types allocate for every record and register themselves at start-up, which
// makes them several times slower on profiles.
package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// ErrCut is the error for a message that ends inside a field.
var ErrCut = errors.New("the data ends in the middle of a record: it is cut short or corrupt")

var (
	errCorrupt  = errors.New("the data is corrupt: a record is not valid protobuf")
	errLongList = fmt.Errorf("one of its lists has more than %d entries", MaxList)
)

// MaxList bounds the frames of a stack and the values of a sample.
const MaxList = 16 << 20

// Decoder keeps the first error of the messages that it reads.
type Decoder struct{ Err error }

// Fail records err unless an earlier error stands.
func (d *Decoder) Fail(err error) {
	if d.Err == nil {
		d.Err = err
	}
}

// Field is a cursor over a message.
type Field struct {
	Number protowire.Number
	Type   protowire.Type
	// Int is the value of a numeric field, and Bytes that of any other.
	Int   uint64
	Bytes []byte

	rest    []byte
	decoder *Decoder
}

// Fields returns a cursor that stands before the first field of message.
func (d *Decoder) Fields(message []byte) Field { return Field{rest: message, decoder: d} }

// Next steps to the next field. It is false at the end, and after any error.
func (f *Field) Next() bool {
	if len(f.rest) == 0 || f.decoder.Err != nil {
		return false
	}
	var n int
	f.Int, f.Bytes = 0, nil
	// Nearly every field has a tag of one byte, and a value or length of one byte.
	if rest := f.rest; len(rest) >= 2 && rest[0]|rest[1] < 0x80 && rest[0] >= 1<<3 {
		f.Number, f.Type = protowire.Number(rest[0]>>3), protowire.Type(rest[0]&7)
		switch end := 2 + int(rest[1]); {
		case f.Type == protowire.VarintType:
			f.Int, f.rest = uint64(rest[1]), rest[2:]
			return true
		case f.Type == protowire.BytesType && end <= len(rest):
			f.Bytes, f.rest = rest[2:end], rest[end:]
			return true
		}
	}
	if f.Number, f.Type, n = protowire.ConsumeTag(f.rest); n < 0 {
		return f.fail(n)
	}
	f.rest = f.rest[n:]
	switch f.Type {
	case protowire.VarintType:
		f.Int, n = protowire.ConsumeVarint(f.rest)
	case protowire.BytesType:
		f.Bytes, n = protowire.ConsumeBytes(f.rest)
	case protowire.Fixed64Type:
		f.Int, n = protowire.ConsumeFixed64(f.rest)
	default:
		n = protowire.ConsumeFieldValue(f.Number, f.Type, f.rest)
	}
	if n < 0 {
		return f.fail(n)
	}
	f.rest = f.rest[n:]
	return true
}

func (f *Field) fail(code int) bool {
	if errors.Is(protowire.ParseError(code), io.ErrUnexpectedEOF) {
		f.decoder.Fail(ErrCut)
	} else {
		f.decoder.Fail(errCorrupt)
	}
	return false
}

// Varints appends the values of a repeated field, packed or not.
func (f *Field) Varints(dst []uint64) []uint64 {
	if f.Type != protowire.BytesType {
		return append(dst, f.Int)
	}
	return f.decoder.Varints(dst, f.Bytes)
}

// Varints appends the values of a packed list.
func (d *Decoder) Varints(dst []uint64, packed []byte) []uint64 {
	var value uint64
	var shift uint
	for _, c := range packed {
		if value |= uint64(c&0x7f) << (shift & 63); c >= 0x80 {
			if shift += 7; shift > 63 {
				d.Fail(errCorrupt)
				return dst
			}
			continue
		}
		if len(dst) == MaxList {
			d.Fail(errLongList)
			return dst
		}
		dst, value, shift = append(dst, value), 0, 0
	}
	if shift > 0 {
		d.Fail(ErrCut)
	}
	return dst
}

// Fixed64s is [Field.Varints] for 8-byte values.
func (f *Field) Fixed64s(dst []uint64) []uint64 {
	const size = 8
	switch {
	case f.Type != protowire.BytesType:
		return append(dst, f.Int)
	case len(f.Bytes)%size != 0:
		f.decoder.Fail(ErrCut)
	case len(dst)+len(f.Bytes)/size > MaxList:
		f.decoder.Fail(errLongList)
	default:
		for packed := f.Bytes; len(packed) >= size; packed = packed[size:] {
			dst = append(dst, binary.LittleEndian.Uint64(packed))
		}
	}
	return dst
}

// Ints returns fields 1 to 7 of a message of numbers, indexed by field number.
func (d *Decoder) Ints(message []byte) (values [8]uint64) {
	for f := d.Fields(message); f.Next(); {
		if int(f.Number) < len(values) {
			values[f.Number] = f.Int
		}
	}
	return values
}

// Message is a message being written.
type Message []byte

// Int adds a varint field, unless it has the default value.
func (m *Message) Int(number protowire.Number, value uint64) {
	if value != 0 {
		m.ExplicitInt(number, value)
	}
}

// ExplicitInt adds a varint field whose presence matters.
func (m *Message) ExplicitInt(number protowire.Number, value uint64) {
	m.Varint(protowire.EncodeTag(number, protowire.VarintType))
	m.Varint(value)
}

// Fixed64 adds an 8-byte field.
func (m *Message) Fixed64(number protowire.Number, value uint64) {
	*m = protowire.AppendFixed64(protowire.AppendTag(*m, number, protowire.Fixed64Type), value)
}

// Bytes adds a string, a message or packed numbers.
func (m *Message) Bytes(number protowire.Number, value []byte) {
	m.Header(number, len(value))
	*m = append(*m, value...)
}

// Header starts a field whose size bytes the caller adds.
func (m *Message) Header(number protowire.Number, size int) {
	m.Varint(protowire.EncodeTag(number, protowire.BytesType))
	m.Varint(uint64(size))
}

// Reserve adds a field of size bytes that the caller fills in later, and returns their offset.
func (m *Message) Reserve(number protowire.Number, size int) int {
	m.Header(number, size)
	offset := len(*m)
	*m = slices.Grow(*m, size)[:offset+size]
	return offset
}

// SizeOfBytes returns the size of a field that holds size bytes, and whose number is below 16.
func SizeOfBytes(size int) int { return 1 + protowire.SizeBytes(size) }

// Varint adds one number to a packed list.
func (m *Message) Varint(value uint64) { *m = binary.AppendUvarint(*m, value) }

// Ints adds a message whose fields 1, 2 and so on are the given numbers.
func (m *Message) Ints(number protowire.Number, values ...uint64) {
	inner := make(Message, 0, 128)
	for i, value := range values {
		inner.Int(protowire.Number(i+1), value)
	}
	m.Bytes(number, inner)
}

// Parts is a message in pieces, which can be nested without being copied.
type Parts [][]byte

// Add adds a field whose value is the pieces joined.
func (p *Parts) Add(number protowire.Number, pieces ...[]byte) {
	size := 0
	for _, piece := range pieces {
		size += len(piece)
	}
	header := protowire.AppendVarint(protowire.AppendTag(nil, number, protowire.BytesType), uint64(size))
	*p = append(append(*p, header), pieces...)
}
