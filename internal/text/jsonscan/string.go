package jsonscan

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"math/bits"
	"strconv"
	"strings"
)

const (
	everyByte = 0x0101010101010101
	highBits  = 0x8080808080808080
)

// firstQuoteOrBackslash returns the index of the first of either in eight bytes, or 8.
func firstQuoteOrBackslash(b []byte) int {
	word := binary.LittleEndian.Uint64(b)
	quotes, backslashes := word^(everyByte*'"'), word^(everyByte*'\\')
	return bits.TrailingZeros64(((quotes-everyByte)&^quotes|(backslashes-everyByte)&^backslashes)&highBits) / 8
}

// quoteOrBackslash returns the index of the first of either at or after i, or len(b).
func quoteOrBackslash(b []byte, i int) int {
	for ; i+8 <= len(b); i += 8 {
		if at := firstQuoteOrBackslash(b[i:]); at < 8 {
			return i + at
		}
	}
	for i < len(b) && b[i] != '"' && b[i] != '\\' {
		i++
	}
	return i
}

// rawString consumes a string and returns it as written, with its quotes.
func (s *Scanner) rawString() (raw []byte, escaped bool) {
	for n := 1; ; {
		rest := s.buf[s.pos:]
		n = quoteOrBackslash(rest, n)
		switch {
		case n < len(rest) && rest[n] == '"':
			s.pos += n + 1
			return rest[:n+1], escaped
		case n < len(rest):
			n, escaped = n+2, true
		case n >= MaxString:
			s.Fail("a string is longer than %d MB", MaxString>>20)
			return nil, false
		case !s.fill():
			s.pos = len(s.buf)
			s.unexpected("the end of a string")
			return nil, false
		}
	}
}

func (s *Scanner) quoted() []byte {
	raw, escaped := s.rawString()
	if raw == nil {
		return nil
	}
	if escaped {
		return s.unescape(raw)
	}
	return raw[1 : len(raw)-1]
}

func (s *Scanner) unescape(raw []byte) []byte {
	var text string
	if err := json.Unmarshal(raw, &text); err != nil {
		s.Fail("invalid JSON: %w", err)
	}
	return []byte(text)
}

// Bytes reads a string, or the text of a whole number. It is valid until the scanner is next used.
func (s *Scanner) Bytes() []byte {
	switch c := s.Peek(); {
	case c == '"':
		return s.quoted()
	case c == '-' || isDigit(c):
		s.key = strconv.AppendInt(s.key[:0], s.Int(), 10)
		return s.key
	case !s.Null():
		s.unexpected("a string")
	}
	return nil
}

// Text is [Scanner.Bytes] as a string of valid UTF-8.
func (s *Scanner) Text() string { return strings.ToValidUTF8(string(s.Bytes()), "\uFFFD") }

// Texts reads an array of strings.
func (s *Scanner) Texts() (texts []string) {
	for range s.Elements() {
		texts = append(texts, s.Text())
	}
	return texts
}

// Memo remembers the values of small objects by their text, so that one which
// repeats costs a look-up instead of a parse. The zero value is ready to use.
type Memo[T any] struct {
	known map[string]memoEntry[T]
	size  int
}

type memoEntry[T any] struct {
	value  T
	length int
}

const (
	maxMemoObject = 1 << 10
	maxMemoSize   = 8 << 20
)

// Read returns what parse makes of the next object, which must depend on that object alone.
func (m *Memo[T]) Read(s *Scanner, parse func() T) T {
	s.Peek()
	// The key is only a guess at the object's extent. It is kept if it proves to cover it.
	text := s.ahead(maxMemoObject)
	text = text[:min(len(text), maxMemoObject)]
	end := bytes.IndexByte(text, '}') + 1
	if end > 0 && end < len(text) && text[end] == '}' {
		end++
	}
	if entry, ok := m.known[string(text[:end])]; ok {
		s.pos += entry.length
		return entry.value
	}
	if m.size > maxMemoSize {
		return parse()
	}
	key, start := string(text[:end]), s.Offset()
	value := parse()
	if length := int(s.Offset() - start); s.err == nil && length <= end {
		if m.known == nil {
			m.known = map[string]memoEntry[T]{}
		}
		m.known[key] = memoEntry[T]{value, length}
		m.size += end
	}
	return value
}
