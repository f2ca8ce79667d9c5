package tables

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestPositionTable(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		table := PositionTable{ExtraFlags: rapid.Uint8Range(0, 2).Draw(t, "flags")}
		offset, last := int64(-1), Position(0)
		want := map[int64]Position{}
		for range rapid.IntRange(1, 20).Draw(t, "entries") {
			step := rapid.Int64Range(1, 300).Draw(t, "step")
			p := NewPosition(rapid.Int32Range(0, 1<<24).Draw(t, "offset"), rapid.Int32Range(-1, 9).Draw(t, "inlining"))
			switch {
			case table.ExtraFlags > 0:
				table.Data = binary.AppendUvarint(table.Data, uint64(step<<(1+table.ExtraFlags)|1))
			case rapid.Bool().Draw(t, "statement"):
				table.Data = binary.AppendVarint(table.Data, step)
			default:
				table.Data = binary.AppendVarint(table.Data, -step-1)
			}
			table.Data = binary.AppendVarint(table.Data, int64(p)-int64(last))
			want[offset+step-1], want[offset+step] = last, p
			offset, last = offset+step, p
		}
		for offset, p := range want {
			if got := table.At(offset); got != p {
				t.Fatalf("at %d: offset %d, want %d", offset, got.Offset(), p.Offset())
			}
		}
	})
}

func indexer(data []byte) func(int) int {
	return func(at int) int {
		if at < 0 || at >= len(data) {
			return -1
		}
		return int(data[at])
	}
}

func TestTranslationThatRepeatsAnEarlierOne(t *testing.T) {
	const literal, match = 38, byte(len(UsualOpcodes))
	first := []byte{byte(UsualOpcodes.begin()), 0, 2, 2, 1, 2 * 7, 0, 0, 0, literal, 0, 1, 2 * 3, 2 * 1, 0, 0}
	second := []byte{byte(UsualOpcodes.begin()), byte(len(first)), 2, 2, match + 2, 1, 2*1 + 1, 2 * 4, 0, 0}
	next := indexer(append(first, second...))
	if got := UsualOpcodes.TranslatedFrames(next, 0); !slices.Equal(got, []TranslatedFrame{{Bytecode: 7}, {Bytecode: 3, Literal: 1}}) {
		t.Errorf("first: %v", got)
	}
	if got := UsualOpcodes.TranslatedFrames(next, len(first)); !slices.Equal(got, []TranslatedFrame{{Bytecode: 7}, {Bytecode: -1, Literal: 4}}) {
		t.Errorf("second: %v", got)
	}
}

func FuzzEncodings(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x00\x01\x00\x00\x00\x93\x00\x00\x00\x00\x00\x00\x00\x64\x01"))
	f.Fuzz(func(_ *testing.T, data []byte) {
		PositionTable{Data: data}.At(100)
		BaselineOffset(data, data, bytes.Repeat([]byte{2}, 30), 100)
		(&Relocation{ScriptOffset: 17, LongJump: 22, WithInt: 0x378000}).DeoptExit(data, 100)
		UsualOpcodes.TranslatedFrames(indexer(data), len(data)/2)
		table, _ := ParseSafepoints(data, len(data)%2 == 0)
		table.Entries = data
		table.LazyExit(100)
	})
}
