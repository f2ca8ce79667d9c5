package stacks_test

import (
	"bytes"
	"encoding/json"
	"io"
	"testing"

	"github.com/jsprof/jsprof/format/internal/formattest"
	"github.com/jsprof/jsprof/format/stacks"
	"github.com/jsprof/jsprof/internal/analysis/analysistest"
	"github.com/jsprof/jsprof/profile"
)

func written(t *testing.T, p *profile.Profile) (entries [][]string) {
	var out bytes.Buffer
	if err := stacks.Write(&out, p); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(out.Bytes(), &entries); err != nil {
		t.Fatal(err, out.String())
	}
	return entries
}

func TestOneEntryForEachSample(t *testing.T) {
	b := analysistest.New().Run(2, "main;work").Run(1, "odd")
	b.Functions[len(b.Functions)-1].Name = "\"\n\xff"
	formattest.Equal(t, written(t, b.Profile), [][]string{{"work", "main"}, {"work", "main"}, {"\"\n\uFFFD"}})
	formattest.Equal(t, written(t, analysistest.New(profile.SampleCount).Add("none", 0).Add("a", 2).Profile), [][]string{{"a"}, {"a"}})
	formattest.Equal(t, written(t, analysistest.New().Profile), [][]string{})
}

func TestAHugeCountIsRefused(t *testing.T) {
	if stacks.Write(io.Discard, analysistest.New(profile.SampleCount).Add("a", 1<<60).Profile) == nil {
		t.Error("no error")
	}
}
