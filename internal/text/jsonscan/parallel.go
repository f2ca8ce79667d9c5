package jsonscan

import (
	"bytes"
	"io"
	"runtime"
)

// Packed reads a whole array as [Scanner.Numbers] does. It spreads a long one over all processors.
func (s *Scanner) Packed(places int) (p Packed) {
	var queue []*piece
	// collect waits for the oldest piece, whose buffers can then be used again.
	collect := func() *piece {
		oldest := queue[0]
		if queue = queue[1:]; <-oldest.done != nil {
			s.stop(oldest.s.err)
		}
		p.batches = append(p.batches, oldest.packed.batches...)
		return oldest
	}
	for more := s.open('[', "an array"); more; {
		for len(p.batches) > 0 && s.err == nil {
			next := &piece{done: make(chan error, 1)}
			if len(queue) > min(32, 6*runtime.GOMAXPROCS(0)) {
				next = collect()
			}
			text := s.wholeBatches()
			if text == nil {
				break
			}
			next.start(text, s.Offset(), places)
			queue, s.pos = append(queue, next), s.pos+len(text)
		}
		for len(queue) > 0 {
			collect()
		}
		more = p.readBatch(s, places)
	}
	return p
}

func (p *Packed) readBatch(s *Scanner, places int) (more bool) {
	n, more := s.fillBatch(places)
	if n == BatchSize {
		p.pack((*[BatchSize]int64)(s.batch))
	} else {
		p.tail = append(p.tail, s.batch[:n]...)
	}
	return more
}

// wholeBatches returns the text of the next batches up to their last comma, and nil near the array's end.
func (s *Scanner) wholeBatches() []byte {
	text := s.ahead(fullBufferSize / 2)
	if end := bytes.IndexByte(text, ']'); end >= 0 {
		text = text[:end]
	}
	commas := bytes.Count(text, []byte(","))
	if commas < BatchSize {
		return nil
	}
	end := len(text)
	for extra := commas % BatchSize; extra >= 0; extra-- {
		end = bytes.LastIndexByte(text[:end], ',')
	}
	return text[:end+1]
}

// piece is a part of an array that another goroutine reads.
type piece struct {
	s      Scanner
	packed Packed
	done   chan error
}

func (p *piece) start(text []byte, offset int64, places int) {
	p.s = Scanner{buf: append(p.s.buf[:0], text...), base: offset, endErr: io.EOF, batch: p.s.batch}
	p.packed.batches = p.packed.batches[:0]
	go func() {
		text := p.s.buf
		text[len(text)-1] = ']'
		// Whole numbers take fewer bytes if they are scaled only when they are unpacked.
		scale := int64(1)
		if places <= Microseconds && bytes.IndexByte(text, '.') < 0 && bytes.IndexByte(text, 'e') < 0 && bytes.IndexByte(text, 'E') < 0 {
			scale, places = powersOfTen[places], 0
		}
		for p.packed.readBatch(&p.s, places) {
		}
		for i := range p.packed.batches {
			if !p.packed.batches[i].scaleBy(scale) {
				p.s.Fail("a number is out of range")
			}
		}
		p.done <- p.s.err
	}()
}
