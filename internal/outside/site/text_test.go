package site

import (
	"encoding/binary"
	"strings"
	"testing"
	"unicode/utf16"

	"pgregory.net/rapid"
)

func TestTextOfEitherWidth(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := Text{Wide: rapid.Bool().Draw(t, "wide")}
		pieces := []string{"a", "a plain run\n", ".display", "Name", ".displayName", "\x7f", "\u0080", "é"}
		if text.Wide {
			pieces = append(pieces, "Ā", "語", "😀")
		}
		want := strings.Join(rapid.SliceOf(rapid.SampledFrom(pieces)).Draw(t, "pieces"), "")
		for _, unit := range utf16.Encode([]rune(want)) {
			text.Bytes = binary.LittleEndian.AppendUint16(text.Bytes, unit)[:len(text.Bytes)+text.Width()]
		}
		if got := text.String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		for _, word := range []string{".displayName", "Name", "run"} {
			if got := text.Contains(word); got != strings.Contains(want, word) {
				t.Errorf("%q has %q: %v", want, word, got)
			}
		}
	})
}
