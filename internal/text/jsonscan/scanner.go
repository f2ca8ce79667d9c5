// Package jsonscan pulls values out of a stream of JSON without allocating.
//
// It exists for speed: profiles are mostly long arrays of small numbers and
// objects that repeat, on which general decoders spend several times as long.
// It reads what profilers really write, so a number may be quoted, and null
// stands for an empty value of any type.
//
// The first error sticks. After it every loop ends and every value is zero, so
// callers check [Scanner.Err] once.
package jsonscan

import (
	"errors"
	"fmt"
	"io"
	"iter"
)

// Limits, far above real use.
const (
	// MaxDepth is how deeply arrays and objects may nest.
	MaxDepth = 500_000
	// MaxString is the length in bytes of the longest string.
	MaxString = 256 << 20
)

const (
	firstBufferSize = 4 << 10
	// The buffer grows to this size, which still fits the processor's cache.
	fullBufferSize = 256 << 10
)

// Scanner reads one JSON text.
type Scanner struct {
	r        io.Reader
	buf      []byte
	pos      int
	base     int64 // the offset of buf[0] in the input
	endErr   error // why r has no more to give
	err      error
	depth    int
	key      []byte
	batch    []int64
	deferred []*deferred
	// divided is set if the input is one share of a [Divider]'s array.
	divided bool
	// raw collects what is consumed from rawFrom on, while it is not nil.
	raw     []byte
	rawFrom int
}

// New returns a scanner of r, which need not be buffered.
func New(r io.Reader) *Scanner { return &Scanner{r: r} }

// Err returns the first error. For input that ends early, its cause is [io.ErrUnexpectedEOF].
func (s *Scanner) Err() error { return s.err }

// Fail stops the scanner with an error about the value at its position.
func (s *Scanner) Fail(format string, args ...any) {
	s.stop(fmt.Errorf("%w, at byte %d", fmt.Errorf(format, args...), s.Offset()))
}

func (s *Scanner) stop(err error) {
	if s.err == nil {
		s.err, s.endErr = err, err
	}
	s.base, s.buf, s.pos = s.Offset(), nil, 0
}

type cutError struct{ offset int64 }

func (e cutError) Error() string {
	return fmt.Sprintf("the file is cut short: its JSON ends unfinished after %d bytes", e.offset)
}
func (cutError) Unwrap() error { return io.ErrUnexpectedEOF }

func (s *Scanner) unexpected(want string) {
	switch {
	case s.pos < len(s.buf):
		s.Fail("invalid JSON: found %q where %s belongs", s.buf[s.pos:s.pos+1], want)
	case errors.Is(s.endErr, io.EOF):
		s.stop(cutError{s.Offset()})
	default:
		s.stop(s.endErr)
	}
}

// Offset returns how many bytes have been consumed.
func (s *Scanner) Offset() int64 { return s.base + int64(s.pos) }

// fill reads more input and keeps what is not yet consumed. It reports whether there was more.
func (s *Scanner) fill() bool {
	if s.endErr != nil {
		return false
	}
	if s.raw != nil {
		s.raw, s.rawFrom = append(s.raw, s.buf[s.rawFrom:s.pos]...), 0
	}
	rest := s.buf[s.pos:]
	if size := cap(s.buf); size < fullBufferSize || len(rest) == size {
		s.buf = append(make([]byte, 0, max(firstBufferSize, 2*size)), rest...)
	} else if s.pos > 0 {
		s.buf = append(s.buf[:0], rest...)
	}
	s.base, s.pos = s.Offset(), 0
	var n int
	n, s.endErr = io.ReadAtLeast(s.r, s.buf[len(s.buf):cap(s.buf)], 1)
	s.buf = s.buf[:len(s.buf)+n]
	return n > 0
}

// ahead returns the unconsumed input: at least n bytes, unless it ends first.
func (s *Scanner) ahead(n int) []byte {
	for len(s.buf)-s.pos < n && s.fill() {
	}
	return s.buf[s.pos:]
}

// Peek returns the first byte of the next value, or 0 at the end.
func (s *Scanner) Peek() byte {
	if s.pos < len(s.buf) && s.buf[s.pos] > ' ' {
		return s.buf[s.pos]
	}
	return s.skipSpace()
}

func (s *Scanner) skipSpace() byte {
	for {
		for i, c := range s.buf[s.pos:] {
			if c != ' ' && c != '\n' && c != '\r' && c != '\t' {
				s.pos += i
				return c
			}
		}
		if s.pos = len(s.buf); !s.fill() {
			return 0
		}
	}
}

func (s *Scanner) atEnd() bool { return s.Peek() == 0 && s.pos == len(s.buf) }

