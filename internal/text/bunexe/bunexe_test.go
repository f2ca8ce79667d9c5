package bunexe

import (
	"bytes"
	"encoding/binary"
	"io"
	"testing"

	"github.com/klauspost/compress/zstd"
)

// bunModules lays out one module and its map with rows of some size, and returns the data and the pointer to its table.
func bunModules(t testing.TB, rowSize int) (data, table []byte) {
	add := func(to *[]byte, content []byte) []byte {
		pointer := binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(nil, uint32(len(*to))), uint32(len(content)))
		*to = append(*to, content...)
		return pointer
	}
	encoder, err := zstd.NewWriter(nil)
	if err != nil {
		t.Fatal(err)
	}
	sourceMap := make([]byte, 24)
	sourceMap[0] = 1
	name, text := add(&sourceMap, []byte("a.ts")), add(&sourceMap, encoder.EncodeAll([]byte("original"), nil))
	copy(sourceMap[8:], append(name, text...))
	row := make([]byte, rowSize)
	copy(row, bytes.Join([][]byte{add(&data, []byte("/$bunfs/root/app")), add(&data, []byte("bundle")), add(&data, sourceMap)}, nil))
	table = add(&data, bytes.Repeat(row, 2))
	return data, table
}

func readModules(data, table []byte) *Program {
	return readBunModules(io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), table)
}

func TestBunExecutablesWithRowsOfAnySize(t *testing.T) {
	for _, size := range []int{36, 52} {
		e := readModules(bunModules(t, size))
		for name, want := range map[string]string{"/$bunfs/root/app": "bundle", "a.ts": "original", "b.ts": ""} {
			if got, ok := e.Text(name); got != want || ok != (want != "") {
				t.Errorf("with rows of %d bytes, %s is %q, %v", size, name, got, ok)
			}
		}
	}
}

func FuzzBunModules(f *testing.F) {
	data, table := bunModules(f, 52)
	f.Add(data, binary.LittleEndian.Uint64(table))
	f.Fuzz(func(t *testing.T, data []byte, table uint64) {
		e := readModules(data, binary.LittleEndian.AppendUint64(nil, table))
		for name := range e.originals {
			if text, _ := e.Text(name); len(text) > maxEmbedded {
				t.Errorf("%q has %d bytes", name, len(text))
			}
		}
	})
}
