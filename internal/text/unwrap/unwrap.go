// Package unwrap undoes the compression and the text encoding of a file.
package unwrap

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits on compression, which package format documents.
const (
	ExpansionAllowance = 128 << 20
	MaxExpansion       = 300
)

// ErrBomb is the cause of the error for a file that expands past [MaxExpansion].
var ErrBomb = errors.New("it looks like a decompression bomb")

const (
	gzipMagic = "\x1f\x8b"
	zstdMagic = "\x28\xb5\x2f\xfd"
	// zstdSkippableMagic starts the files of pzstd.
	zstdSkippableMagic = "\x50\x2a\x4d\x18"
	// maxZstdWindow is what the zstd program accepts unless told otherwise.
	maxZstdWindow = 128 << 20
	// maxLayers allows for a file that was already compressed when someone compressed it.
	maxLayers  = 3
	bufferSize = 64 << 10
)

// Reader undoes compression and text encoding.
func Reader(r io.Reader) (*bufio.Reader, error) {
	counter := &countingReader{Reader: r}
	file := bufio.NewReaderSize(counter, bufferSize)
	content, packed := file, func() int64 { return counter.count - int64(file.Buffered()) }
	for range maxLayers + 1 {
		head, err := Peek(content, len(zstdMagic))
		if err != nil {
			return nil, err
		}
		layer := &unpacker{packed: packed}
		switch {
		case bytes.HasPrefix(head, []byte(gzipMagic)):
			layer.name = "gzip"
			layer.Reader, err = gzip.NewReader(content)
		case string(head) == zstdMagic, string(head) == zstdSkippableMagic:
			layer.name = "zstd"
			// With a concurrency of 1 it starts no goroutine, and needs no closing.
			layer.Reader, err = zstd.NewReader(content, zstd.WithDecoderMaxWindow(maxZstdWindow), zstd.WithDecoderConcurrency(1))
		case len(head) > 0 && head[0] >= 0xef:
			// Only these bytes can start a byte-order mark; other files are spared the copying.
			return bufio.NewReaderSize(transform.NewReader(content, unicode.BOMOverride(transform.Nop)), bufferSize), nil
		default:
			return content, nil
		}
		if err != nil {
			return nil, layer.explain(err)
		}
		content = bufio.NewReaderSize(layer, bufferSize)
	}
	return nil, fmt.Errorf("the file is compressed more than %d times over: %w", maxLayers, ErrBomb)
}

// Peek returns up to n bytes. An error that follows some data is left for the
// format's reader, which may be able to use what precedes it.
func Peek(r *bufio.Reader, n int) ([]byte, error) {
	head, err := r.Peek(n)
	if len(head) > 0 || errors.Is(err, io.EOF) {
		err = nil
	}
	return head, err
}

type countingReader struct {
	io.Reader
	count int64
}

func (r *countingReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.count += int64(n)
	return n, err
}

// unpacker reads one layer of compression. While that expands suspiciously, it
// holds the data back: a reader would turn it into tables many times its size.
type unpacker struct {
	io.Reader
	name string
	// packed returns how much of the file has been used.
	packed   func() int64
	unpacked int64
	held     [][]byte
	err      error
}

func (u *unpacker) Read(p []byte) (int, error) {
	if len(u.held) == 0 && u.err == nil && u.suspicious() {
		u.holdBack()
	}
	if len(u.held) > 0 {
		n := copy(p, u.held[0])
		if u.held[0] = u.held[0][n:]; len(u.held[0]) == 0 {
			u.held[0], u.held = nil, u.held[1:]
		}
		return n, nil
	}
	if u.err != nil {
		return 0, u.err
	}
	n := u.unpack(p)
	return n, u.err
}

func (u *unpacker) unpack(p []byte) int {
	n, err := u.Reader.Read(p)
	if u.unpacked += int64(n); err != nil {
		u.err = u.explain(err)
	}
	return n
}

func (u *unpacker) suspicious() bool {
	const harmless = 1 << 20
	return u.unpacked > harmless+MaxExpansion*u.packed()
}

func (u *unpacker) holdBack() {
	buffer := make([]byte, bufferSize)
	for limit := u.unpacked + ExpansionAllowance; u.err == nil && u.suspicious(); {
		if u.held = append(u.held, bytes.Clone(buffer[:u.unpack(buffer)])); u.unpacked > limit {
			u.held = nil
			u.err = fmt.Errorf("the %s data expands more than %d times: %w; if you trust it, decompress it first", u.name, MaxExpansion, ErrBomb)
		}
	}
}

func (u *unpacker) explain(err error) error {
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, ErrBomb):
		return err
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("the %s data is cut short: %w", u.name, err)
	default:
		return fmt.Errorf("the %s data is corrupt: %w", u.name, err)
	}
}
