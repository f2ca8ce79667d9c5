package chrometrace_test

import (
	"math"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jsprof/jsprof/format/internal/formattest"
	"github.com/jsprof/jsprof/internal/sourcemap"
	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/profile"
)

func run(t *testing.T, program string, args ...string) testenv.Result {
	t.Helper()
	result := testenv.Run(t, exec.Command(program, args...))
	if result.Status != 0 {
		t.Fatalf("%s: %+v", program, result)
	}
	return result
}

func TestHermesReleaseBuild(t *testing.T) {
	bin := testenv.Tool(t, "npm/engines/node_modules/hermes-engine-cli/linux64-bin")
	compile := func(script string) (folder string) {
		folder = t.TempDir()
		run(t, filepath.Join(bin, "hermesc"), "-O", "-emit-binary", "-output-source-map", "-out", filepath.Join(folder, "app.hbc"), script)
		return folder
	}
	build := compile(testenv.Workload("hermes-release.js"))
	other := compile(testenv.WriteFile(t, filepath.Join(t.TempDir(), "other.js"), "function f() {}\nf();"))
	trace := run(t, filepath.Join(bin, "hermes"), "-sample-profiling", filepath.Join(build, "app.hbc")).Stderr
	mapped := func(folders ...string) *profile.Profile {
		maps, err := sourcemap.OpenFolders(folders...)
		if err != nil {
			t.Fatal(err)
		}
		p := read.Must(t, trace)
		sourcemap.Apply(p, maps)
		return p
	}

	p, byLine := mapped(other, build), map[int32]float64{}
	for _, stack := range p.Samples.Stack {
		if f := p.FunctionOf(stack); filepath.Base(p.File(f)) == "hermes-release.js" {
			byLine[f.Line] += 1 / float64(p.Samples.Len())
		}
	}
	tolerance := 4 * math.Sqrt(0.75*0.25/float64(p.Samples.Len()))
	if math.Abs(byLine[3]-0.75) > tolerance || math.Abs(byLine[4]-0.25) > tolerance || byLine[4] == 0 {
		t.Errorf("shares by line are %v, want 0.75 and 0.25 within %.2f", byLine, tolerance)
	}

	p = mapped(other)
	if file := p.File(p.FunctionOf(p.Samples.Stack[p.Samples.Len()/2])); file != profile.URLBytecode || !strings.Contains(strings.Join(p.Notes, ""), "none of the supplied") {
		t.Errorf("the map of another build gave %s, with notes %q", file, p.Notes)
	}
}

func TestTypeScriptTrace(t *testing.T) {
	dir := t.TempDir()
	testenv.WriteFile(t, filepath.Join(dir, "a.ts"), "export const x: number = 1;")
	tsc := exec.Command(testenv.Node(t, "24"), testenv.Tool(t, "npm/programs/node_modules/typescript/lib/tsc.js"), "--lib", "es5", "--noEmit", "--generateTrace", ".", "a.ts")
	tsc.Dir = dir
	if result := testenv.Run(t, tsc); result.Status != 0 {
		t.Fatalf("%+v", result)
	}
	p, steps := formattest.ReadFile(t, read, filepath.Join(dir, "trace.json")), map[string]bool{}
	for _, stack := range p.Samples.Stack {
		if f := p.FunctionOf(stack); filepath.IsAbs(p.File(f)) && filepath.Base(p.File(f)) == "a.ts" {
			steps[f.Name] = true
		}
	}
	if !steps["createSourceFile"] || !steps["bindSourceFile"] || !steps["checkSourceFile"] {
		t.Errorf("a.ts has only %v", steps)
	}
}
