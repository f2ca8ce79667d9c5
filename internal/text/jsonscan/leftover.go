package jsonscan

import (
	"bytes"
	"fmt"
	"io"
	"math"
)

// Finish is [Scanner.End] for a file that may have been written over a longer one, or padded.
// It returns a note if bytes follow the value. A whole second document is no such leftover,
// and is an error.
func (s *Scanner) Finish() (notes []string, err error) {
	s.collectAll()
	if s.err != nil || s.atEnd() {
		return nil, s.End()
	}
	var input io.Reader = bytes.NewReader(s.buf[s.pos:])
	if s.endErr == nil {
		input = io.MultiReader(input, s.r)
	}
	rest := &io.LimitedReader{R: input, N: math.MaxInt64}
	if New(rest).isDocument() {
		s.Fail("found a second document where the end of the file belongs; put each in a file of its own")
		return nil, s.err
	}
	// Reading to the end lets a compressed file check its sum.
	if _, err := io.Copy(io.Discard, rest); err != nil {
		return nil, err
	}
	return []string{fmt.Sprintf("The profile is whole, but %d bytes follow it, as when a file is written over a longer one. They were ignored.", math.MaxInt64-rest.N)}, nil
}

// isDocument tells a document from a piece of one, which a comma or a closing bracket follows.
func (s *Scanner) isDocument() bool {
	opens := func() bool { return s.Peek() == '{' || s.Peek() == '[' }
	if !opens() {
		return false
	}
	s.Skip()
	return s.err == nil && (s.atEnd() || opens())
}
