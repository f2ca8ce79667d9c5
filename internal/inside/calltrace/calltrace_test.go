package calltrace

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/profile"
)

func TestCallsWorkloadIsExact(t *testing.T) {
	truth := map[string]int64{
		"fib": 21891, "catcher>passThrough>thrower": 100, "main>catcher": 100, "catcher>afterCatch": 100, "afterCatch": 100,
		"numbers": 1, "main>step": 10, "Point": 7, "norm": 7, "double": 3, "(program)>main": 1,
	}
	for _, major := range testenv.NodeMajors {
		t.Run("node"+major, func(t *testing.T) {
			t.Parallel()
			fixture(testenv.Node(t, major), testenv.Workload("calls.js")).traceSame(t).wantCalls(t, truth)
			got := fixture(testenv.StaticNode(t, major), testenv.Workload("calls.js")).traceSame(t, "--time")
			got.wantCalls(t, truth)
			fib := got.Functions[slices.IndexFunc(got.Functions, func(f profile.Function) bool { return f.Name == "fib" })]
			if source := got.Sources[fib.Source]; fib.Line != 4 || fib.Column != 13 || source.URL != testenv.Workload("calls.js") || strings.Contains(source.Text, "$jp") {
				t.Errorf("fib is at %s:%d:%d", source.URL, fib.Line, fib.Column)
			}
		})
	}
}

func TestCallers(t *testing.T) {
	eachNode(t, func(t *testing.T, node string) {
		for _, flags := range [][]string{nil, {"--time"}} {
			got := fixture(node, "tree.mjs").traceSame(t, flags...)
			got.wantCalls(t, map[string]int64{
				"(module)>consume>outer>inner>inDelegate": 2, "consume>inConsumer": 2, "consume>outer>afterDelegate": 1, "inner": 1,
				"create>neverStarted": 1, "closer>closed>inCleanup": 1, "usesPromise>afterNativeCatch": 1,
				"waiter>afterRejection": 1, "waiter>inLoop": 2, "waiter>afterLoop": 1, "waiter": 1, "produce": 1,
				"build>Derived>Base>set size": 1, "reveal>#secret": 1, "build>[Symbol.toPrimitive]": 1, "Old.method": 1,
				"(module)>(program)": 1, "exports.helper": 1,
			})
			whole := sums(got.Profile, profile.Calls, 100, "")
			if whole["timer>inTimer"] != 5 || whole["(module)>atTopLevel"] != 1 {
				t.Errorf("something that had suspended or thrown is still a caller: %v", whole)
			}
		}
	})
}

func TestAwaitUsing(t *testing.T) {
	got := fixture(testenv.Node(t, "26"), "dispose.mjs").traceSame(t)
	got.wantCalls(t, map[string]int64{"user>afterBlock": 2})
	if whole := sums(got.Profile, profile.Calls, 100, ""); whole["(anonymous)>unrelated"] != 5 {
		t.Errorf("a function that waits for disposal is still a caller: %v", whole)
	}
}

func TestProbesDoNotShow(t *testing.T) {
	eachNode(t, func(t *testing.T, node string) {
		got := fixture(node, "language.cjs").traceSame(t)
		got.wantCalls(t, map[string]int64{"descend": 9001, "inWith": 1, "late": 1, "later": 1, "cached": 1, "sloppyAlias": 1, "twice": 1})
		if got.Status != 0 || len(got.Notes) > 0 {
			t.Errorf("status %d, notes %q\n%s", got.Status, got.Notes, got.Stderr)
		}
	})
}

func TestWorkersChildrenAndScripts(t *testing.T) {
	eachNode(t, func(t *testing.T, node string) {
		got := fixture(node, "family.cjs").traceSame(t)
		got.wantCalls(t, map[string]int64{"work": 7, "beforeSpin": 1, "inEvalWorker": 1, "inEval": 1, "main>(program)>inScript": 2, "main>(program)>inCompiled": 1})
		if len(got.Threads) < 1+11 || len(got.Notes) > 0 {
			t.Errorf("threads %v, notes %q", got.Threads, got.Notes)
		}
	})
}

func TestModuleLoaders(t *testing.T) {
	eachNode(t, func(t *testing.T, node string) {
		p := inline(t, node,
			"main.js", `import { viaLoader } from './made.txt'; import vm from 'vm'; import { required } from './requires.cjs';
				const m = new vm.SourceTextModule('(function inVM() {})()', { context: vm.createContext() });
				await m.link(() => {}); await m.evaluate();
				viaLoader(); required(); console.log(process.env.NODE_OPTIONS, globalThis.preloaded);`,
			"requires.cjs", "exports.required = require('./es.mjs').default;",
			"es.mjs", "#!/bin/sh\r\nexport default () => {}\r\n// no line break",
			"made.txt", "",
			"hooks.mjs", `export const load = (url, context, next) =>
				url.endsWith('.txt') ? { format: 'module', source: 'export function viaLoader() {}', shortCircuit: true } : next(url, context);`,
			"own preload.cjs", `(function preload() { globalThis.preloaded = true })()`,
		)
		p.args = []string{node, "--experimental-vm-modules", "--experimental-loader=./hooks.mjs", "main.js"}
		p.env = []string{`NODE_OPTIONS=--no-warnings --require "./own preload.cjs"`}
		got := p.traceSame(t)
		got.wantCalls(t, map[string]int64{"(module)>viaLoader": 1, "(module)>default": 1, "inVM": 1})
		if sums(got.Profile, profile.Calls, 1, "")["preload"] == 0 || !strings.HasSuffix(got.Stdout, "true\n") {
			t.Errorf("the user's preload was not run and traced: %s%s", got.Stdout, got.Stderr)
		}
	})
}

