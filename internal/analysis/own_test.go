package analysis_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/internal/analysis/analysistest"
	"github.com/jsprof/jsprof/profile"
)

// charged lists the rows with self weight, and what that went to: "audit 7 (lodash 5)".
func charged(p *profile.Profile) string {
	var rows []string
	for _, r := range table(p, analysis.ByFunction) {
		text := fmt.Sprintf("%s %d", r.Name, r.Self/ms)
		for _, part := range r.WentTo.Sorted() {
			text += fmt.Sprintf(" (%s %d)", part.Name, part.Weight/ms)
		}
		if r.Self != 0 {
			rows = append(rows, text)
		}
	}
	return strings.Join(rows, ", ")
}

func TestOwnCodeIsChargedWithWhatItCalls(t *testing.T) {
	const audit, lodash = "audit@/app/audit.js:1:1;", "each@/app/node_modules/lodash/each.js:1:1"
	for stack, want := range map[string]string{
		audit:                                                       "audit 1",
		audit + lodash + ";Map.get kind=builtin":                    "audit 1 (lodash 1)",
		audit + "forEach kind=builtin;" + lodash:                    "audit 1 (lodash 1)",
		audit + lodash + ";back@/app/packages/a/b.js:1:1":           "back 1",
		audit + "JSON.parse kind=builtin":                           "audit 1 (JSON.parse 1)",
		audit + "Scavenge kind=native category=gc":                  "audit 1 (garbage collection 1)",
		audit + "Compile kind=native category=compile":              "audit 1 (compiling 1)",
		audit + "test kind=builtin;RegExp:secret kind=regexp":       "audit 1 (regular expressions 1)",
		audit + "update@node:internal/crypto/hash:9:1;up kind=host": "audit 1 (node:crypto 1)",
		audit + "secret":                                            "audit 1 (generated code 1)",
		"run@node:internal/main:9:1;" + lodash:                      "(lodash) 1",
		"(truncated);" + lodash:                                     "(truncated) 1 (lodash 1)",
		"run@node:internal/main:9:1":                                "(node:) 1",
		"Job kind=native category=compile;f":                        "(no file) 1",
	} {
		p, err := (&analysis.Filter{Frames: analysis.OwnFrames}).Apply(analysistest.New().Run(1, stack).Profile)
		if err != nil {
			t.Fatal(err)
		}
		check(t, []string{stack, charged(p)}, []string{stack, want})
	}
}

func TestWhichScriptsAreOwn(t *testing.T) {
	own := analysis.Own{"@acme/*", "node_modules/left/src/"}
	for source, want := range map[profile.Source]bool{
		{URL: "/repo/packages/ui/a.js", Package: "ui"}:      true,
		{URL: "webpack://shop/./src/a.ts", Package: "shop"}: true,
		{URL: "https://shop.example/app.js"}:                true,
		{URL: "/repo/node_modules/@acme/ui/a.js"}:           true,
		{URL: "/repo/node_modules/left/src/a.js"}:           true,
		{URL: "/repo/node_modules/left/a.js"}:               false,
		{URL: `C:\repo\node_modules\left\a.js`}:             false,
		{URL: "webpack://next/./src/a.ts", Package: "next"}: false,
		{URL: "/repo/vendor.js", Ignored: true}:             false,
		{URL: "/repo/.pnp.cjs"}:                             false,
		{URL: "https://jsr.io/@std/path/1.0.0/join.ts"}:     false,
		{URL: "ext:core/01_core.js"}:                        false,
		{URL: "internal/modules/cjs/loader.js"}:             false,
	} {
		p := &profile.Profile{Sources: []profile.Source{{}, source, {URL: "/repo/node_modules/next/dist/a.js"}}}
		if got := own.Sources(p)[1]; got != want {
			t.Errorf("%s is own: %v", source.URL, got)
		}
	}
}

func TestAThreadThatRunsOnlyDependenciesRunsJavaScript(t *testing.T) {
	b := analysistest.New().Run(1, "f@/a.js:1:5").On(2, "worker").Run(1, "g@/node_modules/g/g.js:1:5").On(3, "helper").Run(1, "(garbage collector)")
	check(t, analysis.ScriptThreads(analysis.Own(nil).Fold(b.Profile))[1:], []bool{true, true, false})
}

