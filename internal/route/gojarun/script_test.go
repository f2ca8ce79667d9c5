package gojarun_test

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/jsprof/jsprof/format"
	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/profile"
)

// folder holds scripts, and the recording that was made last.
type folder struct {
	t    *testing.T
	path string
}

const output = "out.jsprof"

// newFolder takes pairs of a name and a text.
func newFolder(t *testing.T, files ...string) folder {
	path, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	f := folder{t, filepath.Join(path, "a folder")}
	for file := range slices.Chunk(append(files, "package.json", "{}"), 2) {
		name := filepath.Join(f.path, file[0])
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(file[1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return f
}

func (f folder) command(subcommand string, args ...string) *exec.Cmd {
	command := exec.Command(testenv.Binary(f.t), append([]string{subcommand, "-o", output}, args...)...)
	command.Dir = f.path
	return command
}

func (f folder) run(subcommand string, args ...string) testenv.Result {
	f.t.Helper()
	return testenv.Run(f.t, f.command(subcommand, args...))
}

func (f folder) succeed(subcommand string, args ...string) testenv.Result {
	f.t.Helper()
	result := f.run(subcommand, args...)
	if result.Status != 0 {
		f.t.Fatalf("jsprof %s %q: exit status %d\n%s", subcommand, args, result.Status, result.Stderr)
	}
	return result
}

func (f folder) profile() *profile.Profile {
	f.t.Helper()
	p, err := format.ReadFile(filepath.Join(f.path, output))
	if err != nil {
		f.t.Fatal(err)
	}
	return p
}

type row struct {
	Name, File  string
	Line, Calls int
	Self, Total float64
}

func (f folder) rows(flags ...string) []row {
	f.t.Helper()
	var report struct{ Rows []row }
	result := testenv.JSProf(f.t, append([]string{"report", "--json", filepath.Join(f.path, output)}, flags...)...)
	if err := json.Unmarshal([]byte(result.Stdout), &report); err != nil {
		f.t.Fatal(err)
	}
	return report.Rows
}

// calls returns the counts by "name file:line", for the functions that have a file.
func (f folder) calls(flags ...string) map[string]int {
	calls := map[string]int{}
	for _, r := range f.rows(flags...) {
		if r.File != "" && r.Calls > 0 {
			calls[fmt.Sprintf("%s %s:%d", r.Name, filepath.Base(r.File), r.Line)] = r.Calls
		}
	}
	return calls
}

// paths adds up a column by whole stacks, named as "outer>inner".
func (f folder) paths(column profile.ValueType) map[string]int64 {
	return testenv.SumChains(f.profile(), column, math.MaxInt, "")
}

// checkShares checks the shares of the stacks that start in certain ways.
func (f folder) checkShares(truth map[string]float64) {
	f.t.Helper()
	p := f.profile()
	paths := f.paths(p.Meta.ValueTypes[0])
	for prefix, want := range truth {
		var part int64
		for path, weight := range paths {
			if strings.HasPrefix(path, prefix) {
				part += weight
			}
		}
		testenv.CheckShare(f.t, fmt.Sprintf("%.50s", prefix), float64(part), testenv.WallTally(p), want)
	}
}

func TestNestedCallsGetTheirShares(t *testing.T) {
	f := newFolder(t)
	f.succeed("record", "--rate", "5000", testenv.Workload("inlined.js"))
	f.checkShares(map[string]float64{"(program)>outer>middle>light": 0.25, "(program)>outer>middle>heavy": 0.75})
}

func TestSamplesDoNotLockOntoPeriodicWork(t *testing.T) {
	testenv.Needs(t, "a clock and timers that are finer than a millisecond")
	// The work has the period of the default rate, so only time can give more samples.
	f := newFolder(t, "a.js", testenv.EditedWorkload(t, "periodic.js", "+ 3000", "+ 16000"))
	f.succeed("record", "a.js")
	f.checkShares(map[string]float64{"(program)>firstHalf": 0.5, "(program)>secondHalf": 0.5})
}

func TestDeepStacksAreWhole(t *testing.T) {
	deep := "(program)>entry>" + strings.Repeat("descend>", 1500) + "bottom"
	f := newFolder(t)
	f.succeed("record", testenv.Workload("deep.js"))
	f.checkShares(map[string]float64{deep: 1})
	for path := range f.paths(f.profile().Meta.ValueTypes[0]) {
		if strings.HasSuffix(path, "bottom") && path != deep {
			t.Fatalf("a sample in bottom has %d frames", strings.Count(path, ">")+1)
		}
	}
}

func TestTheExampleAndItsSummary(t *testing.T) {
	example := testenv.Root("examples", "raytracer.js")
	result := newFolder(t).succeed("record", example)
	opening, table, _ := strings.Cut(strings.TrimSpace(result.Stderr), "\n")
	if !strings.Contains(opening, "goja") || !strings.Contains(opening, "jsprof record -- node ") || !strings.Contains(opening, "raytracer.js") {
		t.Errorf("the summary opens with %q", opening)
	}
	if !strings.Contains(table, "raytracer.js:") || !strings.Contains(result.Stdout, "rays for each character") {
		t.Errorf("the output is\n%s\n%s", result.Stdout, result.Stderr)
	}
}

const busy = "for (const end = Date.now() + 500; Date.now() < end; ) for (let i = 0; i < 1e4; i++);"

var modules = []string{
	"main.ts", `import type { Stats } from 'node:fs';
import { Box } from './box';
import { work as other } from 'dependency';
interface Unused { size: number }
function work(spin: boolean): void {
  if (spin) ` + busy + `
}
async function* values() { yield 1; }
export const spin = process.argv[2] === 'spin';
work(spin); other(spin); new Box(spin).size;
for await (const value of values()) console.log(value, (function (this: unknown) { return this })());
`,
	"box.ts", "\ufeffexport class Box {\r\n  constructor(private spin: boolean) {}\r\n  get size(): number {\r\n    if (this.spin) " + busy + "\r\n    return 1;\r\n  }\r\n}\r\n",
	"node_modules/dependency/index.js", "\n\nexport function work(spin) {\n  if (spin) " + busy + "\n}\n",
}

func TestModulesShowTheirOwnFilesAndLines(t *testing.T) {
	f := newFolder(t, modules...)
	if got := f.succeed("record", "--wall", "main.ts", "spin").Stdout; got != "1 undefined\n" {
		t.Errorf("the output is %q", got)
	}
	rows := f.rows("--by", "line")
	for _, want := range []row{{Name: "work", File: "main.ts", Line: 6}, {Name: "get size", File: "box.ts", Line: 4}, {Name: "work", File: "node_modules/dependency/index.js", Line: 4}} {
		if !slices.ContainsFunc(rows, func(r row) bool {
			return r.Name == want.Name && filepath.FromSlash(r.File) == filepath.Join(f.path, want.File) && r.Line == want.Line
		}) {
			t.Errorf("%+v is not among %+v", want, rows)
		}
	}
}

func TestTraceFiltersModules(t *testing.T) {
	f := newFolder(t, modules...)
	f.succeed("trace", "--exclude", "main.ts", "main.ts")
	if diff := cmp.Diff(map[string]int{"Box box.ts:2": 1, "get size box.ts:3": 1, "work index.js:3": 1}, f.calls()); diff != "" {
		t.Error(diff)
	}
	f.succeed("trace", "--include", "*.ts", "--exclude", "./box.ts", "main.ts")
	if calls := f.calls(); calls["(module) main.ts:1"] != 1 || calls["work main.ts:5"] != 1 || calls["values main.ts:8"] != 1 || calls["Box box.ts:2"]+calls["work index.js:3"] != 0 {
		t.Errorf("calls are %v", calls)
	}
}

func TestCallsGivesItsExactTruth(t *testing.T) {
	want := map[string]int{
		"fib": 21891, "thrower": 100, "passThrough": 100, "catcher": 100, "afterCatch": 100, "numbers": 1, "step": 10,
		"Point": 7, "norm": 7, "double": 3, "main": 1, "(program)": 1, "console.log": 1,
	}
	for _, flags := range [][]string{nil, {"--time"}} {
		f := newFolder(t)
		if got := f.succeed("trace", append(flags, testenv.Workload("calls.js"))...).Stdout; got != "6765 100 45 35 12\n" {
			t.Errorf("the output is %q", got)
		}
		got := map[string]int{}
		for _, r := range f.rows() {
			got[r.Name] = r.Calls
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(flags, diff)
		}
		if n := f.paths(profile.Calls)["(program)>main>catcher>afterCatch"]; n != 100 {
			t.Errorf("%v: afterCatch is below catcher %v times", flags, n)
		}
	}
}

func TestTitlesSelect(t *testing.T) {
	f := newFolder(t, "a.js", "function a() {"+busy+"}\nfunction b() {"+busy+"}\n"+
		"a(); console.profile('x'); b(); console.profile('y'); b(); console.profileEnd('x'); performance.mark('m'); a()")
	f.succeed("trace", "a.js")
	for title, want := range map[string]map[string]int{"x": {"b a.js:2": 2}, "y": {"a a.js:1": 1, "b a.js:2": 1}} {
		if diff := cmp.Diff(want, f.calls("--title", title)); diff != "" {
			t.Error(title, diff)
		}
	}
	f.succeed("record", "--wall", "a.js")
	rows := f.rows("--title", "x")
	if !slices.ContainsFunc(rows, func(r row) bool { return r.Name == "b" }) || slices.ContainsFunc(rows, func(r row) bool { return r.Name == "a" }) {
		t.Errorf("the title x has %+v", rows)
	}
	var markers []string
	for _, m := range f.profile().Markers {
		markers = append(markers, m.Kind.String()+" "+m.Name)
	}
	if diff := cmp.Diff([]string{"profile x", "event m", "profile y"}, markers); diff != "" {
		t.Error(diff)
	}
}

func TestWaitingShowsOnlyWithWall(t *testing.T) {
	f := newFolder(t, "a.js", "setTimeout(() => {}, 500)")
	for flag, want := range map[string]bool{"--wall": true, "--wall=false": false} {
		f.succeed("record", flag, "a.js")
		if got := slices.ContainsFunc(f.profile().Functions, func(f profile.Function) bool { return f.Name == profile.NameIdle }); got != want {
			t.Errorf("%s: idle is shown: %v", flag, got)
		}
	}
}

func TestScriptsRunAsUnderNode(t *testing.T) {
	for name, text := range map[string]string{
		"console.js": `class P { x = 1 } console.log('a', 1, -0, 2n, null, undefined, true, Symbol('s'), ['it', [1]], {a: {b: {c: {d: 1}}}, 'x-y': []}, new P, {});
			console.log(new Map([[1, 'a']]), new Set([1]), /a/g, new Date(0), function f() {}, () => {}, new Uint8Array(2));
			console.log('%s=%d %i %j %% %o', 'a', 1.5, 2.5, {b: 1}, 3, 'rest', '%s'); console.log('100%'); console.log();
			console.group('g'); console.info('a\nb'); console.groupEnd(); console.count(); console.count(); process.stdout.write('end')`,
		"timers.js": `const log = console.log; clearTimeout(setTimeout(log, 1, 'never')); setTimeout(log, 1e9).unref();
			setImmediate(() => {
				log('immediate'); Promise.resolve('job').then(log); setTimeout(log, 20, 'late', 1);
				setTimeout(() => { let n = 0; const i = setInterval(() => { log(n); if (++n === 3) clearInterval(i) }, 1) }, 20);
			});
			queueMicrotask(() => log('microtask')); log('first')`,
		"main.cjs":      `#!/usr/bin/env node` + "\n" + `if (require.main === module) console.log(require('./helper.cjs'), require('./package.json'), process.argv.slice(2)); return`,
		"fallback.js":   `try { require('no-such-package') } catch { console.log('fell back') }`,
		"no-extension":  `async function* g() { yield 1 } g().next().then(r => console.log(r.value))`,
		"exit.js":       `process.exitCode = 3; try { process.exit() } finally { console.log('never') }`,
		"exit-code.js":  `process.exitCode = 4`,
		"throws.js":     `setTimeout(() => { throw new Error('x') }); setTimeout(console.log, 100, 'never')`,
		"rejects.js":    `Promise.reject(1).catch(() => {}); Promise.reject(new Error('x'))`,
		"overflows.js":  `(function f() { f() })()`,
		"unsettled.mjs": `await new Promise(() => {})`,
		"empty.js":      ``,
	} {
		f := newFolder(t, name, text, "helper.cjs", `module.exports = require.main === module`)
		node := exec.Command(testenv.Node(t, "24"), name, "an argument")
		node.Dir, node.Env = f.path, []string{"NO_COLOR=1"}
		want := testenv.Run(t, node)
		for _, subcommand := range []string{"record", "trace"} {
			if got := f.run(subcommand, name, "an argument"); got.Stdout != want.Stdout || got.Status != want.Status {
				t.Errorf("%s %s ends with %d, want %d\n%s\n%s", subcommand, name, got.Status, want.Status, cmp.Diff(want.Stdout, got.Stdout), got.Stderr)
			}
			f.profile()
		}
	}
}

func TestErrorsSayWhatToDo(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"my app.mjs", `import fs from 'node:fs'; fs.x`, `needs the module "node:fs", which the embedded engine lacks; run it under Node.js:` + "\njsprof record -- node 'my app.mjs'"},
		{"a.js", `require('path')`, `needs the module "path", which the embedded engine lacks; run it under Node.js:` + "\njsprof record -- node a.js"},
		{"a.js", `Buffer.from('')`, "Uncaught ReferenceError: Buffer is not defined\n    at "},
		{"a.js", "\nlet x = ;", `a.js:2:9: Unexpected ";"`},
		{"a.ts", `import './gone'`, `a.ts:1:8: Could not resolve "./gone"`},
		{"a.ts", "type T = 1;\nfunction f(): T { throw new Error('\\x1b[2J') }\nf()", "a folder/a.ts:2:"},
		{"a.js", `throw { get a() { throw 1 } }`, "Uncaught error"},
		{"other.js", ``, "reading the script: open a.js"},
	} {
		name := strings.Replace(c.name, "other", "a", 1)
		if got := newFolder(t, c.name, c.text).run("record", name); got.Status != 1 || !strings.Contains(filepath.ToSlash(got.Stderr), c.want) || strings.Contains(got.Stderr, "\x1b") {
			t.Errorf("%s ends with %d and\n%s\nwant %s", c.text, got.Status, got.Stderr, c.want)
		}
	}
}

func TestTheScriptOutlivesItsRecording(t *testing.T) {
	f := newFolder(t, "a.js", `setTimeout(() => { console.log('done'); process.exit(7) }, 3000)`)
	if got := f.run("record", "--wall", "--duration", "100ms", "a.js"); got.Status != 7 || got.Stdout != "done\n" || f.profile().Meta.Duration > 2900*time.Millisecond {
		t.Errorf("got %+v, and a recording of %v", got, f.profile().Meta.Duration)
	}
}

func TestAStuckScriptLeavesItsRecording(t *testing.T) {
	for _, subcommand := range []string{"record", "trace"} {
		for signal, status := range map[os.Signal]int{os.Kill: -1, os.Interrupt: 130} {
			if runtime.GOOS == "windows" {
				if signal == os.Interrupt {
					continue // Windows cannot send it to one process
				}
				status = 1
			}
			f := newFolder(t, "a.js", `(function stuck() { for (;;); })()`)
			hasStuck := func() bool {
				p, err := format.ReadFile(filepath.Join(f.path, output))
				return err == nil && slices.ContainsFunc(p.Samples.Stack, func(s profile.StackID) bool { return p.FunctionOf(s).Name == "stuck" })
			}
			command := f.command(subcommand, "a.js")
			if err := command.Start(); err != nil {
				t.Fatal(err)
			}
			for deadline := time.Now().Add(time.Minute); !hasStuck() && time.Now().Before(deadline); {
				time.Sleep(50 * time.Millisecond)
			}
			if err := command.Process.Signal(signal); err != nil {
				t.Error(err, command.Process.Kill())
			}
			if err := command.Wait(); command.ProcessState.ExitCode() != status || !hasStuck() {
				t.Errorf("%s after %v: %v; the function is in the file: %v", subcommand, signal, err, hasStuck())
			}
		}
	}
}
