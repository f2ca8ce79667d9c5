package windows

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jsprof/jsprof/format"
	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/profile"
)

func BenchmarkRecord(b *testing.B) {
	wine := testenv.StartWine(b)
	deopts := testenv.Program{Name: "deopts-often", Args: []string{testenv.Workload("deopts-often.js")}, Function: profile.NameProgram}
	for _, program := range []testenv.Program{deopts, testenv.Programs()[0]} {
		b.Run(program.Name, func(b *testing.B) {
			command, path := append([]string{"node"}, program.Args...), filepath.Join(b.TempDir(), "out.jsprof")
			var alone, recorded time.Duration
			var samples int
			for b.Loop() {
				began := time.Now()
				want, wantEnd := wine.Run(command...)
				between := time.Now()
				got, end := wine.Run(append([]string{wine.JSProf, "record", "-o", testenv.WindowsPath(path), "--"}, command...)...)
				alone, recorded = alone+between.Sub(began), recorded+time.Since(between)
				if fmt.Sprint(end) != fmt.Sprint(wantEnd) || !strings.HasPrefix(got, want) {
					b.Fatalf("alone it ended with %v:\n%s\nand recorded with %v:\n%s", wantEnd, want, end, got)
				}
				p, err := format.ReadFile(path)
				if err != nil || !slices.ContainsFunc(p.Functions, func(f profile.Function) bool { return f.Name == program.Function }) {
					b.Fatalf("the recording lacks %s: %v\n%s", program.Function, err, got)
				}
				samples += p.Samples.Len()
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(alone.Seconds()/float64(b.N), "s-alone")
			b.ReportMetric(recorded.Seconds()/float64(b.N), "s-recorded")
			b.ReportMetric(float64(samples)/float64(b.N), "samples")
		})
	}
}
