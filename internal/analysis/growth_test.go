package analysis_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/internal/analysis/analysistest"
	"github.com/jsprof/jsprof/profile"
)

// blamed returns the function that a gate of 2% fails for, or "".
func blamed(t *testing.T, before, after *profile.Profile) string {
	t.Helper()
	d, err := analysis.Own(nil).Compare(before, after, nil)
	if err != nil {
		t.Fatal(err)
	}
	if worse := d.Regressions(2); len(worse) > 0 {
		return worse[0].Name
	}
	return ""
}

func TestTimeThatMovedIsNoRegression(t *testing.T) {
	const f, g, h, rest = "f@a.js:1:5", "g@a.js:11:5", "h@a.js:21:5", ", 1000 x@b.js:1:5, 800 y@b.js:9:5"
	const clone = ", 300 " + f + ";parse kind=builtin, 200 " + f + ";stringify kind=builtin"
	for name, c := range map[string][3]string{
		"renamed":               {"1600 " + f, "1610 g@a.js:1:5", ""},
		"renamed and moved":     {"1600 " + f, "1610 g@c.js:7:5", ""},
		"extracted":             {"1600 " + f, "100 " + f + ", 1500 " + f + ";" + g, ""},
		"a little extracted":    {"9000 " + f, "8800 " + f + ", 300 " + f + ";" + g, ""},
		"inlined":               {"100 " + f + ", 1500 " + f + ";" + g, "1600 " + f, ""},
		"split in two":          {"1600 " + f, "700 " + g + ", 900 " + h, ""},
		"moved to a sibling":    {"1600 " + f + ", 100 " + g, "600 " + f + ", 1100 " + g, ""},
		"left to a built-in":    {"1600 " + f, "100 " + f + ", 1500 " + f + ";sort kind=builtin", ""},
		"renamed and slower":    {"1600 " + f, "2400 g@a.js:1:5", "g"},
		"extracted and slower":  {"1600 " + f, "100 " + f + ", 2300 " + f + ";" + g, "g"},
		"new beside its caller": {"1600 " + f, "1600 " + f + ", 600 " + f + ";" + g, "g"},
		"a deep clone":          {"10 " + f, "10 " + f + clone, "f"},
	} {
		t.Run(name, func(t *testing.T) { check(t, blamed(t, counted(nil, c[0]+rest), counted(nil, c[1]+rest)), c[2]) })
	}
}

func TestARenamedFunctionKeepsItsRow(t *testing.T) {
	before := counted(map[string]string{"a.js": "function old(cart) { return sum(cart); }"}, "10 old@a.js:1:13")
	after := counted(map[string]string{"a.js": "\nfunction young(cart) { return sum(cart); }"}, "11 young@a.js:2:15")
	check(t, pairs(compare(t, before, after)), "10>11")
}

func TestSmallGrowthInManyPlacesAddsUpInOwnCode(t *testing.T) {
	rows := "1500 x@a.js:1:5, 1500 y@a.js:9:5, 5 copy@a.js:20:5"
	before := counted(nil, rows)
	for i := range 30 {
		rows += fmt.Sprintf(", 15 copy@a.js:20:5;step%d@node_modules/lodash/a.js:%d:5", i, i+1)
	}
	check(t, blamed(t, before, counted(nil, rows)), "copy")
}

func TestWhatTwoFilesCannotTellIsUndecided(t *testing.T) {
	d := compare(t, counted(nil, "2000 hot, 30 start"), counted(nil, "2240 hot, 30 start"))
	check(t, []any{d.Undecided / ms, d.Drift, d.Dominant.Name, d.Rows[0].Undecided}, []any{int64(240), 1.0, "hot", true})
	d = compare(t, counted(nil, "5000 f, 4000 g"), counted(nil, "5600 f, 4480 g"))
	check(t, []any{d.Undecided / ms, d.Dominant == nil}, []any{int64(1080), true})
	for _, after := range []string{"5050 f, 4030 g", "7000 f, 4000 g"} {
		check(t, compare(t, counted(nil, "5000 f, 4000 g"), counted(nil, after)).Undecided, int64(0))
	}
}

// refactored samples a program of eight functions. If asked, one of them has a new name and another is split in two.
func refactored(random *rand.Rand, sizes []float64, change bool) *profile.Profile {
	machine := math.Exp(0.04 * random.NormFloat64())
	var rows []string
	add := func(mean float64, stack string) {
		rows = append(rows, fmt.Sprintf("%.0f %s", max(1, mean*machine*math.Exp(0.015*random.NormFloat64())+math.Sqrt(mean)*random.NormFloat64()), stack))
	}
	for i, size := range sizes {
		stack := fmt.Sprintf("f%d@a.js:%d:5", i, 10*i+1)
		switch {
		case change && i == 0:
			stack = "renamed@b.js:1:5"
		case change && i == 1:
			part := size * random.Float64()
			size -= part
			add(part, stack+";extracted@a.js:200:5")
		}
		add(size, stack)
	}
	return counted(nil, strings.Join(rows, ", "))
}

func TestTheGateSeldomFailsARefactoring(t *testing.T) {
	const trials = 240
	random, failures := rand.New(rand.NewPCG(17, 0)), 0
	for range trials {
		sizes := make([]float64, 2+random.IntN(7))
		for i := range sizes {
			sizes[i] = 30 * math.Pow(100, random.Float64())
		}
		if blamed(t, refactored(random, sizes, false), refactored(random, sizes, true)) != "" {
			failures++
		}
	}
	if t.Logf("%d failures in %d pairs", failures, trials); failures > trials/60 {
		t.Fail()
	}
}

func TestRunsInTurnFindFivePercent(t *testing.T) {
	const trials, most, limit = 300, 20, 2
	random := rand.New(rand.NewPCG(17, 1))
	// The machine wanders by 2% from run to run, each run has 2% of its own, and one in 30 is disturbed.
	measure := func(growth float64) (failures, pairs int) {
		for range trials {
			var paired analysis.Paired
			machine := 1e9
			run := func(factor float64) *profile.Profile {
				machine *= math.Exp(0.02 * random.NormFloat64())
				if random.IntN(30) == 0 {
					factor *= 1.3
				}
				return analysistest.New().Add("f", int64(machine*factor*math.Exp(0.02*random.NormFloat64()))).Profile
			}
			for paired.Len() < most && !paired.Settled(limit) {
				paired.Add(run(1), run(growth))
			}
			if pairs += paired.Len(); paired.Exceeds(limit) {
				failures++
			}
		}
		t.Logf("growth %.2f: %d failures in %d trials, of %d pairs on average", growth, failures, trials, pairs/trials)
		return failures, pairs / trials
	}
	alarms, _ := measure(1)
	found, _ := measure(1.05)
	_, pairs := measure(1.3)
	check(t, []bool{alarms <= trials/60, found >= trials*19/20, pairs <= most/3}, []bool{true, true, true})
}

func TestTheRangeOfAChangeFollowsStudentsT(t *testing.T) {
	// Five ratios with a standard error of 0.01; tables give 3.747 for 1% and four degrees of freedom.
	var paired analysis.Paired
	for _, step := range []float64{-2, -1, 0, 1, 2} {
		paired.Add(analysistest.New().Add("f", 1e9).Profile, analysistest.New().Add("f", int64(1e9*math.Exp(step*0.01*math.Sqrt2))).Profile)
	}
	_, _, high := paired.Change()
	check(t, math.Round(1e4*math.Log1p(high/100)), 375.0)
}
