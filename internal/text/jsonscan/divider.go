package jsonscan

import (
	"bytes"
	"io"
	"runtime"
	"slices"
)

// Divider spreads long arrays of objects over all processors.
//
// Finding where an element starts would cost as much as reading it, so it guesses. A piece that starts
// at a true boundary and ends with a whole element proves the next guess right. Any other piece is
// given back to the caller's own loop, so errors and their offsets are those of reading in order.
type Divider[R any] struct {
	// New makes the state of one processor.
	New func() R
	// Read reads one element. It runs beside other calls, and may change only its arguments.
	Read func(R, *Scanner)

	idle []*share[R]
	// Nothing is divided before the offset resume. pause grows while guesses are wrong.
	resume, pause int64
}

// share is a run of elements that another goroutine reads.
type share[R any] struct {
	reader R
	text   []byte
	offset int64
	whole  chan bool
}

const (
	// Shorter arrays are not worth dividing.
	shortArray = 32 << 10
	// With more processors than this, merging is what takes the time.
	mostProcessors = 6
)

// Divide is called before each element of the array that began at the offset start. It may consume
// many elements, and always leaves one for the caller to read. It calls merge in the order of the
// text, which must take from a reader all that it has read since the last time.
func (d *Divider[R]) Divide(s *Scanner, start int64, merge func(R)) {
	if at := s.Offset(); !s.divided && at >= d.resume && at >= start+shortArray {
		d.divide(s, merge)
	}
}

func (d *Divider[R]) divide(s *Scanner, merge func(R)) {
	processors := min(runtime.GOMAXPROCS(0), mostProcessors)
	var queue []*share[R]
	for more := processors > 1; ; {
		for more && len(queue) <= processors {
			text := s.wholeElements()
			if more = text != nil; more {
				queue = append(queue, d.start(s, text))
			}
		}
		if len(queue) == 0 {
			break
		}
		oldest := queue[0]
		if !<-oldest.whole {
			giveBack(s, queue)
			d.pause = 2*d.pause + fullBufferSize
			break
		}
		merge(oldest.reader)
		queue, d.idle, d.pause = queue[1:], append(d.idle, oldest), d.pause/2
	}
	d.resume = s.Offset() + d.pause + fullBufferSize
}

// start consumes text, and has another goroutine read it.
func (d *Divider[R]) start(s *Scanner, text []byte) (sh *share[R]) {
	if len(d.idle) > 0 {
		sh, d.idle = d.idle[0], d.idle[1:]
	} else {
		sh = &share[R]{reader: d.New(), text: make([]byte, 0, fullBufferSize), whole: make(chan bool, 1)}
	}
	sh.text, sh.offset = append(sh.text[:0], text...), s.Offset()
	s.pos += len(text)
	own := &Scanner{buf: sh.text, base: sh.offset, endErr: io.EOF, depth: s.depth, divided: true}
	go func() {
		for !own.atEnd() {
			if d.Read(sh.reader, own); own.Peek() == ',' {
				own.pos++
			} else {
				own.unexpected("a comma")
			}
		}
		sh.whole <- own.End() == nil
	}()
	return sh
}

// giveBack returns the scanner to the first of the shares, which has ended. Their readers are dropped.
func giveBack[R any](s *Scanner, shares []*share[R]) {
	for _, sh := range shares[1:] {
		<-sh.whole
	}
	from := shares[0].offset
	if from >= s.base {
		s.pos = int(from - s.base)
		return
	}
	var texts [][]byte
	for _, sh := range shares {
		texts = append(texts, sh.text)
	}
	s.buf, s.base, s.pos = slices.Concat(append(texts, s.buf[s.pos:])...), from, 0
}

// wholeElements returns what seems to be the text of the next objects with their commas, or nil.
// It takes an object that begins with the same member as the first for another element.
func (s *Scanner) wholeElements() []byte {
	const longestOpening = 64
	text := s.ahead(fullBufferSize / 2)
	text = text[:min(len(text), fullBufferSize)]
	colon := bytes.IndexByte(text[:min(len(text), longestOpening)], ':')
	if colon < 0 || text[0] != '{' {
		return nil
	}
	opening := text[:colon+1]
	// The search goes forwards, which is far faster, through ever longer stretches from the end.
	for to, length := len(text), 1<<10; to > 1; to, length = to-length, 2*length {
		for at := max(1, to-length); at < to; at++ {
			next := bytes.Index(text[at:min(len(text), to+colon)], opening)
			if next < 0 {
				break
			}
			if at += next; followsObject(text[:at]) {
				return text[:at]
			}
		}
	}
	return nil
}

func followsObject(text []byte) bool {
	const space = " \t\r\n"
	text, comma := bytes.CutSuffix(bytes.TrimRight(text, space), []byte(","))
	return comma && bytes.HasSuffix(bytes.TrimRight(text, space), []byte("}"))
}
