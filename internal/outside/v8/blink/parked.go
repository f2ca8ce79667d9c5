package blink

import (
	"bytes"
	"compress/gzip"
	"io"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"

	"github.com/jsprof/jsprof/internal/outside/target"
)

// A tab in the background parks the text that it has not used of late: it compresses that, and later
// moves it to a file. No probe lives long enough to show where the string's metadata has either, so each field
// is tried. Only the right one leads to data that unpacks to the string's very size.

// unparked is a text as memory, from address zero on.
type unparked []byte

func (u unparked) ReadAt(p []byte, at uint64) int { return copy(p, u[min(at, uint64(len(u))):]) }

// unpark returns the size bytes of a parked string, or nil.
func unpark(memory *target.Cache, metadata uint64, size int) []byte {
	const reach, largest = 96, 256 << 20
	if metadata == 0 || size > largest {
		return nil
	}
	for at := uint64(0); at < reach; at += 8 {
		// A field that is no pointer must not count as a read that failed.
		var fields [16]byte
		if memory.Memory().ReadAt(fields[:], memory.Word(metadata+at)) != len(fields) {
			continue
		}
		for _, packed := range candidates(memory.Memory(), fields, size) {
			if text := unpack(packed, size); text != nil {
				return text
			}
		}
	}
	return nil
}

// candidates takes some fields as those of a Vector, and as those of a DiskDataMetadata. Text that would grow is not parked.
func candidates(memory target.Memory, fields [16]byte, size int) (found [][]byte) {
	start, capacity, used := le.Uint64(fields[:]), le.Uint32(fields[8:]), le.Uint32(fields[12:])
	if used > 0 && used <= capacity && int(used) <= size {
		if packed := make([]byte, used); memory.ReadAt(packed, start) == len(packed) {
			found = append(found, packed)
		}
	}
	if files, ok := memory.(target.Spilling); ok && used == 0 && capacity > 0 && int(capacity) <= size {
		found = files.ReadUnlinked(int64(start), int(capacity))
	}
	return found
}

// unpack returns nil unless that gives exactly size bytes. Which method a build uses is a matter of its settings.
func unpack(packed []byte, size int) []byte {
	var reader io.Reader
	switch length, _ := snappy.DecodedLen(packed); {
	case bytes.HasPrefix(packed, []byte("\x28\xb5\x2f\xfd")):
		decoder, err := zstd.NewReader(bytes.NewReader(packed), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20))
		if err != nil {
			return nil
		}
		defer decoder.Close()
		reader = decoder
	case length == size:
		text, _ := snappy.Decode(nil, packed)
		return text
	default:
		decoder, err := gzip.NewReader(bytes.NewReader(packed))
		if err != nil {
			return nil
		}
		reader = decoder
	}
	if text, err := io.ReadAll(io.LimitReader(reader, int64(size)+1)); err == nil && len(text) == size {
		return text
	}
	return nil
}
