package safetext

import "testing"

func TestLine(t *testing.T) {
	for text, want := range map[string]string{
		"plain é 漢":       "plain é 漢",
		"\x1b[31mred\n":   `\x1b[31mred\n`,
		"a\u202eb\u009bc": `a\u202eb\u009bc`,
		"cut\xff":         "cut\ufffd",
	} {
		if got := Line(text); got != want {
			t.Errorf("Line(%q) = %q, want %q", text, got, want)
		}
	}
}
