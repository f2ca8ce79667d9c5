package bunmap

import (
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"github.com/jsprof/jsprof/internal/sourcemap"
)

func TestHashIsThatOfBun(t *testing.T) {
	for length, want := range map[int]uint64{
		0: 0x409638ee2bde459, 1: 0x165d314300e5aadc, 3: 0xce73bdc3503d7b42, 4: 0x22fe63b739fb52d, 8: 0x813d17d44f0116a0,
		16: 0x4a89fd4ca2cc4267, 17: 0x524cf473c23e5646, 33: 0xcc2be9ed60b036b, 48: 0x447dff817e1086ca, 49: 0xc576647e622ec405,
		96: 0xec8ed0109b46c3d8, 97: 0xc2d71ab8be8875c3, 150: 0xc4dcb0b848e840a1,
	} {
		if got := Hash(strings.Repeat("/abcdefghij", 20)[:length]); got != want {
			t.Errorf("%d bytes give %#x, want %#x", length, got, want)
		}
	}
}

// sample has one window, with a step along a line, one to the next, and a long one into another file.
func sample() []byte {
	numbers := func(values ...int64) (lane []byte) {
		for _, value := range values {
			lane = binary.AppendVarint(lane, value)
		}
		return lane
	}
	columns, lines, originalColumns := numbers(100, 2, 0), numbers(-3), numbers(-101, 5)
	window := []byte{4, 1<<2 | 1<<3, byte(len(columns)), 0, byte(len(lines)), 0, byte(len(originalColumns)), 0}
	for _, mask := range []uint64{0b110, 0b101, 0b001} {
		window = le.AppendUint64(window, mask)
	}
	window = slices.Concat(window, columns, lines, originalColumns, []byte{2}, numbers(4), []byte{0xff}, le.AppendUint64(nil, 0b011), numbers(1))
	blob := append(make([]byte, HeaderSize+seedSize), window...)
	blob[0], blob[24], blob[28] = byte(len(blob)), 1, HeaderSize+seedSize
	blob[HeaderSize], blob[HeaderSize+12], blob[HeaderSize+16] = 1, 7, 3
	return blob
}

func TestMapBecomesAStandardOne(t *testing.T) {
	want := []Mapping{
		{Line: 1, OriginalLine: 7, OriginalColumn: 3},
		{Line: 1, Column: 100, OriginalLine: 7, OriginalColumn: 103},
		{Line: 2, Column: 2, OriginalLine: 4, OriginalColumn: 2},
		{Line: 6, File: 1, OriginalLine: 8, OriginalColumn: 7},
	}
	if got := slices.Collect(Mappings(sample())); !slices.Equal(got, want) {
		t.Fatalf("the mappings are %v, want %v", got, want)
	}
	standard, err := sourcemap.ParseInline(URL(sample(), []File{{Path: "/a.ts"}, {Path: "/100% b.ts"}}))
	if err != nil {
		t.Fatal(err)
	}
	for _, m := range want {
		found, _ := standard.Find(sourcemap.Position{Line: m.Line, Column: m.Column})
		if found.Original != (sourcemap.Position{Line: m.OriginalLine, Column: m.OriginalColumn}) || found.File.URL != []string{"/a.ts", "/100%25%20b.ts"}[m.File] {
			t.Errorf("%v becomes %v", m, found)
		}
	}
}

func FuzzMappings(f *testing.F) {
	f.Add(sample())
	f.Fuzz(func(t *testing.T, blob []byte) {
		if n := len(slices.Collect(Mappings(blob))); n > 3*len(blob) {
			t.Errorf("%d bytes hold %d mappings", len(blob), n)
		}
		URL(blob, nil)
	})
}
