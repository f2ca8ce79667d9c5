// Package bunexe reads the scripts and source maps in a program from "bun build --compile".
package bunexe

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"
)

// "bun build --compile" adds the program to a copy of Bun, as StandaloneModuleGraph in Bun's source
// lays it out: the data, a record of offsets into it, and a trailer. On every system that is near the file's end.
const (
	bunTrailer = "\n---- Bun! ----\n"
	// The record starts with the size of the data and a pointer to the table of modules.
	bunRecordSize = 32
	// A row of that table starts with pointers to a name, the code and a source map.
	bunRowPointers = 3
	// A pointer is an offset and a length.
	pointerSize = 8
)

// Program is what such an executable holds.
type Program struct {
	// bundles has the code that runs, and originals the compressed files of its source maps, by Bun's names for them.
	bundles, originals map[string][]byte
	maps               map[string]Map
}

// Map is a bundle's source map.
type Map struct {
	// Mappings are in Bun's own form.
	Mappings []byte
	// Files are named from the folder in which the program was built.
	Files []string
}

// IsEmbedded reports whether a script's name is one that Bun gives to a bundle in an executable.
func IsEmbedded(name string) bool {
	return strings.HasPrefix(name, "/$bunfs/") || strings.HasPrefix(name, "B:/~BUN/")
}

// bunData returns the data in a program, and the pointer to its table, if it is such an executable.
func bunData(file io.ReaderAt, size int64) (data *io.SectionReader, table []byte) {
	// Bun alone is larger than the first. The second is room for the symbols and signature that follow the data.
	const smallest, farthest = 16 << 20, 2 << 20
	if size < smallest {
		return nil, nil
	}
	tail := make([]byte, farthest)
	if _, err := file.ReadAt(tail, size-farthest); err != nil {
		return nil, nil
	}
	// Most programs have none, and searching forwards is many times faster.
	if !bytes.Contains(tail, []byte(bunTrailer)) {
		return nil, nil
	}
	at := bytes.LastIndex(tail, []byte(bunTrailer)) - bunRecordSize
	if at < 0 {
		return nil, nil
	}
	end, length := size-farthest+int64(at), binary.LittleEndian.Uint64(tail[at:])
	if length == 0 || length > uint64(end) {
		return nil, nil
	}
	return io.NewSectionReader(file, end-int64(length), int64(length)), tail[at+8:][:pointerSize]
}

// Is reports whether a file is such an executable.
func Is(file io.ReaderAt, size int64) bool {
	data, _ := bunData(file, size)
	return data != nil
}

// Read returns nil for any other file. What it cannot make out, it leaves out.
func Read(file io.ReaderAt, size int64) *Program {
	if data, table := bunData(file, size); data != nil {
		return readBunModules(data, table)
	}
	return nil
}

// follow returns what the pointer at the start of from points to, or nil.
func follow(data *io.SectionReader, from []byte) []byte {
	offset, length := int64(binary.LittleEndian.Uint32(from)), int64(binary.LittleEndian.Uint32(from[4:]))
	if offset+length > data.Size() {
		return nil
	}
	target := make([]byte, length)
	if _, err := data.ReadAt(target, offset); err != nil {
		return nil
	}
	return target
}

func readBunModules(data *io.SectionReader, pointer []byte) *Program {
	e := &Program{bundles: map[string][]byte{}, originals: map[string][]byte{}, maps: map[string]Map{}}
	table := follow(data, pointer)
	isModule := func(row []byte) bool {
		const longestName = 4096
		if binary.LittleEndian.Uint32(row[4:]) > longestName {
			return false
		}
		return IsEmbedded(string(follow(data, row)))
	}
	// Rows have grown from one version of Bun to the next.
	const longestRow = 128
	for size := bunRowPointers * pointerSize; size <= longestRow; size += 4 {
		rows := slices.Collect(slices.Chunk(table, size))
		if len(table)%size != 0 || slices.ContainsFunc(rows, func(row []byte) bool { return !isModule(row) }) {
			continue
		}
		for _, row := range rows {
			// Some rows are assets, which may be large.
			if name := string(follow(data, row)); binary.LittleEndian.Uint32(row[pointerSize+4:]) <= maxEmbedded {
				e.bundles[name] = follow(data, row[pointerSize:])
				e.addMap(name, follow(data, row[2*pointerSize:]))
			}
		}
		break
	}
	return e
}

const maxEmbedded = 64 << 20

// addMap reads a map, which has the number of its files, the length of its mappings,
// the pointers to the files' names, those to their texts, and the mappings.
func (e *Program) addMap(bundle string, sourceMap []byte) {
	const header = 8
	if len(sourceMap) < header {
		return
	}
	count, pointers := int64(binary.LittleEndian.Uint32(sourceMap)), sourceMap[header:]
	if 2*pointerSize*count > int64(len(pointers)) {
		return
	}
	data := io.NewSectionReader(bytes.NewReader(sourceMap), 0, int64(len(sourceMap)))
	rest := pointers[2*pointerSize*count:]
	m := Map{Mappings: rest[:min(int64(binary.LittleEndian.Uint32(sourceMap[4:])), int64(len(rest)))]}
	for i := range count {
		name := string(follow(data, pointers[i*pointerSize:]))
		m.Files, e.originals[name] = append(m.Files, name), follow(data, pointers[(count+i)*pointerSize:])
	}
	e.maps[bundle] = m
}

// Map returns a bundle's, which is empty if it has none. A nil program has none.
func (e *Program) Map(bundle string) Map {
	if e == nil {
		return Map{}
	}
	return e.maps[bundle]
}

// Text returns the bundle or original file that Bun calls name, if the executable holds it. A nil one holds none.
func (e *Program) Text(name string) (string, bool) {
	if e == nil {
		return "", false
	}
	text, ok := e.bundles[name]
	if packed, isOriginal := e.originals[name]; isOriginal {
		decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxEmbedded))
		if err != nil {
			return "", false
		}
		defer decoder.Close()
		text, err = decoder.DecodeAll(packed, nil)
		ok = err == nil
	}
	return string(text), ok
}
