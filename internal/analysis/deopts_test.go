package analysis_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/internal/analysis/analysistest"
	"github.com/jsprof/jsprof/profile"
)

func deopt(reason string) profile.Marker {
	return profile.Marker{Kind: profile.MarkerDeopt, Name: reason, Detail: "eager"}
}

func TestDeoptsRankByTheTimeThatFollowsInLowerTiers(t *testing.T) {
	b := analysistest.New().Run(50, "sum interpreter")
	for range 5 {
		b.Mark(deopt("overflow"), "hash line=2 midtier").Run(1, "hash baseline").Run(9, "hash midtier")
	}
	b.Mark(deopt("wrong map"), "sum optimized;area line=4 optimized inlined").
		Run(3, "sum interpreter;Handler internal").Run(4, "sum midtier").Run(2, "sum baseline;area baseline").
		Run(20, "elsewhere;area baseline").Run(20, "sum optimized")
	b.On(2, "worker").Run(20, "sum interpreter")
	var got []string
	for _, d := range analysis.FindDeopts(b.Profile).Rows {
		got = append(got, fmt.Sprint(d.Name, ":", d.Line, " ", d.Reason, d.InlinedInto, d.Count, d.Slowed/ms, d.Loop))
	}
	check(t, got, []string{"area:4 wrong map[sum] 1 9 false", "hash:2 overflow[] 5 5 true"})
}

func TestOneDeoptInEachOfManyThreadsIsNoLoop(t *testing.T) {
	b := analysistest.New()
	for tid := range 8 {
		b.On(tid, "worker").Mark(deopt("hole"), "f line=1 optimized")
	}
	rows := analysis.FindDeopts(b.Profile).Rows
	check(t, fmt.Sprint(len(rows), rows[0].Count, rows[0].Loop), "1 8 false")
}

func TestDisabledFunctionsOutliveTheStartOfASpan(t *testing.T) {
	b := analysistest.New().Mark(profile.Marker{Kind: profile.MarkerOptDisabled, Name: "too big"}, "huge@a.js:3:1").Run(9, "huge@a.js:3:1 baseline")
	p, err := (&analysis.Filter{From: analysis.At(5 * time.Millisecond)}).Apply(b.Profile)
	if err != nil {
		t.Fatal(err)
	}
	d := analysis.FindDeopts(p).Disabled[0]
	check(t, fmt.Sprint(d.Name, ":", d.Line, " ", d.Reason, " ", d.Self/ms), "huge:3 too big 4")
}

func TestCausesAreChargedToTheLine(t *testing.T) {
	b := analysistest.New().
		Run(5, "f line=7;LoadIC internal category=ic-megamorphic").Run(2, "f line=8;LoadIC internal category=ic-megamorphic").
		Run(3, "g line=2;test kind=builtin;a+ kind=regexp;Match kind=native").
		Run(1, "g line=3;Collect kind=native category=gc").Run(1, "Sweeper kind=native category=gc").Run(9, "f line=7")
	var got []string
	for _, c := range analysis.Weigh(analysis.Fold(b.Profile)).Causes() {
		got = append(got, fmt.Sprint(c.Category, c.Weight/ms, c.Background/ms))
		for _, s := range c.Sites {
			got = append(got, fmt.Sprintf("%s:%d %d%s", s.Name, s.Line, s.Weight/ms, s.RegExp))
		}
	}
	check(t, got, []string{"ic-megamorphic 7 0", "f:7 5", "f:8 2", "regexp 3 0", "g:2 3a+", "gc 2 1", "g:3 1"})
}

func TestLongestEvents(t *testing.T) {
	b := analysistest.New()
	for _, length := range []time.Duration{60, 90, 70, 50, 80} {
		b.Mark(profile.Marker{Kind: profile.MarkerStall, Duration: length}, "f")
	}
	e := analysis.FindEvents(b.Profile, profile.MarkerStall, 2)
	check(t, fmt.Sprint(e.Count, e.Total, len(e.Longest), e.Longest[0].Duration, e.Longest[1].Duration), "5 350ns 2 90ns 80ns")
}

func TestSourceLines(t *testing.T) {
	b := analysistest.New()
	id := b.Source(profile.Source{Text: "a😀b=1\r\nsecond\u2028third", LineOffset: 10, ColumnOffset: 4})
	sources := analysis.NewSources(b.Profile)
	for _, c := range []struct {
		line, column int32
		want         string
	}{{11, 8, "a😀|b=1"}, {11, 10, "a😀b=|1"}, {11, 99, "a😀b=1|"}, {11, 6, "a|😀b=1"}, {12, 0, "|second"}, {13, 2, "t|hird"}, {10, 1, "|"}, {14, 1, "|"}} {
		before, after := sources.Line(id, c.line, c.column)
		check(t, before+"|"+after, c.want)
	}
}