func TestATraceCountsOnlyAFunctionsOwnCalls(t *testing.T) {
	b := analysistest.New(profile.WallTime, profile.Calls).Add("f@/a.js:1:5", ms, 2).Add("f@/a.js:1:5;g@/node_modules/g/g.js:1:5", ms, 50)
	row := table(analysis.Own(nil).Fold(b.Profile), analysis.ByFunction)[0]
	check(t, []int64{row.Self, row.Calls}, []int64{2 * ms, 2})
}

const (
	cjs      = "@node:internal/modules/cjs/loader:9:9;"
	esm      = "@node:internal/modules/esm/loader:9:9;"
	required = "require@node:internal/modules/helpers:9:9;Module._load" + cjs
	compiled = "Module._compile" + cjs
)

// modules lists each module as "file resolving/reading/compiling/evaluating=total < importers".
func modules(p *profile.Profile, files analysis.ModuleFiles) []string {
	var rows []string
	for _, r := range table(analysis.NameLoading(p, files), analysis.ByModule) {
		at := r.Module.Phases
		round := func(weight int64) int64 { return (weight + ms/2) / ms }
		text := fmt.Sprintf("%s %d/%d/%d/%d=%d", r.Name, round(at[0]), round(at[1]), round(at[2]), round(at[3]), round(r.Total))
		for _, importer := range r.Module.Importers {
			text += fmt.Sprintf(" < %s:%d", importer.File, importer.Line)
		}
		if r.Self > ms {
			rows = append(rows, text)
		}
	}
	return rows
}

func TestCommonJSIsChargedToTheModuleThatLoads(t *testing.T) {
	b := analysistest.New()
	b.Texts["/app/main.js"] = "const big = require('big'), fs = require('fs');\nrequire('./quiet');\nrequire(name);"
	main := func(line, column int) string {
		return fmt.Sprintf("Module._load%s%s(module)@/app/main.js:1:1 line=%d column=%d;", cjs, compiled, line, column)
	}
	const big = compiled + "(module)@/app/node_modules/big/index.js:1:1 line=7;"
	b.Run(2, main(1, 13)+required+"Module._resolveFilename"+cjs).
		Run(3, main(1, 13)+required+"readFileSync@node:fs:9:9;read kind=host").
		Run(50, main(1, 13)+required+compiled+"wrapSafe"+cjs).
		Run(10, main(1, 13)+required+"Module._extensions..js"+cjs+compiled+"transform@/app/node_modules/hook/a.js:5:5").
		Run(20, main(1, 13)+required+big).
		Run(9, main(1, 13)+required+big+required+compiled+"(module)@/app/node_modules/inner/a.js:1:1").
		Run(4, main(1, 34)+required+"compileForInternalLoader@node:internal/bootstrap/realm:9:9").
		Run(30, main(2, 1)+required+compiled).
		Run(6, main(3, 1)+required+compiled).
		Run(5, "onTimer@/app/main.js:9:9")
	check(t, modules(b.Profile, nil), []string{
		"/app/node_modules/big/index.js 2/3/60/20=94 < /app/main.js:1",
		"/app/quiet 0/0/30/0=30 < /app/main.js:2",
		"/app/node_modules/inner/a.js 0/0/0/9=9 < /app/main.js:1 < /app/node_modules/big/index.js:7",
		"(unidentified modules) 0/0/6/0=6",
		"(not loading) 0/0/0/0=5",
		"node:fs 0/0/4/0=4 < /app/main.js:1",
	})
	check(t, summary(table(analysis.NameLoading(b.Profile, nil), analysis.ByPackage)[:3]), "big 75/94, (app) 35/139, hook 10/10")
}

// texts stands for a disk on which every specifier is a file's name.
type texts map[string]string

func (f texts) Resolve(_, specifier string, _ bool) string { return "/" + specifier }
func (f texts) Head(file string) (string, int64)           { return f[file], int64(len(f[file])) }

