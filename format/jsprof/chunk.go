// Package jsprof reads and writes jsprof's own recordings: a header and a run of
// checksummed, compressed chunks, of which any prefix is a valid recording.
// docs/file-format.md describes the layout.
package jsprof

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
)

// Extension ends the name of a recording.
const Extension = ".jsprof"

// magic is followed by one byte, the version. The line ending shows up a transfer in text mode.
const (
	magic   = "\x89JSPROF\r\n"
	version = 2
)

// Detect reports whether a file that starts with head is a recording.
func Detect(head []byte) bool { return bytes.HasPrefix(head, []byte(magic[:len(magic)-2])) }

// Kinds of chunk.
const (
	chunkSegment = 'S' // empties the tables and gives the value types
	chunkRows    = 'R' // sections, each adding rows to one table
	chunkText    = 'T' // a piece of a script's text
	chunkDelta   = 'D' // texts, as their differences from earlier ones
	chunkEnd     = 'E' // the recording was finished
)

// Sections of a chunk of rows.
const (
	sectionMeta = iota + 1
	sectionDuration
	sectionNotes
	sectionSources
	sectionMappings
	sectionFunctions
	sectionFrames
	sectionStacks
	sectionThreads
	sectionAttrSets
	sectionSamples
	sectionMarkers
)

// How a chunk's payload is stored.
const (
	codecNone = iota
	codecZstd
	codecSnappy
)

// Limits, which keep the memory that a file can ask for in proportion to its size.
const (
	maxPayload    = 1 << 30
	maxExpansion  = 32 // above anything that Snappy achieves
	maxValueTypes = 256
)

const headerSize = 18

type header struct {
	kind, codec      byte
	stored, raw, sum uint32
}

func (h header) put(dst []byte) {
	dst[0], dst[1] = h.kind, h.codec
	binary.LittleEndian.PutUint32(dst[2:], h.stored)
	binary.LittleEndian.PutUint32(dst[6:], h.raw)
	binary.LittleEndian.PutUint32(dst[10:], h.sum)
	binary.LittleEndian.PutUint32(dst[14:], crc32.ChecksumIEEE(dst[:14]))
}

func parseHeader(src []byte) (h header, ok bool) {
	word := func(at int) uint32 { return binary.LittleEndian.Uint32(src[at:]) }
	return header{src[0], src[1], word(2), word(6), word(10)}, word(14) == crc32.ChecksumIEEE(src[:14])
}

type packer struct {
	zstd    *zstd.Encoder
	scratch []byte
	// hasty is how many more bytes of rows may go without zstd.
	hasty int
}

// appendChunk uses zstd for rows, which gain from its entropy coding, and Snappy for scripts:
// they come by the megabyte while the program runs, and it is three times as fast.
func (p *packer) appendChunk(dst []byte, kind byte, payload []byte) []byte {
	const notWorthIt = 128
	h, stored := header{kind: kind, raw: uint32(len(payload))}, payload
	if len(payload) > notWorthIt {
		fast := kind == chunkText || len(payload) <= p.hasty
		if kind != chunkText {
			p.hasty = max(p.hasty-len(payload), 0)
		}
		if !fast {
			h.codec, p.scratch = codecZstd, p.encoder().EncodeAll(payload, p.scratch[:0])
		}
		if fast || len(payload) > maxExpansion*len(p.scratch) {
			p.scratch = slices.Grow(p.scratch[:0], s2.MaxEncodedLen(max(len(payload), 64<<10)))
			h.codec, p.scratch = codecSnappy, s2.EncodeSnappy(p.scratch[:cap(p.scratch)], payload)
		}
		stored = p.scratch
		if len(stored) >= len(payload) || len(payload) > maxExpansion*len(stored) {
			h.codec, stored = codecNone, payload
		}
	}
	h.stored, h.sum = uint32(len(stored)), crc32.ChecksumIEEE(stored)
	var head [headerSize]byte
	h.put(head[:])
	return append(append(dst, head[:]...), stored...)
}

func (p *packer) encoder() *zstd.Encoder {
	if p.zstd == nil {
		// These options are valid, so there is no error.
		p.zstd, _ = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
			zstd.WithEncoderCRC(false), zstd.WithWindowSize(128<<10), zstd.WithLowerEncoderMem(true), zstd.WithAllLitEntropyCompression(true))
	}
	return p.zstd
}

type unpacker struct {
	zstd    *zstd.Decoder
	scratch []byte
}

// payload returns a chunk's content, which is valid until the next call.
func (u *unpacker) payload(h header, stored []byte) (raw []byte, err error) {
	if h.raw > maxPayload || uint64(h.raw) > maxExpansion*uint64(h.stored) {
		return nil, fmt.Errorf("%d bytes claim to expand to %d, which is past the limit", h.stored, h.raw)
	}
	const slack = 64 // lets zstd copy in whole words
	if h.codec != codecNone && cap(u.scratch) < int(h.raw)+slack {
		u.scratch = make([]byte, int(h.raw)+int(h.raw)/8+slack)
	}
	switch h.codec {
	case codecNone:
		raw = stored
	case codecZstd:
		if u.zstd == nil {
			if u.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true)); err != nil {
				return nil, err
			}
		}
		raw, err = u.zstd.DecodeAll(stored, u.scratch[:0])
	case codecSnappy:
		if n, _ := s2.DecodedLen(stored); n == int(h.raw) {
			raw, err = s2.Decode(u.scratch, stored)
		}
	default:
		return nil, fmt.Errorf("unknown compression %d", h.codec)
	}
	if err == nil && len(raw) != int(h.raw) {
		err = errors.New("a chunk does not have the length that it states")
	}
	return raw, err
}

func (u *unpacker) close() {
	if u.zstd != nil {
		u.zstd.Close()
	}
}
