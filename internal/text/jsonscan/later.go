package jsonscan

import (
	"bytes"
	"io"
	"runtime"
)

// deferred is an array that another goroutine reads, and where its numbers go.
type deferred struct {
	piece
	into *Packed
}

// PackedLater is [Scanner.Packed] for a caller that needs the numbers only after [Scanner.End] or
// [Scanner.Finish]. It goes on while an array that is too short to divide is read on another processor.
func (s *Scanner) PackedLater(into *Packed, places int) {
	const shortest = 16 << 10
	end := -1
	if !s.divided && s.Peek() == '[' && bytes.IndexByte(s.ahead(shortest)[:min(shortest, len(s.buf)-s.pos)], ']') < 0 {
		end = bytes.IndexByte(s.ahead(fullBufferSize), ']')
	}
	if end < 0 {
		*into = s.Packed(places)
		return
	}
	var text []byte
	if len(s.deferred) > 2*runtime.GOMAXPROCS(0) {
		text = s.collectDeferred()
	}
	if s.err != nil {
		return
	}
	d := &deferred{into: into, piece: piece{done: make(chan error, 1)}}
	d.s = Scanner{buf: append(text[:0], s.buf[s.pos+1:s.pos+end+1]...), base: s.Offset() + 1, endErr: io.EOF}
	s.deferred, s.pos = append(s.deferred, d), s.pos+end+1
	go func() {
		for more := d.s.Peek() != ']'; more; {
			more = d.packed.readBatch(&d.s, places)
		}
		d.done <- d.s.err
	}()
}

// collectDeferred waits for the oldest array, and returns its buffer for another.
func (s *Scanner) collectDeferred() []byte {
	oldest := s.deferred[0]
	s.deferred = s.deferred[1:]
	if err := <-oldest.done; err != nil {
		s.stop(err)
	}
	*oldest.into = oldest.packed
	return oldest.s.buf
}

func (s *Scanner) collectAll() {
	for len(s.deferred) > 0 {
		s.collectDeferred()
	}
}