func TestESModulesShareTheLoadersTimeBySize(t *testing.T) {
	b := analysistest.New()
	b.Meta.Program, b.Texts["/big"] = "node main", "export default 1;"+strings.Repeat(" ", 3e6)
	b.Run(100, "link"+esm+"moduleStrategy"+esm+"ModuleWrap kind=host").Run(20, "run"+esm+"evaluate kind=host;(module)@/big:1:1")
	disk := texts{"/main": "import 'mid';", "/mid": "//\nexport * from 'big';\nimport 'quiet';\nimport('never');", "/quiet": strings.Repeat(" ", 1e6), "/never": strings.Repeat(" ", 9e6)}
	check(t, modules(b.Profile, disk), []string{"/big 0/0/75/20=95 < /main:1 < /mid:2", "/quiet 0/0/25/0=25 < /main:1 < /mid:3"})

	// A small module is not blamed for what one that left no trace must have taken.
	b.Sources[b.FunctionOf(b.Samples.Stack[100]).Source].Text = "export default 1;"
	check(t, modules(b.Profile, nil), []string{"(unidentified modules) 0/0/99/0=99", "/big 0/0/1/20=21"})
}

func TestNamingLoadsKeepsEverySampleAndItsWeight(t *testing.T) {
	frames := strings.Split(required+compiled+"link"+esm+"ModuleWrap kind=host;(module)@/a:1:1;(module)@/b:1:1 line=1;(module)@node:fs:1:1;f@/a:5:5 line=1;(truncated);Scavenge kind=native category=gc", ";")
	for seed := range uint64(300) {
		random, b := rand.New(rand.NewPCG(seed, 0)), analysistest.New(profile.CPUTime, profile.SampleCount)
		if seed%2 == 0 {
			b = analysistest.New()
		}
		b.Meta.Program, b.Texts["/a"], b.Texts["/b"] = "node c", "import 'b'; require('c')", "import 'a'; import 'c'"
		for range 20 {
			var stack []string
			for range random.IntN(9) {
				stack = append(stack, frames[random.IntN(len(frames))])
			}
			b.Add(strings.Join(stack, ";"), random.Int64N(3*ms), 1)
		}
		folded := analysis.Fold(b.Profile)
		original, want := fmt.Sprint(*folded), analysis.Weigh(folded)
		named := analysis.NameLoading(folded, texts{"/c": "import 'c'; import 'b'"})
		for _, p := range []*profile.Profile{named, analysis.Own(nil).Fold(named)} {
			if err := p.Validate(); err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
			var sum int64
			for _, row := range table(p, analysis.ByModule) {
				sum += row.Self
			}
			check(t, []int64{analysis.Weigh(p).Samples, sum}, []int64{want.Samples, want.Weight})
		}
		check(t, fmt.Sprint(*folded), original)
		slowly := slices.DeleteFunc(table(analysis.Own(nil).Fold(named), analysis.ByFunction), func(r analysis.Row) bool { return r.Source == 0 || r.Self == 0 })
		check(t, fmt.Sprint(analysis.Weigh(named).OwnRows(nil)), fmt.Sprint(slowly))
	}
}

func TestProcessesAreToldApartByTheirScripts(t *testing.T) {
	b := analysistest.New()
	for pid, script := range map[int]string{7: "/app/api.js", 8: "/app/jobs.js"} {
		b.Next.Thread = b.Thread(profile.Thread{PID: pid, TID: pid, Name: "MainThread", Process: "node"})
		b.Run(pid, "(module)@/node_modules/pm2/Container.js:1:1").Run(1, "(module)@/node_modules/pm2/Container.js:1:1;(module)@"+script+":1:1")
		b.Next.Thread = b.Thread(profile.Thread{PID: pid, TID: 10 * pid, Name: "V8Worker", Process: "node"})
		b.Run(2, "(garbage collector)")
	}
	var got []string
	for _, r := range table(b.Profile, analysis.ByProcess) {
		got = append(got, fmt.Sprint(r.Thread.PID, " ", r.Name, " ", r.File, " ", r.Self/ms))
	}
	check(t, got, []string{"8 node /app/jobs.js 11", "7 node /app/api.js 10"})
}
