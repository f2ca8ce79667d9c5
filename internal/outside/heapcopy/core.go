package heapcopy

import (
	"bytes"
	"errors"
	"fmt"
	"os"

	"github.com/jsprof/jsprof/internal/heap/graph"
	"github.com/jsprof/jsprof/internal/heap/originals"
	"github.com/jsprof/jsprof/internal/heap/scratch"
	"github.com/jsprof/jsprof/internal/outside/image"
	"github.com/jsprof/jsprof/internal/outside/v8/spaces"
	"github.com/jsprof/jsprof/internal/sourcemap"
)

// FromCore returns the graph of the heaps in a core file. It must be called within [scratch.Run].
func FromCore(data []byte, space *scratch.Space, withValues bool) (*graph.Graph, error) {
	core, err := image.ParseCore(data)
	if err != nil {
		return nil, err
	}
	var ranges []spaces.Range
	for _, segment := range core.Data {
		ranges = append(ranges, spaces.Range{Start: segment.Start, End: segment.Start + uint64(len(segment.Bytes))})
	}
	all, err := find(core, ranges)
	if err != nil {
		return nil, fmt.Errorf("in this core file, %w", err)
	}
	heaps, err := all.survey(core.Threads)
	var notes []string
	if errors.Is(err, errCollecting) {
		// A process that runs out of heap aborts inside a collection, though mostly after its work.
		notes = append(notes, "The process was collecting garbage when its core was dumped, so some objects may be missing.")
		heaps, err = all.list(core.Threads)
	}
	if err != nil {
		return nil, fmt.Errorf("the core file is corrupt: %w", err)
	}
	files := &mappedFiles{core: core, opened: map[string]*os.File{}}
	defer files.close()
	heaps.Memory, core.Rest = &core.Image, files
	g, err := heaps.Graph(space, withValues)
	if err == nil {
		g.Notes = notes
		originals.Apply(g, sourcemap.LocalFiles)
	}
	return g, err
}

// mappedFiles reads what a core leaves out, such as the text of Node's own modules, from the same binary if it is on this machine.
type mappedFiles struct {
	core   *image.Core
	opened map[string]*os.File
}

func (m *mappedFiles) ReadAt(p []byte, at uint64) int {
	for _, mapped := range m.core.Files {
		if at < mapped.Start || at >= mapped.End {
			continue
		}
		if _, tried := m.opened[mapped.Path]; !tried {
			m.opened[mapped.Path] = m.open(mapped.Path)
		}
		// A nil file reads nothing.
		n, _ := m.opened[mapped.Path].ReadAt(p[:min(uint64(len(p)), mapped.End-at)], int64(mapped.Offset+at-mapped.Start))
		return n
	}
	return 0
}

// open returns a binary only if it begins as the core says. That page has its build id, and a core cannot have any other file read.
func (m *mappedFiles) open(path string) *os.File {
	const page = 4096
	for _, mapped := range m.core.Files {
		want := m.core.From(mapped.Start)
		if mapped.Path != path || mapped.Offset != 0 || len(want) < page || !bytes.HasPrefix(want, []byte("\x7fELF")) {
			continue
		}
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			return nil
		}
		file, _ := os.Open(path)
		head := make([]byte, page)
		if _, err := file.ReadAt(head, 0); err == nil && bytes.Equal(head, want[:page]) {
			return file
		}
		file.Close()
	}
	return nil
}

func (m *mappedFiles) close() {
	for _, file := range m.opened {
		file.Close()
	}
}
