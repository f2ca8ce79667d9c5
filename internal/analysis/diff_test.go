package analysis_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/internal/analysis/analysistest"
	"github.com/jsprof/jsprof/profile"
)

// counted builds a profile from "100 f@a.js:1:1, 20 g@a.js:2:1".
func counted(texts map[string]string, rows string) *profile.Profile {
	b := analysistest.New(profile.CPUTime, profile.SampleCount)
	b.Texts = texts
	for row := range strings.SplitSeq(rows, ", ") {
		var n int64
		if _, err := fmt.Sscan(row, &n); err != nil {
			panic(err)
		}
		b.Add(row[strings.Index(row, " ")+1:], n*ms, n)
	}
	return b.Profile
}

func compare(t *testing.T, before, after *profile.Profile) *analysis.Diff {
	t.Helper()
	d, err := analysis.Compare(before, after)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func pairs(d *analysis.Diff) string {
	var rows []string
	for _, r := range d.Rows {
		rows = append(rows, fmt.Sprintf("%d>%d", r.Before/ms, r.After/ms))
	}
	slices.Sort(rows)
	return strings.Join(rows, " ")
}

func significant(d *analysis.Diff) string {
	var names []string
	for _, r := range d.Rows {
		if r.Significant {
			names = append(names, r.Name)
		}
	}
	return strings.Join(names, " ")
}

func TestFunctionsAreMatchedAcrossRuns(t *testing.T) {
	for name, c := range map[string][3]string{
		"moved lines":     {"10 f@a.js:1:5, 20 g@a.js:9:5", "11 f@a.js:9:5, 21 g@a.js:30:7", "10>11 20>21"},
		"namesake files":  {"10 f@a.js:1:5, 20 f@b.js:1:5", "21 f@a.js:1:5, 11 f@b.js:1:5", "10>21 20>11"},
		"webpack hashes":  {"10 f@main.3f2a9c1b.js:1:5, 20 f@vendor.aa12bb34.js:1:5", "21 f@main.77e0d1c2.js:1:9, 11 f@vendor.0b0b1c1c.js:1:5", "10>21 20>11"},
		"vite hashes":     {"10 f@http://h:1/index-BxK3_a9Z.js:1:5, 20 f@http://h:1/lib-Dq-81LmN.js:1:5", "21 f@http://h:2/index-CCaaQQ11.js:1:5, 11 f@http://h:2/lib-zzzzzzzz.js:1:5", "10>21 20>11"},
		"other checkout":  {"10 f@/base/a/index.js:1:5, 20 f@/base/b/index.js:1:5", "21 f@/head/a/index.js:1:5, 11 f@/head/b/index.js:1:5", "10>21 20>11"},
		"pnpm upgrade":    {"10 f@/node_modules/.pnpm/a@1/node_modules/a/i.js:1:5, 20 f@/node_modules/.pnpm/b@1/node_modules/b/i.js:1:5", "21 f@/node_modules/.pnpm/a@2/node_modules/a/i.js:1:5, 11 f@/node_modules/.pnpm/b@2/node_modules/b/i.js:1:5", "10>21 20>11"},
		"renamed file":    {"10 f@old.js:2:5, 20 (anonymous)@old.js:7:5", "11 f@new.js:2:5, 90 (anonymous)@new.js:7:5", "10>11 20>90"},
		"anonymous shift": {"1 f@a.js:2:1, 10 (anonymous)@a.js:5:1, 20 (anonymous)@a.js:8:1", "1 f@a.js:5:1, 21 (anonymous)@a.js:8:1, 11 (anonymous)@a.js:11:1, 30 (anonymous)@a.js:40:1", "0>30 10>21 1>1 20>11"},
		"minified shift":  {"1 f@a.js:1:50, 10 t@a.js:1:100, 20 t@a.js:1:130", "1 f@a.js:1:80, 21 t@a.js:1:130, 11 t@a.js:1:160", "10>21 1>1 20>11"},
		"only anonymous":  {"100 (anonymous)@a.js:2:1, 200 (anonymous)@a.js:5:1, 1 (anonymous)@a.js:9:1", "210 (anonymous)@a.js:5:1, 110 (anonymous)@a.js:8:1", "100>210 1>0 200>110"},
		"new and gone":    {"10 f@a.js:2:1, 5 old@a.js:3:1", "10 f@a.js:2:1, 7 young@a.js:3:1", "0>7 10>10 5>0"},
		"realms":          {"10 f@a.js:2:1 realm=1, 5 f@a.js:2:1 realm=2", "16 f@a.js:2:1 realm=3", "15>16"},
	} {
		t.Run(name, func(t *testing.T) { check(t, pairs(compare(t, counted(nil, c[0]), counted(nil, c[1]))), c[2]) })
	}
}

func TestTextTellsReorderedNamesakesApart(t *testing.T) {
	const add, multiply = "(a, b) => {\nreturn a + b;\n},\n", "(a, b) => {\nreturn a * b;\n},\n"
	const rows = "10 (anonymous)@a.js:1:1, 20 (anonymous)@a.js:4:1"
	before, after := counted(map[string]string{"a.js": add + multiply}, rows), counted(map[string]string{"a.js": multiply + add}, rows)
	check(t, pairs(compare(t, before, after)), "10>20 20>10")
}

func TestWhatIsSignificant(t *testing.T) {
	for name, c := range map[string][3]string{
		"20% of two":        {"1000 f, 1000 g", "1200 f, 1000 g", "f"},
		"20% of the larger": {"3000 f, 1000 g", "3600 f, 1000 g", "f"},
		"20% of three":      {"1000 f, 1500 g, 500 h", "1200 f, 1510 g, 490 h", "f"},
		"faster":            {"2000 f, 2000 g", "1500 f, 2010 g", "f"},
		"all twice as slow": {"600 f, 400 g, 200 h", "1200 f, 800 g, 400 h", "f g h"},
		"all half as slow":  {"1200 f, 800 g", "1800 f, 1200 g", "f g"},
		"the only function": {"1000 f", "1500 f", "f"},
		"a slower machine":  {"5000 f, 4000 g, 3000 h", "5600 f, 4480 g, 3360 h", ""},
		"a faster machine":  {"3000 f, 4000 g, 3000 h, 2000 i", "3310 f, 3680 g, 2760 h, 1840 i", "f"},
		"few samples":       {"1000 f, 10 g, 2 h", "1000 f, 18 g, 6 i", ""},
		"a new function":    {"1000 f", "1000 f, 60 g", "g"},
	} {
		t.Run(name, func(t *testing.T) { check(t, significant(compare(t, counted(nil, c[0]), counted(nil, c[1]))), c[2]) })
	}
}

// simulate samples a program whose n-th function takes 1/n of the first one's time.
func simulate(random *rand.Rand, functions int, slowdown float64) *profile.Profile {
	machine := math.Exp(0.04 * random.NormFloat64())
	var rows []string
	for i := range functions {
		mean := 3000 / float64(i+1) * machine * math.Exp(0.01*random.NormFloat64())
		if i == 0 {
			mean *= slowdown
		}
		samples := 0
		for elapsed := random.ExpFloat64(); elapsed < mean; elapsed += random.ExpFloat64() {
			samples++
		}
		rows = append(rows, fmt.Sprintf("%d f%d", samples, i))
	}
	return counted(nil, strings.Join(rows, ", "))
}

func TestFalseAlarmsAllowForTheNumberOfRows(t *testing.T) {
	const trials = 100
	for _, functions := range []int{3, 20, 300} {
		random := rand.New(rand.NewPCG(1, uint64(functions)))
		var alarms, found int
		for range trials {
			before := simulate(random, functions, 1)
			if significant(compare(t, before, simulate(random, functions, 1))) != "" {
				alarms++
			}
			if strings.HasPrefix(significant(compare(t, before, simulate(random, functions, 1.2))), "f0") {
				found++
			}
		}
		t.Logf("%d functions: %d false alarms, found %d", functions, alarms, found)
		if alarms > trials/20 || found < trials*9/10 {
			t.Errorf("%d functions: %d false alarms and %d slowdowns found in %d pairs", functions, alarms, found, trials)
		}
	}
}

func TestRegressionsAreSharesOfTheEarlierTotal(t *testing.T) {
	d := compare(t, counted(nil, "100 f, 800 g, 100 (idle)"), counted(nil, "200 f, 800 g, 900 (idle)"))
	check(t, []int{len(d.Regressions(9.9)), len(d.Regressions(10))}, []int{1, 0})
}

func TestTracesCompareExactCounts(t *testing.T) {
	before := analysistest.New(profile.Calls).Add("f", 1).Add("g", 1e6)
	after := analysistest.New(profile.WallTime, profile.Calls).Add("f", 5, 2).Add("g", 9, 1e6)
	check(t, significant(compare(t, before.Profile, after.Profile)), "f")
	if _, err := analysis.Compare(before.Profile, counted(nil, "1 f")); err == nil {
		t.Error("calls were compared with time")
	}
}