// End checks that nothing follows the value that was read, and returns the first error.
func (s *Scanner) End() error {
	s.collectAll()
	if !s.atEnd() || !errors.Is(s.endErr, io.EOF) {
		s.unexpected("the end of the file")
	}
	return s.err
}

func (s *Scanner) literal(word string) {
	rest := s.ahead(len(word))
	for i := range len(word) {
		if i == len(rest) || rest[i] != word[i] {
			s.pos += i
			s.unexpected(word)
			return
		}
	}
	s.pos += len(word)
}

// Null consumes the next value if it is null.
func (s *Scanner) Null() bool {
	if s.Peek() != 'n' {
		return false
	}
	s.literal("null")
	return true
}

// open enters an array or object, and reports whether it holds anything.
func (s *Scanner) open(bracket byte, what string) bool {
	if s.Peek() != bracket {
		if !s.Null() {
			s.unexpected(what)
		}
		return false
	}
	s.pos++
	if s.Peek() == closing(bracket) {
		s.pos++
		return false
	}
	if s.depth++; s.depth > MaxDepth {
		s.Fail("the JSON nests more than %d levels deep", MaxDepth)
	}
	return s.err == nil
}

// closing turns '[' into ']' and '{' into '}'.
func closing(bracket byte) byte { return bracket + 2 }

// more moves to the next element or member, and reports whether there is one.
func (s *Scanner) more(bracket byte) bool {
	if rest := s.buf[s.pos:]; len(rest) > 1 && rest[0] == ',' && rest[1] > ' ' {
		s.pos++
		return true
	}
	switch s.Peek() {
	case ',':
		s.pos++
		s.Peek()
		return true
	case closing(bracket):
		s.pos++
		s.depth--
	default:
		s.unexpected("a comma or " + string(closing(bracket)))
	}
	return false
}

// name reads a member's name and moves to its value.
func (s *Scanner) name() []byte {
	// Nearly every name is short, and has neither an escape nor space around it.
	if rest := s.buf[s.pos:]; len(rest) >= 20 && rest[0] == '"' {
		end := 1 + firstQuoteOrBackslash(rest[1:9])
		if end == 9 {
			end += firstQuoteOrBackslash(rest[9:17])
		}
		if rest[end] == '"' && rest[end+1] == ':' && rest[end+2] > ' ' {
			s.pos += end + 2
			return rest[1:end]
		}
	}
	if s.Peek() != '"' {
		s.unexpected("a member's name")
		return nil
	}
	key := s.quoted()
	// Skipping space may refill the buffer that holds the key.
	s.key = append(s.key[:0], key...)
	if s.Peek() != ':' {
		s.unexpected("a colon")
		return nil
	}
	s.pos++
	s.Peek()
	return s.key
}

// Members yields the name of each member of an object, which is valid until the
// scanner is next used. A value that the loop leaves unread is skipped.
func (s *Scanner) Members() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for ok := s.open('{', "an object"); ok; ok = s.more('{') {
			key := s.name()
			at := s.Offset()
			if !yield(key) {
				return
			}
			if s.Offset() == at {
				s.Skip()
			}
		}
	}
}

// Elements yields the index of each element of an array. One that the loop leaves unread is skipped.
func (s *Scanner) Elements() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, ok := 0, s.open('[', "an array"); ok; i, ok = i+1, s.more('[') {
			at := s.Offset()
			if !yield(i) {
				return
			}
			if s.Offset() == at {
				s.Skip()
			}
		}
	}
}

// OpenEnded calls read for each element of an array that was written as a log:
// it may end after any element or comma, with or without its bracket.
func (s *Scanner) OpenEnded(read func()) {
	for ok := s.open('[', "an array"); ok && !s.atEnd(); ok = !s.atEnd() && s.more('[') {
		if s.Peek() != ']' {
			read()
		}
	}
}

// Raw returns the text of a value, for one that cannot be read until later.
func (s *Scanner) Raw() (text []byte) {
	s.raw, s.rawFrom = []byte{}, s.pos
	if s.Skip(); s.err == nil {
		text = append(s.raw, s.buf[s.rawFrom:s.pos]...) //nolint:gocritic // raw is dropped
	}
	s.raw = nil
	return text
}

// Skip consumes a value of any type.
func (s *Scanner) Skip() {
	switch s.Peek() {
	case '"':
		s.rawString()
	case '{':
		for ok := s.open('{', ""); ok; ok = s.more('{') {
			s.name()
			s.Skip()
		}
	case '[':
		for ok := s.open('[', ""); ok; ok = s.more('[') {
			s.Skip()
		}
	default:
		s.decimal()
	}
}