func TestTypeScriptThatNodeStrips(t *testing.T) {
	got := inline(t, testenv.Node(t, "24"),
		"main.mts", "import { id } from './id.cts';\nconst twice = (n: number): number => id(n) * 2;\nconsole.log(twice(2));",
		"id.cts", "function id<T>(value: T): T { return value }\nmodule.exports = { id };",
	).traceSame(t)
	got.wantCalls(t, map[string]int64{"(module)>twice>id": 1})
}

func TestTitledProfiles(t *testing.T) {
	eachNode(t, func(t *testing.T, node string) {
		got := fixture(node, "titles.cjs").traceSame(t)
		for title, want := range map[string]int64{"": 255, "outer": 6, "overlap": 28, "latest": 8, "unended": 96, "worker": 128} {
			if calls := sums(got.Profile, profile.Calls, 1, title)["f"]; calls != want {
				t.Errorf("title %q: %d calls, want %d", title, calls, want)
			}
		}
		var spans []string
		for _, marker := range got.Markers {
			spans = append(spans, fmt.Sprint(marker.Kind, marker.Count, marker.Name))
		}
		slices.Sort(spans)
		if diff := cmp.Diff([]string{"profile 1outer", "profile 1worker", "profile 2overlap", "profile 3latest", "profile 4unended"}, spans); diff != "" {
			t.Error(diff)
		}
	})
}

func TestUnparsedFileRunsUnchanged(t *testing.T) {
	eachNode(t, func(t *testing.T, node string) {
		p := inline(t, node,
			"main.cjs", `(function parsed() { for (const file of ['./natives.cjs', './broken.cjs', './clash.cjs']) try { require(file) } catch (e) { console.log(e.message) } })()`,
			"natives.cjs", `console.log(%IsSmi((function unparsed() { return 1 })()))`,
			"broken.cjs", `function f(a) { let a }`,
			"clash.cjs", `(function () { var g; label: function g() {} console.log(typeof g) })()`,
		)
		p.args = []string{node, "--allow-natives-syntax", "main.cjs"}
		got := p.traceSame(t)
		got.wantCalls(t, map[string]int64{"parsed": 1, "unparsed": 0})
		for _, name := range []string{"natives.cjs", "broken.cjs", "clash.cjs"} {
			got.wantNote(t, name+" could not be parsed")
		}
	})
}

func TestEndingsKeepTheTrace(t *testing.T) {
	const start = "Error.stackTraceLimit = 2; function f() {} for (let i = 0; i < 1000; i++) f();\n"
	endings := map[string]string{
		"exit":             `process.on('exit', f); (() => process.exit(3))()`,
		"exit in listener": `process.on('exit', () => { f(); process.exit(4) })`,
		"late job":         `const { emit } = process; process.emit = function (type) { const r = emit.apply(this, arguments); if (type === 'exit') f(); return r }`,
		"throw":            `function crash() { f(); throw new Error('crash') } crash()`,
		"rejection":        `(async () => { await f(); null.x })()`,
		"signal":           `f(); process.kill(process.pid, 'SIGKILL')`,
	}
	eachNode(t, func(t *testing.T, node string) {
		for name, ending := range endings {
			t.Run(name, func(t *testing.T) {
				p := inline(t, node, "main.cjs", start+ending)
				trace := p.traceSame
				if name == "signal" {
					trace = p.trace // its status is the shell's 137
				}
				trace(t).wantCalls(t, map[string]int64{"f": 1001})
			})
		}
	})
}

