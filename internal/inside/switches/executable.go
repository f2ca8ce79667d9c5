package switches

import (
	"bytes"
	"encoding/binary"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/jsprof/jsprof/internal/system/launch"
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

// BunExecutable is the program inside a file that "bun build --compile" made.
type BunExecutable struct {
	// bundles has the code that runs, and originals the compressed files of its source maps, by Bun's names for them.
	bundles, originals map[string][]byte
	// Folder holds the executable.
	Folder string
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

// withBunData calls use if a program is such an executable, and reports whether it is.
func withBunData(program string, use func(data *io.SectionReader, table []byte)) bool {
	path, _ := launch.Find(program)
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	data, table := bunData(file, info.Size())
	if data != nil {
		use(data, table)
	}
	return data != nil
}

func isBunExecutable(program string) bool {
	return ByName(program) == Other && withBunData(program, func(*io.SectionReader, []byte) {})
}

// ReadBunExecutable returns nil for any other program. What it cannot make out, it leaves out.
func ReadBunExecutable(program string) (e *BunExecutable) {
	withBunData(program, func(data *io.SectionReader, table []byte) {
		path, _ := launch.Find(program)
		e = readBunModules(data, table)
		e.Folder = filepath.Dir(path)
	})
	return e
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

func readBunModules(data *io.SectionReader, pointer []byte) *BunExecutable {
	e := &BunExecutable{bundles: map[string][]byte{}, originals: map[string][]byte{}}
	table := follow(data, pointer)
	isModule := func(row []byte) bool {
		const longestName = 4096
		if binary.LittleEndian.Uint32(row[4:]) > longestName {
			return false
		}
		name := string(follow(data, row))
		return strings.HasPrefix(name, "/$bunfs/") || strings.HasPrefix(name, "B:/~BUN/")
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
				e.addOriginals(follow(data, row[2*pointerSize:]))
			}
		}
		break
	}
	return e
}

const maxEmbedded = 64 << 20

// addOriginals reads a map, which starts with the number of its files, a
// length, the pointers to their names, and those to their texts.
func (e *BunExecutable) addOriginals(sourceMap []byte) {
	const header = 8
	if len(sourceMap) < header {
		return
	}
	count, pointers := int64(binary.LittleEndian.Uint32(sourceMap)), sourceMap[header:]
	if 2*pointerSize*count > int64(len(pointers)) {
		return
	}
	data := io.NewSectionReader(bytes.NewReader(sourceMap), 0, int64(len(sourceMap)))
	for i := range count {
		e.originals[string(follow(data, pointers[i*pointerSize:]))] = follow(data, pointers[(count+i)*pointerSize:])
	}
}

// Text returns the bundle or original file that Bun calls name, if the executable holds it. A nil one holds none.
func (e *BunExecutable) Text(name string) (string, bool) {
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
