package history

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/jsprof/jsprof/format"
	"github.com/jsprof/jsprof/internal/sink"
	"github.com/jsprof/jsprof/profile"
)

func TestHistoryKeepsTheNewestWithinItsLimitsAtTheirClockTimes(t *testing.T) {
	dir := t.TempDir()
	expired, foreign := filepath.Join(dir, time.Unix(1e9, 0).UTC().Format(nameLayout)), filepath.Join(dir, "mine.jsprof")
	for _, path := range []string{expired, foreign} {
		if err := os.WriteFile(path, nil, 0o600); err != nil {
			t.Fatal(err)
		}
		_ = os.Chtimes(path, time.Time{}, time.Unix(1e9, 0))
	}
	const limit, rounds = 8000, 200
	store, err := Open(dir, Limits{Bytes: limit, Age: time.Hour})
	if _, statErr := os.Stat(expired); err != nil || statErr == nil || os.Remove(foreign) != nil {
		t.Fatalf("%v, or the wrong files were removed", err)
	}
	rec := sink.New(profile.Meta{Start: time.Now().Add(-time.Hour), ValueTypes: []profile.ValueType{profile.CPUTime}}, store)
	taken := map[string]time.Time{}
	for round := range rounds {
		time.Sleep(time.Millisecond)
		b, name := rec.Builder(), fmt.Sprint("round", round)
		taken[name] = time.Now()
		function := profile.Function{Name: name, Source: b.Source(profile.Source{URL: "a.js", Text: "text"})}
		b.AddSample(profile.Sample{Time: taken[name].Sub(b.Meta.Start), Stack: b.Stack(0, b.Frame(profile.Frame{Function: b.Function(function)}))}, 1)
		if err := rec.Flush(); err != nil {
			t.Fatal(err)
		}
	}
	if err := store.Close(); err != nil {
		t.Fatal(err)
	}

	paths, _ := filepath.Glob(filepath.Join(dir, "*"))
	var size int64
	var parts []*profile.Profile
	for _, path := range paths {
		p, err := format.ReadFile(path)
		if err != nil || p.Sources[1].Text != "text" || len(p.Notes) > 0 {
			t.Fatalf("%s is not complete in itself: %v", path, err)
		}
		info, _ := os.Stat(path)
		size, parts = size+info.Size(), append(parts, p)
	}
	p, _ := profile.Merge(parts...)
	if size > limit+200 || size < limit/2 {
		t.Errorf("%d bytes, want close to %d", size, limit)
	}
	for i, stack := range p.Samples.Stack {
		name := fmt.Sprint("round", rounds-p.Samples.Len()+i)
		if off := p.Meta.Start.Add(p.Samples.Time[i]).Sub(taken[name]); p.FunctionOf(stack).Name != name || off.Abs() > time.Second {
			t.Fatalf("sample %d is %s and off by %v, want %s", i, p.FunctionOf(stack).Name, off, name)
		}
	}
}
