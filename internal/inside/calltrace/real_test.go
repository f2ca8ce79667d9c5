package calltrace

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/profile"
)

// Prints the calls that V8 counted itself, for each name that a function of the compiler has.
const readCoverage = `
const fs = require('fs'), calls = Object.create(null);
const { result } = JSON.parse(fs.readFileSync('coverage/' + fs.readdirSync('coverage')[0]));
for (const f of result.find(({ url }) => url.endsWith('_tsc.js')).functions) calls[f.functionName] = (calls[f.functionName] ?? 0) + f.ranges[0].count;
for (const name in calls) console.log(calls[name], name);`

func TestTypeScriptCompiler(t *testing.T) {
	t.Parallel()
	node, tsc := testenv.Node(t, "24"), testenv.Tool(t, "npm/programs/node_modules/typescript/lib/_tsc.js")
	p := inline(t, node, "a.ts", `
		enum Color { Red, Green }
		export class Box<T> { constructor(private value: T) {} async *items() { yield this.value ?? Color.Red; } }
		export const wrong: number = "text";`,
		"coverage.cjs", readCoverage)
	p.args = []string{node, tsc, "a.ts", "--target", "es2015", "--declaration", "--sourceMap", "--lib", "es2018", "--skipLibCheck", "--typeRoots", "none", "--outDir", "out"}
	emitted := func() map[string]string {
		files := map[string]string{}
		for _, name := range []string{"a.js", "a.d.ts", "a.js.map"} {
			text, err := os.ReadFile(filepath.Join(p.dir, "out", name))
			if err != nil {
				t.Fatal(err)
			}
			files[name] = string(text)
		}
		os.RemoveAll(filepath.Join(p.dir, "out"))
		return files
	}
	covered := p
	covered.env = []string{"NODE_V8_COVERAGE=coverage"}
	plain, plainFiles := testenv.Run(t, covered.command()), emitted()
	got := p.trace(t)
	if diff := cmp.Diff(plain, got.Result) + cmp.Diff(plainFiles, emitted()); diff != "" || !strings.Contains(got.Stdout, "TS2322") {
		t.Errorf("-plain +traced:\n%s\n%s", diff, got.Stdout)
	}

	calls, compared := sums(got.Profile, profile.Calls, 1, ""), 0
	for line := range strings.Lines(testenv.Run(t, program{dir: p.dir, args: []string{node, "coverage.cjs"}}.command()).Stdout) {
		count, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		// Functions with no name of their own may be called otherwise there.
		if have, ok := calls[name]; ok && count != "0" {
			if compared++; strconv.FormatInt(have, 10) != count {
				t.Errorf("%s: %d calls, and V8 counted %s", name, have, count)
			}
		}
	}
	if compared < len(calls)*95/100 || compared < 1000 {
		t.Errorf("only %d of %d functions were compared", compared, len(calls))
	}
}

func TestPackagesOwnSuites(t *testing.T) {
	modules := testenv.Tool(t, "npm/suites/node_modules")
	tape := filepath.Join(modules, "tape", "bin", "tape")
	eachNode(t, func(t *testing.T, node string) {
		for name, function := range map[string]string{"minimist": "setKey", "fastq": "release"} {
			got := program{dir: filepath.Join(modules, name), args: []string{node, tape, "test/*.js"}}.traceSame(t)
			if got.Status != 0 || !strings.Contains(got.Stdout, "\n# ok") || sums(got.Profile, profile.Calls, 1, "")[function] == 0 || len(got.Notes) > 0 {
				t.Errorf("%s: status %d, notes %q\n%s%s", name, got.Status, got.Notes, got.Stdout, got.Stderr)
			}
		}
	})
}

func TestNodesTestRunner(t *testing.T) {
	eachNode(t, func(t *testing.T, node string) {
		p := inline(t, node, "a.test.mjs", `import test from 'node:test'; test('passes', function inTest() {})`)
		p.args = []string{node, "--test", "--test-reporter=dot"}
		p.traceSame(t).wantCalls(t, map[string]int64{"inTest": 1})
	})
}

func TestSkimmingFindsEveryFunction(t *testing.T) {
	t.Parallel()
	modules := testenv.Tool(t, "npm/programs/node_modules")
	got := testenv.Run(t, fixture(testenv.Node(t, "24"), "skim.cjs", filepath.Join(modules, "terser"), filepath.Join(modules, "prettier")).command())
	if functions, err := strconv.Atoi(strings.TrimSpace(got.Stdout)); err != nil || functions < 10000 {
		t.Errorf("%s%s", got.Stdout, got.Stderr)
	}
}
