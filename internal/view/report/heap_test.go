package report

import (
	"strings"
	"testing"

	"github.com/jsprof/jsprof/internal/heap/census"
)

func TestHeapReport(t *testing.T) {
	const hostile = "<img src=x>|\x1b[2J"
	c := &census.Census{Used: 5e6, Objects: 3, Compared: true, UsedChange: 2e6, Rows: []census.Row{
		{Name: hostile, Count: 2, Retained: 3e6, CountChange: 1, RetainedChange: 2e6, Path: []string{"a.js: cache", hostile}},
		{Name: "Bystander", Count: 1, Retained: 1e6, Incidental: true},
	}}
	for format, want := range map[Format][]string{
		Text:     {"The likeliest leak is <img", "+2.0 MB", "a.js: cache → "},
		Markdown: {"| +2.0 MB | +1 | 3.0 MB |", `&lt;img src=x\>\|`},
		JSON:     {`"retainedChange": 2000000`, `"countChange": 0`, `"stopped": 0`, `"path": []`, "Bystander"},
	} {
		var out strings.Builder
		if err := WriteHeap(&out, c, 10, Style{Format: format}); err != nil {
			t.Fatal(err)
		}
		text := out.String()
		for _, part := range want {
			if !strings.Contains(text, part) {
				t.Errorf("no %q in:\n%s", part, text)
			}
		}
		if strings.Contains(text, "\x1b") || format == Markdown && strings.Contains(text, "<img") || format != JSON && strings.Contains(text, "Bystander") {
			t.Errorf("it has markup, or an incidental row:\n%s", text)
		}
	}
}
