package analysis_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/internal/analysis/analysistest"
	"github.com/jsprof/jsprof/profile"
)

func forRandomProfiles(t *testing.T, property func(t *testing.T, p *profile.Profile)) {
	frames := []string{
		"a@x.js:1:1 line=2 interpreter", "a@x.js:1:1 line=3 optimized inlined", "b@x.js:5:1 baseline", "c@node_modules/y/y.js:1:1",
		"parse kind=builtin", "stub internal category=ic-megamorphic", "n kind=native", "gc kind=native category=gc",
		"jit kind=native category=compile", "(kernel)", "(unknown)", "(truncated)", "(idle)",
	}
	for seed := range uint64(200) {
		random, b := rand.New(rand.NewPCG(seed, 0)), analysistest.New()
		for range random.IntN(40) {
			var stack []string
			for range random.IntN(8) {
				stack = append(stack, frames[random.IntN(len(frames))])
			}
			b.On(1+random.IntN(3), "thread").Add(strings.Join(stack, ";"), 1+random.Int64N(5*ms))
		}
		if property(t, b.Profile); t.Failed() {
			t.Fatalf("seed %d", seed)
		}
	}
}

func TestTablesAgreeWithCountingEachSample(t *testing.T) {
	forRandomProfiles(t, func(t *testing.T, p *profile.Profile) {
		want, got := map[string][2]int64{}, map[string][2]int64{}
		for i, stack := range p.Samples.Stack {
			path, weight := names(p, stack), p.Samples.Values[0][i]
			if path == nil {
				path = []string{analysis.NameNoStack}
			}
			for _, name := range slices.Compact(slices.Sorted(slices.Values(path))) {
				sums := want[name]
				if sums[1] += weight; name == path[len(path)-1] {
					sums[0] += weight
				}
				want[name] = sums
			}
		}
		rows := table(p, analysis.ByFunction)
		for _, r := range rows {
			got[r.Name] = [2]int64{r.Self, r.Total}
		}
		check(t, got, want)
		check(t, slices.IsSortedFunc(rows, func(a, b analysis.Row) int { return int(b.Self - a.Self) }), true)
	})
}

func TestEveryGroupingSplitsTheWholeWeight(t *testing.T) {
	forRandomProfiles(t, func(t *testing.T, p *profile.Profile) {
		whole := analysis.Weigh(p).Weight
		for _, by := range analysis.Groupings {
			for _, p := range []*profile.Profile{p, analysis.Fold(p), new(analysis.Filter).FoldOwn(analysis.Fold(p))} {
				var sum int64
				for _, r := range table(p, analysis.By(by)) {
					sum += r.Self
					check(t, r.Self <= r.Total && r.Total <= whole, true)
				}
				check(t, sum, whole)
			}
		}
	})
}

func TestFoldingKeepsCategoriesAndCausesAndIsFinal(t *testing.T) {
	forRandomProfiles(t, func(t *testing.T, p *profile.Profile) {
		original := fmt.Sprint(*p)
		folded := analysis.Fold(p)
		if err := folded.Validate(); err != nil {
			t.Error(err)
		}
		check(t, fmt.Sprint(*p), original)
		check(t, summary(table(folded, analysis.ByCategory)), summary(table(p, analysis.ByCategory)))
		check(t, analysis.Weigh(folded).Causes(), analysis.Weigh(p).Causes())
		check(t, summary(table(analysis.Fold(folded), analysis.ByFunction)), summary(table(folded, analysis.ByFunction)))
	})
}

func TestOppositeFiltersSplitAProfile(t *testing.T) {
	middle := analysis.At(11 * time.Millisecond)
	forRandomProfiles(t, func(t *testing.T, p *profile.Profile) {
		for _, halves := range [][2]analysis.Filter{{{Focus: "a"}, {Ignore: "a"}}, {{To: middle}, {From: middle}}} {
			var sum analysis.Totals
			for _, filter := range halves {
				half, err := filter.Apply(p)
				if _, unmatched := errors.AsType[*analysis.NoMatchError](err); unmatched {
					continue
				}
				if err == nil {
					half = analysis.Trim(half, filter.Span(&p.Meta))
					err = half.Validate()
				}
				if err != nil {
					t.Fatal(err)
				}
				sum.Add(analysis.Weigh(half).Totals)
			}
			check(t, sum, analysis.Weigh(p).Totals)
		}
	})
}
