package jsprof

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
)

// scanner splits a stream into file headers and chunks.
type scanner struct {
	from    io.Reader
	ahead   bytes.Buffer
	offset  int64 // of the first byte of ahead
	readErr error
	version byte // of the file being read
}

// peek returns the next n bytes, or fewer if the stream ends. Memory grows only as bytes arrive.
func (s *scanner) peek(n int) []byte {
	const readAhead = 64 << 10
	if missing := n - s.ahead.Len(); missing > 0 && s.readErr == nil {
		_, s.readErr = io.CopyN(&s.ahead, s.from, int64(missing)+readAhead)
	}
	return s.ahead.Bytes()[:min(n, s.ahead.Len())]
}

func (s *scanner) skip(n int) {
	s.ahead.Next(n)
	s.offset += int64(n)
}

// err returns what stopped the stream, unless that was its end, or the end of a compressed file that was cut.
func (s *scanner) err() error {
	if errors.Is(s.readErr, io.EOF) || errors.Is(s.readErr, io.ErrUnexpectedEOF) {
		return nil
	}
	return s.readErr
}

func (s *scanner) atFile() bool { return string(s.peek(len(magic))) == magic }

func (s *scanner) fileHeader() error {
	head := s.peek(len(magic) + 1)
	if len(head) > len(magic) {
		// A file that was cut just before its version is followed by the next one's magic number.
		if v := head[len(magic)]; v == magic[0] {
			head = head[:len(magic)]
		} else if v < 1 || v > version {
			return fmt.Errorf("the recording has format version %d, and this jsprof reads up to version %d; update jsprof", v, version)
		} else {
			s.version = v
		}
	}
	s.skip(len(head))
	return nil
}

// chunk returns the next chunk, whose bytes are valid until the next call. Where
// the file was cut it returns io.ErrUnexpectedEOF, and moves on to the file that follows.
func (s *scanner) chunk() (header, []byte, error) {
	size := headerSize
	if head := s.peek(size); len(head) == size {
		if h, ok := parseHeader(head); ok && h.stored <= maxPayload {
			size += int(h.stored)
			if whole := s.peek(size); len(whole) == size && crc32.ChecksumIEEE(whole[headerSize:]) == h.sum {
				s.skip(size)
				return h, whole[headerSize:], nil
			}
		}
	}
	at := s.offset
	if s.skipCut(size) {
		return header{}, nil, io.ErrUnexpectedEOF
	}
	return header{}, nil, fmt.Errorf("the file is corrupt: the chunk at byte %d fails its checksum; its first %d bytes can be read by themselves", at, at)
}

// skipCut reports whether a bad chunk of the given size is where a file stops: the
// stream ends or another file starts inside it, or it ends in the zeros that a power cut leaves.
func (s *scanner) skipCut(size int) bool {
	window := s.peek(size + len(magic) - 1)
	if next := bytes.Index(window, []byte(magic)); next >= 0 {
		s.skip(next)
		return true
	}
	if len(window) < size {
		s.skip(len(window))
		return true
	}
	if window[size-1] != 0 {
		return false
	}
	for s.skip(size); ; {
		rest := s.peek(4096)
		zeros := len(rest) - len(bytes.TrimLeft(rest, "\x00"))
		if zeros == 0 {
			return len(rest) == 0 || s.atFile()
		}
		s.skip(zeros)
	}
}
