// Package heapfile reads and writes graphs of heaps: as jsprof's own captures, and as V8's heap snapshots.
package heapfile

import (
	"bufio"
	"bytes"
	"errors"

	"github.com/jsprof/jsprof/internal/heap/graph"
	"github.com/jsprof/jsprof/internal/heap/scratch"
	"github.com/jsprof/jsprof/internal/text/unwrap"
)

// ErrUnknown means that a file holds no heap.
var ErrUnknown = errors.New("it is no heap capture, heap snapshot or core file")

// Read reads a capture or a snapshot that has been unwrapped, and returns a valid graph. It must be called within [scratch.Run].
func Read(r *bufio.Reader, space *scratch.Space, withValues bool) (g *graph.Graph, err error) {
	head, err := unwrap.Peek(r, 4096)
	switch {
	case err != nil:
		return nil, err
	case bytes.HasPrefix(head, []byte(captureMagic)):
		g, err = readCapture(r, space)
	case bytes.HasPrefix(bytes.TrimSpace(head), []byte("{")):
		g, err = readSnapshot(r, space, withValues)
	default:
		return nil, ErrUnknown
	}
	if err == nil && !withValues {
		g.HideValues()
	}
	return g, err
}
