// Package wire reads and writes protobuf messages field by field. Generated
// types allocate for every record and register themselves at start-up, which
// makes them several times slower on profiles.
package wire

import (
	"errors"
	"fmt"
	"io"

	"google.golang.org/protobuf/encoding/protowire"
)

// ErrCut is the error for a message that ends inside a field.
var ErrCut = errors.New("the data ends in the middle of a record: it is cut short or corrupt")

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
		f.decoder.Fail(errors.New("the data is corrupt: a record is not valid protobuf"))
	}
	return false
}

// Varints appends the values of a repeated field, packed or not.
func (f *Field) Varints(dst []uint64) []uint64 { return f.repeated(dst, protowire.ConsumeVarint) }

// Fixed64s is [Field.Varints] for 8-byte values.
func (f *Field) Fixed64s(dst []uint64) []uint64 { return f.repeated(dst, protowire.ConsumeFixed64) }

func (f *Field) repeated(dst []uint64, consume func([]byte) (uint64, int)) []uint64 {
	if f.Type != protowire.BytesType {
		return append(dst, f.Int)
	}
	for packed := f.Bytes; len(packed) > 0; {
		if len(dst) == MaxList {
			f.decoder.Fail(fmt.Errorf("one of its lists has more than %d entries", MaxList))
			break
		}
		value, n := consume(packed)
		if n < 0 {
			f.fail(n)
			break
		}
		dst, packed = append(dst, value), packed[n:]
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
	*m = protowire.AppendVarint(protowire.AppendTag(*m, number, protowire.VarintType), value)
}

// Fixed64 adds an 8-byte field.
func (m *Message) Fixed64(number protowire.Number, value uint64) {
	*m = protowire.AppendFixed64(protowire.AppendTag(*m, number, protowire.Fixed64Type), value)
}

// Bytes adds a string, a message or packed numbers.
func (m *Message) Bytes(number protowire.Number, value []byte) {
	*m = protowire.AppendBytes(protowire.AppendTag(*m, number, protowire.BytesType), value)
}

// Varint adds one number to a packed list.
func (m *Message) Varint(value uint64) { *m = protowire.AppendVarint(*m, value) }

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
