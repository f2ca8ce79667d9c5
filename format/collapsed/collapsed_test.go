package collapsed_test

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/jsprof/jsprof/format/collapsed"
	"github.com/jsprof/jsprof/format/internal/formattest"
	"github.com/jsprof/jsprof/internal/analysis/analysistest"
	"github.com/jsprof/jsprof/profile"
)

var read = formattest.Reader(collapsed.Read)

func TestRead(t *testing.T) {
	p := read.Must(t, "# made in 2020\r\nmain;get x 1;read_[k] 2\r\n\r\nmain;get x 1;read_[k]\t3 \nnot a stack\n#run;main 4\nmain;get 5\rmain 6")
	formattest.Equal(t, formattest.Weights(p, formattest.Name), map[string]int64{"main;get x 1;read_[k]": 5, "#run;main": 4, "main;get": 5, "main": 6})
	formattest.Equal(t, p.Notes, []string{`Skipped a line that is not a stack and a count: "not a stack".`})
}

func TestFractionsAreScaled(t *testing.T) {
	p := read.Must(t, "a 0.25\nb 3\n")
	formattest.Equal(t, formattest.Weights(p, formattest.Name), map[string]int64{"a": 25, "b": 300})
	formattest.Equal(t, len(p.Notes), 1)
}

func TestRefusals(t *testing.T) {
	read.Refuses(t, map[string]string{"no line is a stack": "hello\n", "too large": "a 1e300", "line 2: its stack has more": "a 1\n" + strings.Repeat("a;", 3e6) + "a 1"})
}

func TestDetect(t *testing.T) {
	for text, want := range map[string]bool{
		"a;b 1": true, "# comment\n\n{main};b 1\n": true, strings.Repeat("deep;", 999): true,
		"Chapter 1\nIt was dark.\nIt rained.": false, "{\n\"a\": 1\n}": false, strings.Repeat("f();", 999): false,
	} {
		if collapsed.Detect([]byte(text)) != want {
			t.Errorf("%.40q: want %v", text, want)
		}
	}
}

func written(t *testing.T, p *profile.Profile) string {
	var out strings.Builder
	if err := collapsed.Write(&out, p); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestWriteMergesSortsAndEscapes(t *testing.T) {
	b := analysistest.New().Run(2, "main;z line=1").Run(3, "main;z line=2").Run(1, "main").Run(4, "main;odd")
	b.Meta.Period, b.Functions[len(b.Functions)-1].Name = time.Millisecond, "RegExp: a;\n"
	formattest.Equal(t, written(t, b.Profile), "main 1\nmain;RegExp: a:\\n 4\nmain;z 5\n")
}

func TestUnevenSamplesAreWrittenAsTime(t *testing.T) {
	b := analysistest.New().Add("quick", 1e6).Add("slow", 9e6)
	b.Meta.Period = time.Millisecond
	formattest.Equal(t, written(t, b.Profile), "quick 1000\nslow 9000\n")
}

func FuzzRead(f *testing.F) {
	f.Add("a;b 1\na;b;c 2.5\n;a; -3\n")
	f.Fuzz(func(t *testing.T, text string) {
		collapsed.Detect([]byte(text))
		if p, err := collapsed.Read(strings.NewReader(text)); err == nil {
			if err := collapsed.Write(io.Discard, p); err != nil {
				t.Error(err)
			}
		}
	})
}
