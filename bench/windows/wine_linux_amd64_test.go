package windows

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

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
			want, wantEnd := wine.Run(command...)
			var samples int
			for b.Loop() {
				got, end := wine.Run(append([]string{wine.JSProf, "record", "-o", testenv.WindowsPath(path), "--"}, command...)...)
				if fmt.Sprint(end) != fmt.Sprint(wantEnd) || !strings.HasPrefix(got, want) {
					b.Fatalf("alone it ended with %v:\n%s\nand recorded with %v:\n%s", wantEnd, want, end, got)
				}
				p, err := format.ReadFile(path)
				if err != nil || !slices.ContainsFunc(p.Functions, func(f profile.Function) bool { return f.Name == program.Function }) {
					b.Fatalf("the recording lacks %s: %v\n%s", program.Function, err, got)
				}
				samples += p.Samples.Len()
			}
			b.ReportMetric(float64(samples)/float64(b.N), "samples")
		})
	}
}
