package cpuprofile_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jsprof/jsprof/format/cpuprofile"
	"github.com/jsprof/jsprof/format/internal/formattest"
	"github.com/jsprof/jsprof/internal/testenv"
)

func TestGaps(t *testing.T) {
	const (
		bun     = `{"id":3,"callFrame":{"functionName":"other"}}`
		v8      = `{"id":3,"callFrame":{"functionName":"(idle)"}}`
		workerd = `{"id":3,"callFrame":{"functionName":"(idle)"},"positionTicks":[]}`
	)
	for name, c := range map[string]struct {
		third      string
		before     int
		last       int
		wait, want int64 // in milliseconds
	}{
		"Bun between two timers":           {third: bun, before: 60, last: 2, wait: 15, want: 1},
		"workerd between two requests":     {third: workerd, before: 10, last: 2, wait: 15, want: 1},
		"V8's sampler without a processor": {third: v8, before: 60, last: 2, wait: 15, want: 15},
		"V8 stopped":                       {third: v8, before: 10, last: 2, wait: 5000, want: 1},
		"V8 idle":                          {third: v8, before: 10, last: 3, wait: 5000, want: 5000},
		"too few samples to tell":          {third: bun, before: 3, last: 2, wait: 5000, want: 5000},
	} {
		text := fmt.Sprintf(`{"startTime":1.7e15,"nodes":[{"id":1,"callFrame":{"functionName":"busy"}},{"id":2,"callFrame":{"functionName":"onTap"}},%s],"samples":[%s%d],"timeDeltas":[%s%d]}`,
			c.third, strings.Repeat("1,", c.before), c.last, strings.Repeat("1000,", c.before), 1000*c.wait)
		for _, read := range []formattest.Reader{cpuprofile.Read, cpuprofile.ReadTotals} {
			p := read.Must(t, text)
			weights := formattest.Weights(p, formattest.Name)
			if got := weights["onTap"] + weights["(idle)"]; got != c.want*1e6 || (len(p.Notes) > 0) != (c.want != c.wait) {
				t.Errorf("%s: the last sample has %v, want %d ms; notes %q", name, time.Duration(got), c.want, p.Notes)
			}
		}
	}
}

func TestBunsIdleTimeIsNoFunctions(t *testing.T) {
	dir := t.TempDir()
	bun := exec.Command(testenv.Bun(t), "--cpu-prof", "--cpu-prof-name=a.cpuprofile", testenv.WriteFile(t, filepath.Join(dir, "a.mjs"), `
		function spin(ms) { for (const end = performance.now() + ms; performance.now() < end;); }
		spin(200); await new Promise(resolve => setTimeout(resolve, 800)); spin(20);`))
	bun.Dir = dir
	testenv.Run(t, bun)
	p := formattest.ReadFile(t, read, filepath.Join(dir, "a.cpuprofile"))
	var total time.Duration
	for _, weight := range p.Samples.Values[0] {
		total += time.Duration(weight)
	}
	if total == 0 || p.Meta.Duration-total < 700*time.Millisecond {
		t.Errorf("functions have %v of %v, though the program slept for 800 ms", total, p.Meta.Duration)
	}
}
