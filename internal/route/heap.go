package route

import (
	"bufio"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/jsprof/jsprof/internal/heap/graph"
	"github.com/jsprof/jsprof/internal/heap/heapfile"
	"github.com/jsprof/jsprof/internal/heap/scratch"
	"github.com/jsprof/jsprof/internal/outside/heapcopy"
	"github.com/jsprof/jsprof/internal/text/unwrap"
)

// Heap gets the graph of a heap and calls use with it, within [scratch.Run]. The graph is gone afterwards.
type Heap func(ctx context.Context, use func(*graph.Graph) error) error

// HeapOfFile reads a capture, a heap snapshot or a core file, from standard input if path is "-".
func HeapOfFile(path string, withValues bool) Heap {
	return func(_ context.Context, use func(*graph.Graph) error) error {
		file := os.Stdin
		if path != "-" {
			var err error
			if file, err = os.Open(path); err != nil {
				return err
			}
			defer file.Close()
		}
		space := scratch.ForFiles()
		defer space.Close()
		return scratch.Run(func() error {
			g, err := readHeap(file, space, withValues)
			if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
				err = pathErr.Err
			}
			if err != nil {
				return fmt.Errorf("%s: %w", path, err)
			}
			return use(g)
		})
	}
}

func readHeap(file *os.File, space *scratch.Space, withValues bool) (*graph.Graph, error) {
	content, err := unwrap.Reader(file)
	if err != nil {
		return nil, err
	}
	if head, _ := content.Peek(len(elf.ELFMAG)); string(head) != elf.ELFMAG {
		return heapfile.Read(content, space, withValues)
	}
	core, err := loadCore(file, content, space)
	if err != nil {
		return nil, err
	}
	return heapcopy.FromCore(core, space, withValues)
}

// loadCore maps a core file where it lies. One that is compressed or piped is unpacked first.
func loadCore(file *os.File, content *bufio.Reader, space *scratch.Space) ([]byte, error) {
	head := make([]byte, len(elf.ELFMAG))
	if _, err := file.ReadAt(head, 0); err == nil && string(head) == elf.ELFMAG {
		return space.Map(file)
	}
	return space.Spool(content)
}
