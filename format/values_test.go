package format_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/jsprof/jsprof/format"
	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/internal/analysis/analysistest"
	"github.com/jsprof/jsprof/profile"
)

func TestAllocationsLeaveExportsOfTimeAlone(t *testing.T) {
	const ms = int64(time.Millisecond)
	b := analysistest.New(profile.CPUTime, profile.AllocBytes)
	b.Add("work", ms, 0).Add("build", 0, 4096).Add("work", ms, 0).Add("build", 0, 1024).Add("work", ms, 0)
	for _, name := range []string{"jsprof", "pprof", "otlp", "cpuprofile", "chrome-trace", "firefox", "gecko", "speedscope", "collapsed"} {
		var file bytes.Buffer
		if err := format.Write(&file, b.Profile, name, format.Options{}); err != nil {
			t.Fatal(err)
		}
		read, err := format.Read(&file)
		if err != nil {
			t.Fatal(name, err)
		}
		times, _ := analysis.WithValue(read, "")
		w := analysis.Weigh(times)
		if rows := w.Table(analysis.ByFunction).Rows; w.Samples != 3 && name != "collapsed" || len(rows) != 1 || rows[0].Name != "work" {
			t.Errorf("%s has %d samples of time in %+v, want 3 in work", name, w.Samples, rows)
		}
		allocated, err := analysis.WithValue(read, "alloc")
		if !format.HoldsManyValues(name) {
			continue
		}
		if err != nil {
			t.Fatal(name, err)
		}
		if w = analysis.Weigh(allocated); w.Type != profile.AllocBytes || w.Weight != 5120 || len(w.Table(analysis.ByFunction).Rows) != 1 {
			t.Errorf("%s has %d of %v, want 5120 bytes in one row", name, w.Weight, w.Type)
		}
	}
}