func TestTime(t *testing.T) {
	got := inline(t, testenv.Node(t, "24"), "main.cjs", `
		const block = new Int32Array(new SharedArrayBuffer(4)), spent = { inner: 0, outer: 0 };
		function inner() { const t = performance.now(); Atomics.wait(block, 0, 0, 30); spent.inner += performance.now() - t; }
		async function outer() {
			for (let i = 0; i < 5; i++) {
				inner();
				await new Promise((resolve) => setTimeout(resolve, 200));
				const t = performance.now(); Atomics.wait(block, 0, 0, 10); spent.outer += performance.now() - t;
			}
			console.log(Math.floor(spent.inner), Math.floor(spent.outer));
		}
		outer();`).trace(t, "--time")
	var inner, outer time.Duration
	if _, err := fmt.Sscan(got.Stdout, &inner, &outer); err != nil {
		t.Fatal(err, got.Stderr)
	}
	self := sums(got.Profile, profile.WallTime, 1, "")
	// On a busy machine any stretch may be longer, but a second of waiting for timers must not show.
	for name, least := range map[string]time.Duration{"inner": inner * time.Millisecond, "outer": outer * time.Millisecond} {
		if d := time.Duration(self[name]); d < least-time.Millisecond || d > least+900*time.Millisecond {
			t.Errorf("%s has %v of self time, and measured %v itself", name, d, least)
		}
	}
}

func TestTinyFunctionsHaveNoTime(t *testing.T) {
	got := inline(t, testenv.Node(t, "24"), "main.cjs", `
		const block = new Int32Array(new SharedArrayBuffer(4));
		const tiny = (x) => (Math.imul(x, 3) + 1) | 0;
		function viaGetter(o) { if ((o)) return o.slow; }
		function short() { (Atomics.wait)(block, 0, 0, 20); }
		function commented(s) { return s.codePointAt(0) === 40 /* ( */ || s === 'for'; } // (while)
		function quoted() { return '/*' + Atomics.wait(block, 0, 0, 20) + '*/'; }
		function matching() { return /'/.test(Atomics.wait(block, 0, 0, 20) + ''); }
		for (let i = 0; i < 1e5; i++) tiny(i), commented('a');
		quoted(), matching();
		viaGetter({ get slow() { return short(); } });`).trace(t, "--time")
	got.wantCalls(t, map[string]int64{"tiny": 1e5, "(program)>viaGetter>get slow>short": 1})
	got.wantNote(t, "no time of their own")
	self := sums(got.Profile, profile.WallTime, 1, "")
	if self["tiny"]+self["viaGetter"]+self["commented"] != 0 || time.Duration(min(self["short"], self["quoted"], self["matching"])) < 19*time.Millisecond {
		t.Errorf("self times %v", self)
	}
}

func TestIncludeAndExclude(t *testing.T) {
	p := inline(t, testenv.Node(t, "24"),
		"main.cjs", `(function own() { require('dep')(require('./src/a.cjs')); require('./src/a.test.cjs') })()`,
		"node_modules/dep/index.js", `module.exports = function dep(f) { f() }`,
		"src/a.cjs", "\ufeffmodule.exports = function a() {}",
		"src/a.test.cjs", `(function test() {})()`,
	)
	p.trace(t, "--exclude", "node_modules").wantCalls(t, map[string]int64{"own>a": 1, "dep": 0, "test": 1})
	p.trace(t, "--include", "./src", "--exclude", "*.test.cjs").wantCalls(t, map[string]int64{"a": 1, "own": 0, "dep": 0, "test": 0})
}

func TestPatterns(t *testing.T) {
	for pattern, want := range map[string]bool{
		"src": true, "src/": true, "rc": false, "a.js": true, "*.js": true, "src/*.js": false, "src/**/*.js": true, "lib/**/a.js": true,
		"?.js": true, "a+js": false, "app/src": true, "b.js": false,
	} {
		if got := (Filter{Include: []string{pattern}}).Matcher()("/app/src/lib/a.js"); got != want {
			t.Errorf("%q: %v", pattern, got)
		}
	}
}

func TestWideTreeIsFolded(t *testing.T) {
	got := inline(t, testenv.Node(t, "24"), "main.cjs", `
		function left(n) { if (n) left(n - 1), right(n - 1); }
		function right(n) { if (n) left(n - 1), right(n - 1); }
		left(21);`).trace(t)
	got.wantCalls(t, map[string]int64{"left": 1 << 21, "left>right": 1 << 20})
	got.wantNote(t, "folded")
}

func TestLeavesNoFile(t *testing.T) {
	// The name is too long for a Unix socket, and needs quotes in NODE_OPTIONS.
	for _, name := range []string{"tmp", strings.Repeat("long 'name' ", 10)} {
		temporary := filepath.Join(t.TempDir(), name)
		if err := os.Mkdir(temporary, 0o700); err != nil {
			t.Fatal(err)
		}
		p := inline(t, testenv.Node(t, "24"), "main.cjs", "require('module').enableCompileCache(); require('./f.cjs')", "f.cjs", "(function f() {})()")
		p.env = []string{"TMPDIR=" + temporary}
		p.trace(t).wantCalls(t, map[string]int64{"f": 1})
		if left, _ := os.ReadDir(temporary); len(left) > 0 {
			t.Errorf("left behind: %v", left)
		}
	}
}

func TestCommandWithoutNode(t *testing.T) {
	program{args: []string{testenv.Binary(t), "--help"}}.traceSame(t).wantNote(t, "No Node.js process")
}
