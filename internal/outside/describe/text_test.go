package describe

import (
	"encoding/binary"
	"regexp"
	"testing"
	"unicode/utf16"

	"pgregory.net/rapid"

	"github.com/jsprof/jsprof/internal/outside/site"
)

var lineBreak = regexp.MustCompile("\r\n|[\r\n\u2028\u2029]")

func TestPositionsCountUTF16UnitsAndEveryLineBreak(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		alphabet := []rune("ab\n\ré\u2028\u2029漢😀")
		alphabet = alphabet[:rapid.IntRange(3, len(alphabet)).Draw(t, "letters")]
		before := rapid.StringOf(rapid.SampledFrom(alphabet)).Draw(t, "before")
		whole := before + "x" + rapid.StringOf(rapid.SampledFrom(alphabet)).Draw(t, "after")
		text := site.Text{Wide: len(alphabet) > 5}
		for _, unit := range utf16.Encode([]rune(whole)) {
			if text.Wide {
				text.Bytes = binary.LittleEndian.AppendUint16(text.Bytes, unit)
			} else {
				text.Bytes = append(text.Bytes, byte(unit))
			}
		}
		units := func(s string) int { return len(utf16.Encode([]rune(s))) }
		index, lines := indexLines(text), lineBreak.Split(before, -1)
		line, column := index.Position(int32(units(before)))
		if index.Text != whole || int(line) != len(lines) || int(column) != units(lines[len(lines)-1])+1 {
			t.Fatalf("x is at %d:%d in %q", line, column, index.Text)
		}
	})
}
