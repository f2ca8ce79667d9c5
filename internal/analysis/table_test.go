package analysis_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/internal/analysis/analysistest"
	"github.com/jsprof/jsprof/profile"
)

const ms = int64(time.Millisecond)

// summary gives each row as "name self/total", in milliseconds.
func summary(rows []analysis.Row) string {
	var parts []string
	for _, r := range rows {
		parts = append(parts, fmt.Sprintf("%s %d/%d", r.Name, r.Self/ms, r.Total/ms))
	}
	return strings.Join(parts, ", ")
}

func table(p *profile.Profile, by analysis.By) []analysis.Row {
	return analysis.Weigh(p).Table(by).Rows
}

func check[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestRecursionCountsOnceAndTiesSortByName(t *testing.T) {
	b := analysistest.New().Run(2, "main;fib;fib;fib").Run(1, "main;fib;b;fib;a").Run(1, "main;fib;b").Run(1, "")
	check(t, summary(table(b.Profile, analysis.ByFunction)), "fib 2/4, (no stack) 1/1, a 1/1, b 1/2, main 0/4")
}

func TestEachGrouping(t *testing.T) {
	b := analysistest.New().
		Run(4, "main@/app/a.js:1:1 line=9;get@/app/node_modules/@s/p/x.js:2:5 line=3 optimized").
		Run(2, "main@/app/a.js:1:1 line=9;get@/app/node_modules/@s/p/x.js:2:5 line=4 interpreter").
		On(2, "worker").Run(1, "main@/app/a.js:1:1 line=8;parse kind=builtin category=gc")
	for by, want := range map[analysis.By]string{
		analysis.ByLine:     "get 4/4, get 2/2, parse 1/1, main 0/1, main 0/6",
		analysis.ByFile:     "/app/node_modules/@s/p/x.js 6/6, (built-in) 1/1, /app/a.js 0/7",
		analysis.ByPackage:  "@s/p 6/6, (built-in) 1/1, (app) 0/7",
		analysis.ByCategory: "javascript 6/6, gc 1/1",
		analysis.ByTier:     "optimized 4/4, interpreter 2/2, (none) 1/1",
		analysis.ByThread:   "node 6/6, worker 1/1",
	} {
		t.Run(string(by), func(t *testing.T) { check(t, summary(table(b.Profile, by)), want) })
	}
}

func TestBytecodeRowsKnowTierAndHolder(t *testing.T) {
	b := analysistest.New().
		Run(3, "outer optimized osr;middle optimized inlined;leaf line=4 bytecode=0 optimized inlined").
		Run(2, "other optimized;leaf line=4 bytecode=0 optimized inlined").
		Run(1, "other optimized;leaf line=4 bytecode=7 baseline")
	var got []analysis.Code
	for _, r := range table(b.Profile, analysis.ByBytecode)[:3] {
		got = append(got, *r.Code)
	}
	check(t, got, []analysis.Code{
		{Bytecode: 0, Tier: profile.TierOptimized, InlinedInto: "outer"},
		{Bytecode: 0, Tier: profile.TierOptimized, InlinedInto: "other"},
		{Bytecode: 7, Tier: profile.TierBaseline},
	})
}

func TestScriptsWithOneURLAndRealmsStayApart(t *testing.T) {
	b := analysistest.New()
	b.Texts["a.js"] = "old"
	b.Run(3, "f@a.js:1:1").Run(2, "f@a.js:1:1 realm=1")
	b.Texts["a.js"] = "new"
	b.Run(1, "f@a.js:1:1")
	var got [][2]int
	for _, r := range table(b.Profile, analysis.ByFunction) {
		got = append(got, [2]int{int(r.Version), int(r.Realm)})
	}
	check(t, got, [][2]int{{1, 0}, {1, 1}, {2, 0}})
	check(t, summary(table(analysis.MergeRealms(b.Profile), analysis.ByFunction)), "f 5/5, f 1/1")
	check(t, summary(table(b.Profile, analysis.ByFile)), "a.js 5/5, a.js 1/1")
}

func TestARenamedThreadIsOneRow(t *testing.T) {
	b := analysistest.New().Run(1, "start").On(1, "MainThread").Run(2, "f").On(2, "other").Run(1, "g")
	p, err := (&analysis.Filter{Threads: []string{"MainThread"}}).Apply(b.Profile)
	if err != nil {
		t.Fatal(err)
	}
	check(t, summary(table(p, analysis.ByThread)), "MainThread 3/3")
}

func TestPackageOf(t *testing.T) {
	for url, want := range map[string]string{
		"/app/node_modules/lodash/fp/map.js":                              "lodash",
		"node_modules/a/node_modules/@b/c/index.js":                       "@b/c",
		"/app/node_modules/.pnpm/@b+c@1.2.3/node_modules/@b/c/index.js":   "@b/c",
		"/app/.yarn/cache/ms-npm-2.1.3-81ff.zip/node_modules/ms/index.js": "ms",
		"file:///app/node_modules/%40b/c/index.mjs":                       "@b/c",
		`C:\app\node_modules\ms\index.js`:                                 "ms",
		"node:internal/modules/cjs/loader":                                "node:",
		"https://example.com:8080/main.js":                                "example.com:8080",
		"/app/my_node_modules/x/index.js":                                 "(app)",
	} {
		check(t, analysis.PackageOf(&profile.Source{URL: url}), want)
	}
	check(t, analysis.PackageOf(&profile.Source{URL: "/repo/packages/ui/a.js", Package: "@repo/ui"}), "@repo/ui")
}

func TestCallersAndCallees(t *testing.T) {
	b := analysistest.New().Run(3, "a;f;x;f;x").Run(2, "b;f").Run(1, "f;y").Run(5, "a;x")
	w, f := analysis.Weigh(b.Profile), analysis.Match(b.Profile, "f")
	check(t, summary(w.Callers(f)), "a 0/3, x 0/3, b 2/2")
	check(t, summary(w.Callees(f)), "x 3/3, y 1/1")
}

func TestQualitySurvivesFolding(t *testing.T) {
	b := analysistest.New().Run(2, "(truncated);f").Run(3, "f;(unknown);g;(unknown)").Run(1, "f;(unknown) kind=native;x kind=native").
		Mark(profile.Marker{Kind: profile.MarkerLost, Count: 7}, "")
	want := analysis.Quality{Lost: 7, Truncated: 2, Unresolved: 4}
	check(t, analysis.Weigh(b.Profile).Quality, want)
	check(t, analysis.Weigh(analysis.Fold(b.Profile)).Quality, want)
}

func TestCallsAndWaiting(t *testing.T) {
	traced := analysistest.New(profile.WallTime, profile.Calls).Add("main", 0, 1).Add("main;f", 2*ms, 10).Add("main;f;f", 0, 5)
	rows := table(traced.Profile, analysis.ByFunction)
	check(t, [2]int64{rows[0].Calls, rows[1].Calls}, [2]int64{15, 1})

	wall := analysistest.New(profile.WallTime).Run(1, "read")
	wall.Next.Attrs = wall.AttrSet(profile.Waiting)
	wall.Run(3, "read")
	for _, by := range []analysis.By{analysis.ByFunction, analysis.ByThread} {
		check(t, table(wall.Profile, by)[0].Waiting, 3*ms)
	}
}

func TestVeryDeepStack(t *testing.T) {
	b := analysistest.New().Run(1, strings.Repeat("a;stub internal;b;", 100_000)+"gc kind=native category=gc")
	p, err := (&analysis.Filter{Focus: "b"}).Apply(b.Profile)
	if err != nil {
		t.Fatal(err)
	}
	p = analysis.Trim(p, analysis.Span{To: time.Second})
	check(t, summary(table(p, analysis.ByFunction)), "(garbage collector) 1/1, a 0/1, b 0/1")
}
