package heapfile

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/jsprof/jsprof/internal/heap/graph"
	"github.com/jsprof/jsprof/internal/heap/scratch"
)

// A capture is its magic, a version, and blocks that each have a length and a checksum. The first is the
// header, the last is empty, and the others hold whole nodes as varints. docs/memory.md has the details.
const (
	captureMagic   = "\x89jsprof-heap\r\n\x1a\n"
	captureVersion = 1
	blockSize      = 1 << 20
)

type captureHeader struct {
	Nodes, Edges int
	StoppedNanos int64
	HasValues    bool
	Notes        []string
	Classes      []graph.Class
	Labels       []graph.Label
}

// WriteCapture writes all that the graph holds.
func WriteCapture(w io.Writer, g *graph.Graph) error {
	block, err := json.Marshal(captureHeader{
		Nodes: g.Len(), Edges: len(g.To), StoppedNanos: int64(g.Stopped), HasValues: g.Text != nil, Notes: g.Notes, Classes: g.Classes, Labels: g.Labels,
	}, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	ahead := append([]byte(captureMagic), captureVersion)
	flush := func() error {
		ahead = binary.LittleEndian.AppendUint32(binary.AppendUvarint(ahead, uint64(len(block))), crc32.ChecksumIEEE(block))
		_, err := w.Write(append(ahead, block...))
		ahead, block = ahead[:0], block[:0]
		return err
	}
	for node := range uint32(g.Len()) {
		if node == 0 || len(block) >= blockSize {
			if err := flush(); err != nil {
				return err
			}
		}
		block = binary.AppendUvarint(binary.AppendUvarint(block, uint64(g.Class[node])), g.SizeOf(node))
		block = binary.AppendUvarint(block, uint64(g.First[node+1]-g.First[node]))
		for edge := g.First[node]; edge < g.First[node+1]; edge++ {
			block = binary.AppendUvarint(binary.AppendUvarint(block, uint64(g.To[edge])), uint64(g.Label[edge]))
		}
		if g.Text != nil && g.KindOf(node) == graph.String {
			text := g.Text(node)
			block = append(binary.AppendUvarint(block, uint64(len(text))), text...)
		}
	}
	if err := flush(); err != nil {
		return err
	}
	return flush()
}

var errCorrupt = errors.New("the capture is corrupt")

func readCapture(r *bufio.Reader, space *scratch.Space) (*graph.Graph, error) {
	_, _ = r.Discard(len(captureMagic))
	if version, err := r.ReadByte(); err == nil && version != captureVersion {
		return nil, fmt.Errorf("the capture has version %d, and this jsprof reads version %d; get a newer one", version, captureVersion)
	}
	block, err := readBlock(r, nil)
	if err != nil {
		return nil, err
	}
	var header captureHeader
	if err := json.Unmarshal(block, &header, jsontext.AllowInvalidUTF8(true)); err != nil {
		return nil, fmt.Errorf("%w: %w", errCorrupt, err)
	}
	g := graph.New(space)
	g.Classes, g.Labels, g.Notes, g.Stopped = header.Classes, header.Labels, header.Notes, time.Duration(header.StoppedNanos)
	var texts *textTable
	if header.HasValues {
		texts = &textTable{space: space}
		g.Text = texts.at
	}
	for len(block) > 0 {
		if block, err = readBlock(r, block); err != nil {
			return nil, err
		}
		if !readNodes(g, block, texts) {
			return nil, errCorrupt
		}
	}
	if g.Len() != header.Nodes || len(g.To) != header.Edges {
		return nil, fmt.Errorf("%w: a part is missing", errCorrupt)
	}
	if err := g.Validate(); err != nil {
		return nil, fmt.Errorf("%w: %w", errCorrupt, err)
	}
	return g, nil
}

// readBlock takes no more memory than the file has bytes, whatever length it claims.
func readBlock(r *bufio.Reader, buffer []byte) ([]byte, error) {
	var sum uint32
	size, err := binary.ReadUvarint(r)
	if err == nil {
		err = binary.Read(r, binary.LittleEndian, &sum)
	}
	for buffer = buffer[:0]; err == nil && uint64(len(buffer)) < size; {
		part := int(min(size-uint64(len(buffer)), blockSize))
		buffer = append(buffer, make([]byte, part)...)
		_, err = io.ReadFull(r, buffer[len(buffer)-part:])
	}
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return nil, errors.New("the capture is cut short")
	case err != nil:
		return nil, err
	case crc32.ChecksumIEEE(buffer) != sum:
		return nil, fmt.Errorf("%w: a checksum is wrong", errCorrupt)
	}
	return buffer, nil
}

func readNodes(g *graph.Graph, block []byte, texts *textTable) (ok bool) {
	ok = true
	next := func(most uint64) uint64 {
		n, size := binary.Uvarint(block)
		if size <= 0 || n > most {
			ok, block = false, nil
			return 0
		}
		block = block[size:]
		return n
	}
	for len(block) > 0 {
		class, size := uint32(next(math.MaxUint32)), next(math.MaxInt64)
		for range next(uint64(len(block))) {
			g.AddEdge(uint32(next(math.MaxUint32)), uint32(next(math.MaxUint32)))
		}
		g.AddNode(class, size)
		if texts == nil {
			continue
		}
		var length int
		if int(class) < len(g.Classes) && g.Classes[class].Kind == graph.String {
			length = min(int(next(uint64(len(block)))), len(block))
		}
		texts.add(block[:length])
		block = block[length:]
	}
	return ok
}

// textTable holds millions of strings without a pointer for each.
type textTable struct {
	space *scratch.Space
	bytes []byte
	ends  []uint64
}

func (t *textTable) add(text []byte) {
	t.bytes = append(scratch.Grow(t.space, t.bytes, len(text)), text...)
	t.ends = scratch.Append(t.space, t.ends, uint64(len(t.bytes)))
}

func (t *textTable) at(n uint32) string {
	if n == 0 {
		return string(t.bytes[:t.ends[0]])
	}
	return string(t.bytes[t.ends[n-1]:t.ends[n]])
}
