package format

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

// A compressed file may unpack to ExpansionAllowance bytes plus MaxExpansion
// times its own size. Real profiles expand about 5 to 100 times.
const (
	ExpansionAllowance = 128 << 20
	MaxExpansion       = 300
)

// ErrBomb is the cause of the error for a file that expands past [MaxExpansion].
var ErrBomb = errors.New("it looks like a decompression bomb")

const (
	gzipExtension, gzipMagic = ".gz", "\x1f\x8b"
	zstdExtension, zstdMagic = ".zst", "\x28\xb5\x2f\xfd"
	// zstdSkippableMagic starts the files of pzstd.
	zstdSkippableMagic = "\x50\x2a\x4d\x18"
	// maxZstdWindow is what the zstd program accepts unless told otherwise.
	maxZstdWindow = 128 << 20
	// maxLayers allows for a file that was already compressed when someone compressed it.
	maxLayers = 3
)

// unwrap undoes compression and text encoding. The caller calls release, also after an error.
func unwrap(r io.Reader) (content *bufio.Reader, release func(), err error) {
	var decoders []*zstd.Decoder
	release = func() {
		for _, d := range decoders {
			d.Close()
		}
	}
	packed := &countingReader{Reader: r}
	content = bufio.NewReaderSize(packed, headSize)
	for range maxLayers + 1 {
		head, err := peek(content, len(zstdMagic))
		if err != nil {
			return nil, release, err
		}
		layer := &unpacker{packed: packed}
		switch {
		case bytes.HasPrefix(head, []byte(gzipMagic)):
			layer.name = "gzip"
			layer.Reader, err = gzip.NewReader(content)
		case string(head) == zstdMagic, string(head) == zstdSkippableMagic:
			layer.name = "zstd"
			var d *zstd.Decoder
			if d, err = zstd.NewReader(content, zstd.WithDecoderMaxWindow(maxZstdWindow), zstd.WithDecoderConcurrency(1)); err == nil {
				layer.Reader, decoders = d, append(decoders, d)
			}
		case len(head) > 0 && head[0] >= 0xef:
			// Only these bytes can start a byte-order mark; other files are spared the copying.
			return bufio.NewReaderSize(transform.NewReader(content, unicode.BOMOverride(transform.Nop)), headSize), release, nil
		default:
			return content, release, nil
		}
		if err != nil {
			return nil, release, layer.explain(err)
		}
		content = bufio.NewReaderSize(layer, headSize)
	}
	return nil, release, fmt.Errorf("the file is compressed more than %d times over: %w", maxLayers, ErrBomb)
}

// peek returns up to n bytes. An error that follows some data is left for the
// format's reader, which may be able to use what precedes it.
func peek(r *bufio.Reader, n int) ([]byte, error) {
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

// unpacker reads one layer of compression, and stops when it yields too much.
type unpacker struct {
	io.Reader
	name     string
	packed   *countingReader
	unpacked int64
	err      error
}

func (u *unpacker) Read(p []byte) (n int, err error) {
	if u.err != nil {
		return 0, u.err
	}
	n, err = u.Reader.Read(p)
	u.unpacked += int64(n)
	if u.unpacked > ExpansionAllowance+MaxExpansion*u.packed.count {
		u.err = fmt.Errorf("the %s data expands more than %d times: %w; if you trust it, decompress it first", u.name, MaxExpansion, ErrBomb)
	} else if err != nil {
		u.err = u.explain(err)
	}
	return n, u.err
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
